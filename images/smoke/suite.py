"""The order of the suite's steps."""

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
    from smoke.job import Job, ProjectJob  # noqa: F401

# Python's default is 700. Theano's graphs are many small objects, and in a forked step each
# collection also copies the pages that it walks.
_OBJECTS_BETWEEN_COLLECTIONS = 100000


def _observe(cache, backend):
    # type: (str, str) -> dict[str, Any]
    settings.for_cpu(cache)
    __import__("smoke.backends")
    return settings.observe(backend)


def _set_up(session, job):
    # type: (Session, Job) -> dict[str, Any] | None
    """What the installation is, or None if Theano cannot be imported."""
    report = session.report
    outcome = session.run(partial(_observe, session.cache("host"), job.backend))
    if outcome.status != "pass":
        session.keep("import Theano", [measured("device", "cpu", outcome)])
        return None
    setup = outcome.value  # type: dict[str, Any]
    setup["kernels"] = compiler_cache.kernel_folder(job.kernels)
    report.backend = setup["backend"]
    report.observed.update(setup["versions"])
    session.progress("import Theano", "pass", ", ".join("%s %s" % v for v in sorted(report.observed.items())))

    cudnn = job.cudnn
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


def _project(session, job, own, out):
    # type: (Session, Job, ProjectJob, str) -> None
    device, ordinal = job.device or "cpu", job.ordinal
    if device == "cuda":
        device_run.find_card(session, ordinal)
        if session.report.card_fault:
            return
    device = device_run.theano_device(device, job.backend, ordinal)
    step = partial(project.run, own, device, session.work, os.dup(1))
    folder, limit = native(own["folder"]), own.get("keep")
    before = written.states(folder, [out, session.work]) if limit else {}
    outcome = project.interpret(session.run(step, own["timeout"]), device, session.work, folder)
    if limit and outcome.status == "pass":
        after = written.states(folder, [out, session.work])
        outcome.detail += written.set_aside(folder, before, after, os.path.join(out, "written"), limit)
    evidence = "gpu" if session.report.card and device != "cpu" else "cpu"
    if evidence == "gpu" and outcome.status == "pass":
        compiler_cache.Log().copy_modules(os.path.join(out, "compiled"))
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


def _precompile(session, job):
    # type: (Session, Job) -> None
    setup = _set_up(session, job)
    if setup:
        precompile.run(session, setup, job.targets[0], job.chosen_checks())


def _steps(session, job):
    # type: (Session, Job) -> None
    report, device, ordinal = session.report, job.device, job.ordinal
    checks, arches = job.chosen_checks(), job.targets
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
        if job.precompiled and job.mode == "device":
            device_run.import_once(session, setup)
        device_run.run(session, setup, device, checks)
    if not setup:
        return
    if job.mode == "checks":
        _without_device(session, setup, arches, checks, on_opencl=usable and not report.card)
    scanned = sorted(set(arches + [report.card_arch]) - {""})
    if scanned:
        offline_run.read_libraries(session, setup["libraries"], scanned, checks)


def run(job, out):
    # type: (Job, str) -> Report
    report = Report(out, job.targets, job.mode == "project")
    report.save()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    work = tempfile.mkdtemp(prefix="smoke-")
    os.environ["TMPDIR"] = tempfile.tempdir = work  # compilers and Theano leave files behind
    try:
        session = Session(report, work, job.timeout, job.budget)
        compiler_cache.start(work, has_card=job.device == "cuda")
        if job.project:
            _project(session, job, job.project, out)
        else:
            (_precompile if job.mode == "precompile" else _steps)(session, job)
        if job.precompiled:
            say(compiler_cache.Log().summary())
    except HostFault as fault:
        report.fault = str(fault)
        say("error: %s" % fault)
    finally:
        shutil.rmtree(work, ignore_errors=True)
    report.complete = True
    report.save()
    return report
