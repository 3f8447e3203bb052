"""What the archive's `run` calls."""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time

from smoke import driver, isolate, text
from smoke.checks import FAILED
from smoke.job import Job
from smoke.libraries import program
from smoke.portable import finding

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

_DEVICES = {
    "gpuarray": (r"cpu|cuda[0-9]{0,3}|opencl[0-9]+:[0-9]+", "cuda, cuda1, opencl0:0 or cpu"),
    "old": (r"cpu|(cuda|gpu)[0-9]{0,3}", "gpu, gpu1 or cpu"),
}
_ROOT = os.path.dirname(sys.prefix)
with open(os.path.join(_ROOT, "archive.json")) as _stream:
    _ARCHIVE = json.load(_stream)  # its Theano's release and backend, and a digest of what it holds


def _matching(pattern, example):
    # type: (str, str) -> Any
    def value(word):
        # type: (str) -> str
        if not re.match("(?:%s)$" % pattern, word):
            raise argparse.ArgumentTypeError("%r is not like %s" % (word, example))
        return word

    return value


def _arguments():
    # type: () -> argparse.Namespace
    description = "Tests Theano %s on this host's CUDA." % _ARCHIVE["theano"]
    parser = argparse.ArgumentParser("run", description=description)
    add = parser.add_argument
    add("--out", metavar="FILE", help="default: results.json, or sweep.json")
    pattern, examples = _DEVICES[_ARCHIVE["backend"]]
    add("--device", type=_matching(pattern, examples), help=examples + "; default: the first card, if any")
    arches = _matching("sm_[1-9][0-9]{1,2}", "sm_90")
    add("--gpu", type=arches, action="append", default=[], metavar="sm_XY", help="also compile for this card")
    add("--cuda", metavar="FOLDER", help="a toolkit, or a virtual environment with NVIDIA's wheels")
    add("--cudnn", metavar="FOLDER", help="the same for cuDNN, or `none`")
    sweep = "in place of the suite, compare each GPU op with the CPU; a GLOB chooses cases, as in 'layers.*'"
    add("--sweep", nargs="*", metavar="GLOB", help=sweep)
    arguments = parser.parse_args()
    arguments.out = arguments.out or ("results.json" if arguments.sweep is None else "sweep.json")
    for folder in (arguments.cuda, arguments.cudnn != "none" and arguments.cudnn):
        if folder and not os.path.isdir(folder):
            parser.error("%s is not a folder" % folder)
    if os.path.isdir(arguments.out) or not os.access(
        os.path.dirname(os.path.abspath(arguments.out)), os.W_OK
    ):
        parser.error("cannot write %s; give --out a file in a folder that can be written" % arguments.out)
    return arguments


def _find(arguments, needs_cuda, newest):
    # type: (argparse.Namespace, bool, str | None) -> finding.HostLibraries
    if not program("g++"):
        raise finding.Missing("There is no g++ on the PATH, and Theano compiles every op with it.")
    found = finding.HostLibraries()
    if not (needs_cuda or arguments.cuda):
        return found
    usual = finding.usual_places()
    old = _ARCHIVE["backend"] == "old"
    found.add_cuda([arguments.cuda] if arguments.cuda else usual, with_nvcc=old, newest=newest)
    if arguments.cudnn != "none":
        try:
            found.add_cudnn([arguments.cudnn] if arguments.cudnn else [found.roots["CUDA"]] + usual, usual)
        except finding.Missing as lack:
            raise finding.Missing("%s\nTo test without cuDNN, give --cudnn none." % lack)
    return found


def _environment(found, work):
    # type: (finding.HostLibraries, str) -> dict[str, str]
    """Links to what was found, in the layout that Theano expects, and none of the user's Theano settings."""
    libraries, prefix = os.path.join(work, "lib64"), sys.prefix
    os.mkdir(libraries)
    for name, path in found.libraries.items():
        os.symlink(path, os.path.join(libraries, name))
    headers = [os.path.join(work, "include%d" % index) for index in range(len(found.headers))]
    for link, folder in zip(headers, found.headers):
        os.symlink(folder, link)
    flags = ["cuda.root=" + work, "blas.ldflags=-L%s/lib -lblas" % prefix]
    if found.toolkit:  # nvcc finds the rest from where it really is
        for name in ("bin", "include"):
            os.symlink(os.path.join(found.toolkit, name), os.path.join(work, name))
    if headers:
        flags += ["dnn.include_path=" + headers[0], "cuda.include_path=" + headers[1]]
        flags += ["dnn.library_path=" + libraries, "dnn.bin_path=" + libraries]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("THEANO", "PYTHON"))
    }
    environment.update(THEANO_FLAGS=",".join(flags), THEANORC=os.devnull, GPUMATRIX_STACK="")
    for name, folders in (
        ("PATH", [os.path.join(found.toolkit, "bin")] if found.toolkit else []),
        ("LD_LIBRARY_PATH", [libraries]),
        ("LIBRARY_PATH", [libraries, prefix + "/lib"]),
        ("CPATH", headers + [prefix + "/include"]),
    ):
        environment[name] = ":".join(folders + list(filter(None, [os.environ.get(name)])))
    return environment


