"""Lays out a simulated driver in a temporary folder, and runs a command that sees it."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import compiling
import settings

_PR_SET_PDEATHSIG = 1
# The library is preloaded through /etc, not a variable, since engines pass on few variables.
_WITH_PRELOAD = """mount -t overlay overlay -o "lowerdir=$0/etc:/etc" /etc || exit
[ ! -d /proc/driver ] || mount --bind "$0/proc" /proc/driver || exit
exec "$@"
"""
_NVIDIA_SMI = """#!/bin/sh
case "$*" in
{cases}
*) echo "simcard: nvidia-smi $* is not modelled" >&2; exit 2 ;;
esac
"""


def _nvidia_smi(chosen):
    slots = list(enumerate(chosen.cards))[:: -1 if "slots-reversed" in chosen.values else 1]
    answers = {"-L": [f"GPU {n}: {card.name} (UUID: {card.uuid})" for n, (_, card) in enumerate(slots)]}
    query = "--query-gpu=uuid,{} --format=csv,noheader".format
    answers[query("pci.bus_id")] = [f"{card.uuid}, 00000000:{index:02X}:00.0" for index, card in slots]
    answers[query("name,driver_version")] = [f"{c.uuid}, {c.name}, {chosen.driver}" for _, c in slots]
    if chosen.driver >= "510":
        answers[query("name,driver_version,compute_cap")] = [
            f"{c.uuid}, {c.name}, {chosen.driver}, {c.capability[:-1]}.{c.capability[-1]}" for _, c in slots
        ]
    cases = ["\"{}\") echo '{}' ;;".format(words, "\n".join(lines)) for words, lines in answers.items()]
    return _NVIDIA_SMI.format(cases="\n".join(cases))


def _lay_out(folder, library, chosen):
    folder.chmod(0o755)
    for name in ("etc", "spent", "proc/nvidia"):
        (folder / name).mkdir(parents=True)
    banner = (
        f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {chosen.driver}  Thu Jan  1 00:00:00 UTC 1970\n"
    )
    if "no-proc" not in chosen.values:
        (folder / "proc/nvidia/version").write_text(banner)
    (folder / "spent").chmod(0o777)
    shutil.copy(library, folder / "libcuda.so.1")
    if "no-libcuda-link" not in chosen.values:
        (folder / "libcuda.so").symlink_to("libcuda.so.1")
    (folder / "settings").write_text(chosen.text())
    (folder / "etc/ld.so.preload").write_text(f"{folder}/libcuda.so.1\n")
    (folder / "nvidia-smi").write_text(_nvidia_smi(chosen))
    (folder / "nvidia-smi").chmod(0o755)


def _cdi_spec(folder, chosen):
    places = {folder: folder, folder / "etc/ld.so.preload": "/etc/ld.so.preload"}
    places[folder / "nvidia-smi"] = "/usr/bin/nvidia-smi"
    places |= {library: f"/usr/lib/x86_64-linux-gnu/{library.name}" for library in folder.glob("libcuda.so*")}
    mounts = [
        {"hostPath": str(a), "containerPath": str(b), "options": ["rw", "bind"]} for a, b in places.items()
    ]
    variables = {card.uuid: [f"SIMCARD_CDI_{index}=1"] for index, card in enumerate(chosen.cards)}
    variables["all"] = [variable for [variable] in variables.values()]
    return {
        "cdiVersion": "0.5.0",
        "kind": "nvidia.com/gpu",
        "devices": [{"name": name, "containerEdits": {"env": env}} for name, env in variables.items()],
        "containerEdits": {"env": ["SIMCARD_CDI=1"], "mounts": mounts},
    }


def _run(command, folder):
    environment = dict(os.environ)
    for name in ("PATH", "LD_LIBRARY_PATH"):
        environment[name] = ":".join(filter(None, [str(folder), environment.get(name)]))
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    with compiling.Translator(folder) as translator:
        child = subprocess.Popen(
            [*unshare, "sh", "-c", _WITH_PRELOAD, folder, *command],
            env=environment,
            preexec_fn=lambda: ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0),
        )
        threading.Thread(target=translator.serve_forever, daemon=True).start()
        signal.signal(signal.SIGINT, lambda *_: None)  # a terminal sends it to the command too
        signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        status = child.wait()
    return status if status >= 0 else 128 - status


def main(command):
    try:
        if not command:
            raise ValueError("give a command, as in: simcard gpumatrix run --engine local")
        library = compiling.card_library()
        chosen = settings.read(os.environ, library.name)
    except (ValueError, OSError, compiling.CompileError) as error:
        print(f"simcard: {error}", file=sys.stderr)
        return 2
    spec = Path(os.environ["SIM_CDI"], "simcard.json") if os.environ.get("SIM_CDI") else None
    # Not under TMPDIR: a socket's path must be short, and a container's user must be able to follow it.
    with tempfile.TemporaryDirectory(prefix=".simcard-", dir="/tmp") as name:
        _lay_out(Path(name), library, chosen)
        try:
            if spec:
                spec.write_text(json.dumps(_cdi_spec(Path(name), chosen)))
            return _run(command, Path(name))
        finally:
            if spec:
                spec.unlink(missing_ok=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
