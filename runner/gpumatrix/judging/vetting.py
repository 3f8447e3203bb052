"""Judges a contributed run afresh, and refuses one that no real card could have made with our locks."""

import re
from collections.abc import Iterator
from datetime import datetime, timezone

from gpumatrix import catalog
from gpumatrix.catalog.checks import registry
from gpumatrix.diagnosis import describe
from gpumatrix.judging.contribution import Run
from gpumatrix.judging.host_runs import archive_records, reported_gpu
from gpumatrix.judging.judge import judge
from gpumatrix.judging.suite_report import ArchiveRun, ReportedCard, SuiteReport
from gpumatrix.results import predictions
from gpumatrix.results.cells import stack_of
from gpumatrix.results.doubts import DOUBTS, doubt_of, is_future
from gpumatrix.results.records import FAILED, Result, verdict_of
from gpumatrix.stacks import archive
from gpumatrix.stacks.shipped import shipped_cell, usual_id
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import one_line, quoted
from gpumatrix.util.versions import is_older, parts, series

EARLIEST = datetime(2026, 12, 1, tzinfo=timezone.utc)  # no suite before then gave a report like today's
_OBSERVED = ("compiler", "cublas", "cuda", "cudnn", "curand", "numpy", "pygpu", "python", "theano")
_OUTDATED = "Its locks or patches are not today's, so it is outdated. Upgrade gpumatrix and measure again."


class RefusedError(InputError):
    """A run that cannot go into the table. The message says why."""


def _record(run: Run, card: ReportedCard) -> Result:
    if run.engine == "host":
        releases = {archive.digest_of(backend): release for backend, release in archive.RELEASES.items()}
        if run.digest not in releases:
            raise RefusedError("It is from `check`, or from an outdated portable archive.")
        cuda = series(run.report.observed.get("cuda", ""))
        if run.report.observed.get("theano") != releases[run.digest] or cuda not in catalog.load().toolkits:
            raise RefusedError("Its report does not show the archive's Theano and a known CUDA.")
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
        cell=usual_id(locked),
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
        rerun=f"gpumatrix measure --cell {usual_id(locked)}",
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


def _is_the_suites(report: SuiteReport) -> bool:
    """Whether the report has only what the suite writes, as far as that is no free text."""
    versions = (
        name in _OBSERVED and re.fullmatch(r"[0-9][\w.+-]{0,30}", text, re.ASCII)
        for name, text in report.observed.items()
    )
    causes = (describe(check.cause) for check in report.on_card if check.cause is not None)
    return not report.project and not report.targets and all(versions) and all(causes)


def _faults_of_the_checks(record: Result) -> Iterator[str]:
    """Yield what the suite never does. Once the backend starts it tries every check, and else no other."""
    device, *others = record.checks
    absent = {check.name for check in registry.CHECKS if check.needs_cudnn and not record.stack.cudnn}
    absent |= {"batchnorm"} if parts(record.stack.release.stock) < (0, 9) else set()
    ran_out_of_time = any(check.status == "timeout" for check in others)
    if device.evidence != "gpu" or device.status not in ("pass", *FAILED):
        yield "The check `device` did not get as far as the card."
    for check in others:
        was_tried = check.evidence == "gpu" and check.status != "not-run"
        may_be_skipped = ran_out_of_time or registry.BY_NAME[check.name].whole_card
        if check.status == "n/a":
            yield from [f"It says that the stack has no {check.name}, and the stack has."] * (
                check.name not in absent
            )
        elif device.status == "pass" and not (was_tried or may_be_skipped):
            yield f"It is not a whole run: the card did not try `{check.name}`."
        elif device.status != "pass" and was_tried:
            yield f"It says that the card tried `{check.name}`, though the backend did not start."


def _faults_of_the_record(run: Run, record: Result) -> Iterator[str]:
    stack = record.stack
    if record.failure:
        yield f"It says nothing about the stack. {one_line(record.failure.message, 200)}"
    yield from _faults_of_the_checks(record)
    if run.report.backend != stack.backend or not {"theano", "cuda"} <= record.observed.keys():
        yield "Its report does not show the cell's backend, Theano and CUDA."
    failure = predictions.device_failure(stack, reported_gpu(run.report.card))
    if failure and record.verdict != "broken":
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
    if not _is_the_suites(run.report):
        raise RefusedError("Its report is not one that the suite writes.")
    record = _record(run, card)
    for reason in _faults_of_the_record(run, record):
        raise RefusedError(reason)
    # Of a stranger's text, only what explains a failure is published. The review shows that.
    bare = {"detail": "", "warnings": []}
    checks = [
        check.model_copy(update={"warnings": []} if check.status in FAILED else bare)
        for check in record.checks
    ]
    return record.model_copy(update={"contributor": card.id or "unknown", "report": None, "checks": checks})
