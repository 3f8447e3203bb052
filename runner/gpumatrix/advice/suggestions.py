"""Suggests a stack to move to: the first of the one ranking that would not fail as the log did."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import get_args

from packaging.specifiers import SpecifierSet

from gpumatrix import catalog
from gpumatrix.advice import candidates, fit, recommend
from gpumatrix.advice.fit import Requirements
from gpumatrix.advice.ranking import CardRanking, Entry
from gpumatrix.advice.recommend import Advice, Recommendation
from gpumatrix.catalog import Backend, Gpu, packages
from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.causes import Diagnosis
from gpumatrix.diagnosis.conditions import holds
from gpumatrix.planning.cell import changed
from gpumatrix.planning.plan import cell_from_id
from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import FAILED, Result, Stack
from gpumatrix.util.errors import InputError
from gpumatrix.util.versions import is_older, matches, parts, series

_OLD_BACKEND_PATTERNS = {"old-backend-import", "old-backend-stub", "uses-curand", "imports-old-backend"}
_CUDNN_PATTERNS = {
    "imports-cudnn",
    "asks-for-cudnn",
    "cudnn-required",
    "stack-without-cudnn",
    "cudnn-8-function",
    "cudnn-8-constant",
    "cudnn-6-function",
}


def _is_ruled_out(diagnosis: Diagnosis, stack: Stack, gpu: Gpu) -> bool:
    """Whether the log shows that a stack with these versions would fail in the same way."""
    log, cause = diagnosis.facts.values, diagnosis.causes[0].id if diagnosis.causes else ""
    values = {
        "cuda": stack.cuda,
        "cudnn": stack.cudnn or "",
        "theano": stack.release.stock,
        "backend": stack.backend,
        "capability": gpu.capability,
    }
    kind = {"patched" if stack.release.is_patched else "stock"}
    if any(holds(condition, kind, values) for condition in diagnosis.rules_out):
        return True
    if not cause or "cuda" not in log:
        return False
    if cause == "driver-too-old":  # a known driver is a requirement, and more exact than this
        return "driver" not in log and parts(stack.cuda) >= parts(series(log["cuda"]))
    return (
        rules.load().causes[cause].by_versions
        and matches(series(log["cuda"]), stack.cuda)
        and stack.release.is_meant_by(log.get("theano", ""))
        and log.get("backend", stack.backend) == stack.backend
    )


def _fails_alike(diagnosis: Diagnosis, result: Result, gpu: Gpu) -> bool:
    """Whether a stack is ruled out, or has a check that fails from the log's cause."""
    causes = {finding.id for finding in diagnosis.causes[:1]}
    return _is_ruled_out(diagnosis, result.stack, gpu) or any(
        check.status in FAILED and check.cause in causes for check in result.checks
    )


def _requirements(diagnosis: Diagnosis, gpu: Gpu) -> list[Requirements]:
    """Return the requirements that a log shows: with its backend, and then without if the code allows it."""
    log = diagnosis.facts.values
    driver, theano = log.get("driver"), series(log.get("theano", ""))
    patched = catalog.load().patched_form(catalog.load().theano_named(theano))
    keeps_fork = (
        patched and patched.is_fork and not _is_ruled_out(diagnosis, Stack(theano=patched.version), gpu)
    )
    requirements = Requirements(
        gpu,
        driver=None if driver and gpu.is_dropped_by(driver) else driver,  # that driver has to go in any case
        theano=theano if keeps_fork else None,  # code that was written for a fork runs on no other
        needs=frozenset(["conv-cudnn"] if diagnosis.seen & _CUDNN_PATTERNS else []),
    )
    if diagnosis.seen & _OLD_BACKEND_PATTERNS:
        return [replace(requirements, backend="old")]
    own = [replace(requirements, backend=each) for each in get_args(Backend) if each == log.get("backend")]
    return [*own, requirements]


def _with_cautions(diagnosis: Diagnosis, item: Recommendation) -> Recommendation:
    """Return the recommendation with a caution for each way in which it departs from the log."""
    log, stack, cautions = diagnosis.facts.values, item.result.stack, []
    if log.get("backend", stack.backend) != stack.backend:
        device = "gpu" if stack.backend == "old" else "cuda"
        cautions.append(f"It has the other backend than the log's, so set device={device}.")
    if _python_wanted(diagnosis, stack):
        cautions.append(f"It has Python {stack.python}, and the log {series(log['python'])}.")
    return replace(item, cautions=[*item.cautions, *cautions])


def _python_wanted(diagnosis: Diagnosis, stack: Stack) -> str:
    """Return the Python for a stack that has another major version than the log, or else nothing."""
    major = diagnosis.facts.values.get("python", "")[:1]
    return {"2": "2.7", "3": "3.6"}.get(major, "") if stack.python[:1] not in ("", major) else ""


