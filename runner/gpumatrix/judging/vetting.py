"""Judges a contributed run afresh, and refuses one that no real card could have made with our locks."""

import re
from collections.abc import Iterator
from datetime import datetime, timezone

from gpumatrix import catalog
from gpumatrix.catalog.checks import registry
from gpumatrix.judging.contribution import Run
from gpumatrix.judging.host_runs import archive_records, reported_gpu
from gpumatrix.judging.judge import judge
from gpumatrix.judging.suite_report import ArchiveRun, ReportedCard
from gpumatrix.results import predictions
from gpumatrix.results.cells import stack_of
from gpumatrix.results.doubts import DOUBTS, doubt_of, is_future
from gpumatrix.results.identity import strength_of
from gpumatrix.results.records import STRENGTH, Result, verdict_of
from gpumatrix.stacks import archive
from gpumatrix.stacks.shipped import shipped_cell
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import one_line, quoted
from gpumatrix.util.versions import is_older, parts, series

EARLIEST = datetime(2026, 12, 1, tzinfo=timezone.utc)  # no suite before then gave a report like today's
_OUTDATED = "Its locks or patches are not today's, so it is outdated. Upgrade gpumatrix and measure again."


class RefusedError(InputError):
    """A run that cannot go into the table. The message says why."""


def _record(run: Run, card: ReportedCard) -> Result:
    if run.engine == "host":
        if run.digest not in map(archive.digest_of, archive.RELEASES):
            raise RefusedError("It is from `check`, or from an outdated portable archive.")
        return archive_records(
            ArchiveRun(report=run.report, device="cuda", date=run.date, digest=run.digest)
        )[0]
    if not (locked := shipped_cell(run.cell)):
        raise RefusedError("gpumatrix ships no locks for that cell, so nobody else would get the same stack.")
    if run.digest != locked.digest:
        raise RefusedError(_OUTDATED)
    gpu, stack = reported_gpu(card), stack_of(locked.cell)
    judgement = judge(run.report.model_dump_json().encode(), stack, gpu, on_card=True)
    return Result(
        cell=run.cell,
        gpu=gpu.name,
        verdict=verdict_of(judgement.checks, judgement.failure),
        checks=judgement.checks,
        card=gpu.name,
        capability=gpu.capability,
        stack=stack,
        digest=run.digest,
        date=run.date,
        engine=run.engine,
        device=card.name,
        driver=card.driver,
        observed=judgement.observed,
        notes=judgement.notes,
        failure=judgement.failure,
        rerun=f"gpumatrix measure --cell {run.cell}",
    )


def _faults_of_the_card(card: ReportedCard) -> Iterator[str]:
    gpus = catalog.load().gpus
    if doubt_of(Result(cell="", gpu="", verdict="error", checks=[], device=card.name, driver=card.driver)):
        yield DOUBTS["simulated"]
    model = gpus.find(card.name)
    if not model or model in gpus.capabilities.values() or not re.fullmatch(r"[\w .()-]{2,80}", card.name):
        yield f"The catalog has no card named {quoted(card.name)}. If it is new, add it to gpus.yaml first."
    elif model.capability != card.capability:
        yield f"The {model.name} has capability {model.capability}, not {quoted(card.capability)}."
    elif not re.fullmatch(r"[3-9][0-9]{2}(\.[0-9]{1,3}){1,2}", card.driver):
        yield f"{quoted(card.driver)} is not the version of a driver."
    elif model.is_dropped_by(card.driver):
        yield f"Driver {card.driver} does not run the {model.name}."
    if not re.fullmatch(r"([0-9a-f]{12})?", card.id):
        yield f"{quoted(card.id)} is not a card's id."


def _faults_of_the_record(run: Run, record: Result) -> Iterator[str]:
    stack, checks = record.stack, {check.name: check for check in record.checks}
    if record.failure:
        yield f"It says nothing about the stack. {one_line(record.failure.message, 200)}"
    if strength_of(record) < STRENGTH["gpu"]:
        yield "No check got as far as the card."
    if run.report.project or not all(re.fullmatch(r"[\w.+ -]{0,40}", v) for v in record.observed.values()):
        yield "Its report is not one that the suite writes."
    absent = {check.name for check in registry.CHECKS if check.needs_cudnn and not stack.cudnn}
    absent |= {"batchnorm"} if parts(stack.release.stock) < (0, 9) else set()
    if wrong := [name for name, check in checks.items() if check.status == "n/a" and name not in absent]:
        yield f"It says that the stack has no {wrong[0]}, and the stack has."
    if checks["device"].status != "pass":
        return
    if run.report.backend != stack.backend or not {"theano", "cuda"} <= record.observed.keys():
        yield "Its report does not show the cell's backend, Theano and CUDA."
    if failure := predictions.device_failure(stack, reported_gpu(run.report.card)):
        yield f"It says that the backend started, which it cannot. {failure[1]}"
    if run.engine != "host" and is_older(record.driver or "", stack.min_driver):
        yield f"CUDA {series(stack.cuda)} needs driver {stack.min_driver}, and it names {record.driver}."


def vet(run: Run) -> Result:
    """Return the run's record. Raise RefusedError with the first reason that the table cannot take it."""
    if not (card := run.report.card):
        raise RefusedError("No card ran it.")
    for reason in _faults_of_the_card(card):
        raise RefusedError(reason)
    if is_future(run.date):
        raise RefusedError(DOUBTS["future-dated"])
    if run.date < EARLIEST:
        raise RefusedError(f"It is dated {run.date.date()}, before gpumatrix wrote such reports.")
    record = _record(run, card)
    for reason in _faults_of_the_record(run, record):
        raise RefusedError(reason)
    return record.model_copy(update={"contributor": card.id or "unknown", "report": None})
