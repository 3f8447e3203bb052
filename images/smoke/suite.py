"""The order of the suite's steps.

A job is a JSON object, every key optional:
    device   null, "cuda" for the NVIDIA card numbered `ordinal`, or an OpenCL device such as "opencl0:0"
    checks   the names of the checks to run; by default, all
    targets  architectures to compile for, such as "86"
    probe    false to leave out the CPU's and the compilers' evidence, where the card's is all that is wanted
    backend  "gpuarray" or "old"; by default the one that this Theano calls its own
    cudnn    whether the stack has it; by default, whether it is found
    timeout  seconds for a step, and `budget` for all of them
    project  {"folder", "command", "timeout", "steps", "env", "keep"}, to run in place of the checks.
             If it passes, up to `keep` bytes of what it wrote are moved to OUT_DIR/written
    precompile  an architecture: only compile the checks' modules for it
    handover    a name for those modules, which the run on the card is then given too
    kernels     a name for gpuarray's compiled kernels, the same for cells that would make the same
"""

import gc
import os
import shutil
import signal
import tempfile
from functools import partial

from smoke import compiler_cache, device_run, libraries, offline_run, precompile, project, settings, written
from smoke.checks import CHECKS
from smoke.evidence import measurement
from smoke.report import Report
from smoke.session import HostFault, Session, measured
from smoke.text import native, say

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.checks import CheckSpec  # noqa: F401

# Python's default is 700. Theano's graphs are many small objects, and in a forked step each
# collection also copies the pages that it walks.
_OBJECTS_BETWEEN_COLLECTIONS = 100000


def _observe(cache, backend):
    # type: (str, str) -> dict[str, Any]
    settings.for_cpu(cache)
    __import__("smoke.backends")
    return settings.observe(backend)


def _set_up(session, job):
    # type: (Session, dict[str, Any]) -> dict[str, Any] | None
    """What the installation is, or None if Theano cannot be imported."""
    report = session.report
    outcome = session.run(partial(_observe, session.cache("host"), job.get("backend") or ""))
    if outcome.status != "pass":
        session.keep("import Theano", [measured("device", "cpu", outcome)])
        return None
    setup = outcome.value  # type: dict[str, Any]
    setup["kernels"] = compiler_cache.kernel_folder(job.get("kernels"))
    report.backend = setup["backend"]
    report.observed.update(setup["versions"])
    session.progress("import Theano", "pass", ", ".join("%s %s" % v for v in sorted(report.observed.items())))

    cudnn = job.get("cudnn")
    if cudnn is None:
        cudnn = {"True": True, "False": False}.get(setup["cudnn_enabled"])
    names = (
        ["cublas", "curand"] + ["nvrtc"] * (report.backend == "gpuarray") + ["cudnn"] * (cudnn is not False)
    )
    outcome = session.run(partial(libraries.survey, names, setup))
    if outcome.status != "pass":
        session.keep("load the libraries", [measured("device", "cpu", outcome)])
        return None
    found = setup["libraries"] = outcome.value
    if cudnn is None and "error" in found["cudnn"]:
        del found["cudnn"]
    setup["cudnn"] = "cudnn" in found
    versions = {"cuda" if n == "nvrtc" else n: f["version"] for n, f in found.items() if f.get("version")}
    report.observed.update(versions)
    session.progress("load the libraries", "done", ", ".join("%s %s" % v for v in sorted(versions.items())))
    if not setup["cudnn"]:
        absent = [check.name for check in CHECKS if check.needs_cudnn]
        report.measurements += [
            measurement(name, "n/a", "rule", "This stack has no cuDNN.") for name in absent
        ]
    return setup


def _project(session, job, out):
    # type: (Session, dict[str, Any], str) -> None
    device, ordinal = job.get("device") or "cpu", job.get("ordinal", 0)
    if device == "cuda":
        device_run.find_card(session, ordinal)
        if session.report.card_fault:
            return
    device = device_run.theano_device(device, job.get("backend", ""), ordinal)
    step = partial(project.run, job["project"], device, session.work)
    folder, limit = native(job["project"]["folder"]), job["project"].get("keep")
    before = written.states(folder, [out, session.work]) if limit else {}
    outcome = project.interpret(session.run(step, job["project"]["timeout"]), device, session.work)
    if limit and outcome.status == "pass":
        after = written.states(folder, [out, session.work])
        outcome.detail += written.set_aside(folder, before, after, os.path.join(out, "written"), limit)
    evidence = "gpu" if session.report.card and device != "cpu" else "cpu"
    session.keep("project on " + device, [measured("project", evidence, outcome)], outcome.output)


def _without_device(session, setup, arches, checks, on_opencl):
    # type: (Session, dict[str, Any], list[str], list[CheckSpec], bool) -> None
    on_cpu = [check for check in checks if check.on_cpu and not (on_opencl and check.on_opencl)]
    if "error" in setup["libraries"]["curand"] and not arches:  # only a CPU or OpenCL was asked about
        on_cpu = [check for check in on_cpu if check.library != "curand"]
    offline_run.warm_up(session)
    offline_run.run_on_cpu(session, setup, on_cpu)
    if arches:
        offline_run.run_compilers(session, setup, arches, checks)


def _checks(job):
    # type: (dict[str, Any]) -> list[CheckSpec]
    return [check for check in CHECKS if check.name in job.get("checks", [check.name])]


def _precompile(session, job):
    # type: (Session, dict[str, Any]) -> None
    setup = _set_up(session, job)
    if setup:
        precompile.run(session, setup, str(job["precompile"]), _checks(job))


def _steps(session, job, arches):
    # type: (Session, dict[str, Any], list[str]) -> None
    report, device, ordinal = session.report, job.get("device"), job.get("ordinal", 0)
    checks = _checks(job)
    if device == "cuda":
        device_run.find_card(session, ordinal)
    else:
        say(
            "No GPU is in use: the checks run on %s, and no stack can be said to work."
            % (device or "the CPU")
        )
    setup = _set_up(session, job)
    usable = bool(device) and not report.card_fault
    if setup and device and usable:
        device = device_run.theano_device(device, setup["backend"], ordinal)
        if job.get("handover") and not job.get("probe", True):
            device_run.import_once(session, setup)
        device_run.run(session, setup, device, checks)
    if not setup:
        return
    if job.get("probe", True):
        _without_device(session, setup, arches, checks, on_opencl=usable and not report.card)
    scanned = sorted(set(arches + [report.card_arch]) - {""})
    if scanned:
        offline_run.read_libraries(session, setup["libraries"], scanned, checks)


def run(job, out):
    # type: (dict[str, Any], str) -> Report
    arches = sorted({str(arch) for arch in job.get("targets", [])}, key=int)
    report = Report(out, arches, bool(job.get("project")))
    report.save()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    work = tempfile.mkdtemp(prefix="smoke-")
    os.environ["TMPDIR"] = tempfile.tempdir = work  # compilers and Theano leave files behind
    try:
        session = Session(report, work, job.get("timeout", 300), job.get("budget", 3600))
        if job.get("project"):
            _project(session, job, out)
        else:
            with compiler_cache.in_use(work, job.get("handover"), bool(job.get("precompile"))):
                if job.get("precompile"):
                    _precompile(session, job)
                else:
                    _steps(session, job, arches)
    except HostFault as fault:
        report.fault = str(fault)
        say("error: %s" % fault)
    finally:
        shutil.rmtree(work, ignore_errors=True)
    report.complete = True
    report.save()
    return report