def _on_the_logs_python(diagnosis: Diagnosis, items: list[Recommendation], gpu: Gpu) -> list[Recommendation]:
    """Return the stacks, led by the first one's twin for the log's Python: measured, or else predicted."""
    if not items or not (python := _python_wanted(diagnosis, items[0].result.stack)):
        return items
    best = items[0]
    for twin in items:
        stack = twin.result.stack
        if candidates.stack_key(stack) == candidates.stack_key(best.result.stack) and stack.python == python:
            return [twin, *(item for item in items if item is not twin)]
    release = best.result.stack.release
    with suppress(InputError):  # a record's cell that its id does not describe
        if SpecifierSet(release.pythons).contains(python):
            numpy = packages.load().pythons[python]["numpy"]
            cell = cell_from_id(best.result.cell)
            cell = changed(cell, python=python, numpy=numpy * (parts(cell.numpy) > parts(numpy)))
            why = f"It is {best.result.cell} with the log's Python, and has not been measured in that form."
            predicted = candidates.predict_result(cell.id, stack_of(cell), gpu)
            return [replace(best, result=predicted, evidence="rule", why=why), *items]
    return items


def _advise(diagnosis: Diagnosis, results: Sequence[Result], gpu: Gpu) -> Advice:
    """Return the ranking's advice for one GPU, less the stacks that would fail as the log did."""

    def kept(items: Sequence[Recommendation]) -> list[Recommendation]:
        others = [item for item in items if not _fails_alike(diagnosis, item.result, gpu)]
        return [_with_cautions(diagnosis, item) for item in _on_the_logs_python(diagnosis, others, gpu)]

    # Without their records, the ranking goes on to its predictions where every measured stack is ruled out.
    records = [result for result in results if not _is_ruled_out(diagnosis, result.stack, gpu)]
    for requirements in _requirements(diagnosis, gpu):
        advice = recommend.advise(records, requirements)
        advice = replace(advice, stacks=kept(advice.stacks), untried=[], closest=kept(advice.closest))
        if advice.stacks:
            break
    return advice


def _is_of_its_time(gpu: Gpu, driver: str) -> bool:
    """Whether the driver still runs the GPU, and runs some toolkit that knows it."""
    return not gpu.is_dropped_by(driver) and any(
        parts(toolkit.capability[1]) >= parts(gpu.capability) and not is_older(driver, toolkit.driver)
        for toolkits in catalog.load().toolkits.values()
        for toolkit in toolkits
    )


def suggest_stacks(diagnosis: Diagnosis, results: Sequence[Result]) -> list[Advice]:
    """Return advice for the log's GPU or, if it names none, for each GPU in `results` that its driver runs.

    Return none if the fix lies in packages that no stack has.
    """
    if diagnosis.needs_packages:
        return []
    if log_gpu := diagnosis.facts.gpu:
        return [_advise(diagnosis, results, log_gpu)]
    driver = diagnosis.facts.values.get("driver")
    gpus = {candidates.gpu_of(result) for result in results if candidates.is_usable(result)}
    in_order = sorted(
        (gpu for gpu in gpus if gpu.capability and (not driver or _is_of_its_time(gpu, driver))),
        key=lambda gpu: (parts(gpu.capability), gpu.name),
    )
    return [_advise(diagnosis, results, gpu) for gpu in in_order]


def those_that_help(diagnosis: Diagnosis, card: CardRanking) -> list[Entry]:
    """Return, of a card's shortlist, the first with each fitting backend that would not fail in this way."""
    cause = rules.load().causes[diagnosis.causes[0].id] if diagnosis.causes else None
    if not cause or not cause.stack_helps or not diagnosis.is_gpus_fault or diagnosis.needs_packages:
        return []
    found: dict[str, Entry] = {}
    shortlist = card.shortlist
    if cause.id == "driver-too-old":  # the driver is not known, so the stack that runs on most is the safest
        sound = (entry for entry in shortlist if entry.source and entry.result.verdict != "partial")
        shortlist = sorted(
            sound, key=lambda entry: (not entry.result.stack.release.is_patched, parts(entry.drivers.least))
        )
    for wanted in _requirements(diagnosis, card.gpu):
        for entry in shortlist if not found else ():
            backend = entry.result.stack.backend
            if (
                backend not in found
                and wanted.backend in (None, backend)
                and not (
                    fit.obstacles(entry.result, wanted) or _fails_alike(diagnosis, entry.result, card.gpu)
                )
            ):
                found[backend] = entry
    return list(found.values())
