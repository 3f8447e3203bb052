"""Runs the suite on a Theano that is already installed, and makes its records."""

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.judging.host_runs import HostRun
from gpumatrix.judging.job import job_timeout, make_job
from gpumatrix.results.records import Results, Stack, now
from gpumatrix.util import process
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES

DEFAULT_TARGETS = ("T4", "A100")
_HAS_THEANO = (
    "import sys, os; "
    "print('theano=%s' % any(os.path.isdir(os.path.join(p, 'theano')) for p in sys.path) "
    "if sys.version_info[0] == 2 else "
    "'theano=%s' % bool(__import__('importlib.util').util.find_spec('theano')))"
)


@dataclass(frozen=True)
class Device:
    """--device, taken apart. `name` is as a job spells it."""

    name: str | None
    backend: str = ""
    ordinal: int = 0

    @classmethod
    def parse(cls, text: str) -> "Device":
        if text == "cpu":
            return cls(None)
        if re.fullmatch(r"opencl\d+:\d+", text, re.ASCII):
            return cls(text, "gpuarray")
        if found := re.fullmatch(r"(cuda|gpu)(\d{0,3})", text, re.ASCII):
            return cls("cuda", "old" if found[1] == "gpu" else "gpuarray", int(found[2] or 0))
        raise InputError(f"There is no device {text!r}. Use cuda, cuda1, gpu, gpu1, opencl0:0 or cpu.")


def find_python(name: str) -> str:
    """An interpreter by path or name, or the one of an environment's folder. Links stay: a venv is one."""
    path = Path(name).expanduser()
    found = shutil.which(path / "bin/python" if path.is_dir() else os.path.expanduser(name))
    if not found:
        raise InputError(
            f"{name} is not a program that can be run. Give --python the path of an interpreter."
        )
    return os.path.abspath(found)


class Installation:
    def __init__(self, python: str, folder: Path) -> None:
        self._python, self._folder = python, folder
        # A copy, so that nothing else of images/ comes onto the installation's path.
        shutil.copytree(IMAGES / "smoke", folder / "smoke", ignore=shutil.ignore_patterns("__pycache__"))

    def _run(self, arguments: Sequence[str], output: Callable[[bytes], None], timeout: float) -> None:
        environment = dict(os.environ)
        inherited = [os.path.abspath(p) for p in environment.get("PYTHONPATH", "").split(os.pathsep) if p]
        environment["PYTHONPATH"] = os.pathsep.join([str(self._folder), *inherited])
        process.run([self._python, *arguments], output, timeout, environment, self._folder)

    def _answer(self, *arguments: str) -> str:
        log = Log()
        try:
            self._run(arguments, log.write, 120)
        except process.TimeoutExpired:
            raise HostError(f"{self._python} did not answer in 120 s.") from None
        return log.text()

    def require_theano(self) -> None:
        answer = self._answer("-c", _HAS_THEANO).splitlines()
        if "theano=False" in answer:
            raise InputError(f"{self._python} has no Theano. Give --python the interpreter that has it.")
        if "theano=True" not in answer:
            said = f" It said: {answer[-1][:200]}" if answer else ""
            raise InputError(f"{self._python} does not run as Python 2.7 or 3.{said}")

    def has_a_card(self) -> bool:
        return '"present": true' in self._answer("-m", "smoke.driver", "0")

    def run(self, job: dict[str, object], output: Callable[[bytes], None]) -> bytes | None:
        try:
            self._run(["-m", "smoke", json.dumps(job), "out"], output, job_timeout(job))
        except process.TimeoutExpired:
            output(b"The suite outran its deadline.\n")
        report = self._folder / "out/report.json"
        return report.read_bytes() if report.exists() else None


def check(
    python: str,
    device: str | None,
    targets: dict[str, Gpu],
    timeout: int | None,
    output: Callable[[bytes], None],
) -> Results:
    chosen = Device.parse(device) if device is not None else None
    words = ["gpumatrix", "check", "--python", find_python(python), *(["--device", device] if device else [])]
    rerun = shlex.join([*words, *(word for name in targets for word in ("--gpu", name))])
    log = Log()

    def keep(chunk: bytes) -> None:
        log.write(chunk)
        output(chunk)

    with tempfile.TemporaryDirectory(prefix="gpumatrix-check-") as folder:
        installation = Installation(find_python(python), Path(folder))
        installation.require_theano()
        if not chosen:
            chosen = Device("cuda" if installation.has_a_card() else None)
            if not chosen.name and not targets:
                gpus = catalog.load().gpus
                targets = {name: gpu for name in DEFAULT_TARGETS if (gpu := gpus.find(name))}
        elif chosen.name != "cuda" and not targets:
            targets = {str(device): Gpu(str(device), "")}
        job = make_job(Stack(), list(targets.values()), chosen.name)
        job |= {"backend": chosen.backend, "ordinal": chosen.ordinal, "probe": bool(targets)}
        if timeout:
            job |= {"timeout": timeout, "budget": max(job["budget"], 8 * timeout)}
        raw = installation.run(job, keep)
    run = HostRun(raw, targets, chosen.name == "cuda", log.text(), now(), rerun=rerun)
    return Results(results=run.records("host"))