def _run_suite(job, found, work, write):
    # type: (Job, finding.HostLibraries, str, Callable[[dict[str, Any], str], None]) -> None
    """Call `write` with the report and the log after every step, so that a run cut short is kept."""
    command, log = [sys.executable, "-E", "-s", "-m", "smoke", job.text(), work], text.Capped()
    suite = subprocess.Popen(
        command, cwd=work, env=_environment(found, work), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert suite.stdout

    def save():
        # type: () -> None
        with open(os.path.join(work, "report.json")) as report:
            write(json.load(report), log.text())

    try:
        for line in iter(suite.stdout.readline, b""):
            log.add(line)
            if not line.startswith(b" ") and os.path.exists(os.path.join(work, "report.json")):
                save()
            text.say(text.decode(line).rstrip("\n"))
    except BaseException:
        suite.terminate()
        raise
    finally:
        suite.wait()
    save()


def _sweep(arguments, ordinal, found, work):
    # type: (argparse.Namespace, str, finding.HostLibraries, str) -> int
    command = [sys.executable, "-E", "-s", "-m", "smoke.sweep", "--card", ordinal, "--cache", work]
    command += ["--out", os.path.abspath(arguments.out)] + ["--only=" + glob for glob in arguments.sweep]
    command += ["--no-cudnn"] * ("cuDNN" not in found.roots)
    sweep = subprocess.Popen(command, cwd=work, env=_environment(found, work))
    try:
        return sweep.wait()
    except BaseException:
        sweep.terminate()
        sweep.wait()
        raise


def _first_card():
    # type: () -> dict[str, Any]
    """A driver that hangs or crashes counts as a card, so that the suite reports it."""
    return isolate.run(lambda: driver.describe(0), 120).value or {"present": True}


def _conclude(report):
    # type: (dict[str, Any]) -> int
    """Say what failed, and return the exit status."""
    entries = sum(report["targets"].values(), report["on_card"])  # type: list[dict[str, Any]]
    failed = [entry for entry in entries if entry["status"] in FAILED]
    killed = [e["detail"] for e in failed if (e["status"], e["cause"]) == ("crash", "out-of-memory")]
    faults = [report["fault"], report["card_fault"], not report["complete"] and "The suite was stopped."]
    fault = next((reason for reason in faults + killed if reason), None)
    names = ", ".join(sorted({entry["name"] for entry in failed}))
    text.say("error: " + fault if fault else "Failed: %s." % names if names else "No check failed.")
    return 3 if fault else int(bool(failed))


def main(work):
    # type: (str) -> int
    arguments = _arguments()
    first = {} if (arguments.device or "").startswith(("cpu", "opencl")) else _first_card()
    device = arguments.device or ("cuda" if first["present"] else "cpu")
    card = re.match(r"(?:cuda|gpu)(\d*)", device)
    if arguments.sweep is not None and not card:
        raise finding.Missing("The sweep needs an NVIDIA card, and the device is %s." % device)
    found = _find(arguments, bool(card or arguments.gpu), first.get("cuda"))
    notes = [
        "%s is the host's, from %s." % (name, text.decode(root)) for name, root in sorted(found.roots.items())
    ]
    for note in notes:
        text.say(note)
    if card and arguments.sweep is not None:
        return _sweep(arguments, card.group(1) or "0", found, work)
    job = Job(
        mode="checks" if arguments.gpu or not card else "device",
        device="cuda" if card else None if device == "cpu" else device,
        ordinal=int(card.group(1) or 0) if card else 0,
        targets=[name[3:] for name in arguments.gpu],
        cudnn="cuDNN" in found.roots,
        timeout=600,
        budget=4800,
    )
    latest = {}  # type: dict[str, Any]

    def write(report, log):
        # type: (dict[str, Any], str) -> None
        date = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        run = {"date": date, "log": log, "notes": notes, "device": device, "report": report}
        run["digest"] = _ARCHIVE["digest"]
        with open(arguments.out + ".partial", "w") as stream:
            json.dump({"format": 1, "results": [], "suite": run}, stream, indent=1)
        os.rename(arguments.out + ".partial", arguments.out)
        latest.update(report)

    _run_suite(job, found, work, write)
    status = _conclude(latest)
    text.say("Wrote %s. `gpumatrix report` gives its verdict and the causes." % text.decode(arguments.out))
    return status


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    scratch = tempfile.mkdtemp(prefix="gpumatrix-")
    try:
        sys.exit(main(scratch))
    except (finding.Missing, EnvironmentError) as problem:
        sys.stderr.write("error: %s\n" % problem)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
