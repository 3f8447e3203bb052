"""Turns the suite's report into one Check per check name, for one GPU."""

import re
from dataclasses import dataclass, field
from typing import Any

from gpumatrix.catalog import Gpu, Theano
from gpumatrix.catalog.checks import registry
from gpumatrix.diagnosis import explain
from gpumatrix.judging.suite_report import OUTPUT, Measurement, SuiteReport, read, with_project
from gpumatrix.results import predictions
from gpumatrix.results.records import CHECKS, FAILED, PROJECT_CHECK, Check, Failure, Stack, memory_failure
from gpumatrix.util.log import clip
from gpumatrix.util.redact import redact
from gpumatrix.util.versions import parts

_HOST_CAUSES = {
    "driver-too-old": "The driver is too old for this stack",
    "no-gpu-visible": "The stack cannot reach the card",
}
_TITLES = {"cuda": "CUDA", "cudnn": "cuDNN", "theano": "Theano"}
# Every cell has a compiler. Theano says this where a project has turned it off, and then goes on.
_COMPILER_OFF = re.compile(r"(?m)^.*(WARNING .*g\+\+ not (detected|available)|there is no c\+\+ compiler).*")
_ONLY_ON_A_CARD = {check.name: "Needs a card." for check in registry.CHECKS if check.whole_card}


@dataclass(frozen=True)
class Judgement:
    """What a suite's report means for one GPU."""

    checks: list[Check]
    observed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failure: Failure | None = None  # set when the host is at fault
    report: dict[str, Any] | None = None  # as a record keeps it


def _check(measurement: Measurement, versions: dict[str, str]) -> Check:
    """Return the Check for a measurement. If the suite names no cause for a failure, diagnose its output."""
    cause, detail = measurement.cause, measurement.detail
    # A crash or a hang leaves no message of its own, and what was printed before it would mislead.
    if measurement.status == "fail" and not cause:
        # The detail may be the suite's own message, which is not in the output.
        output = measurement.output if detail in measurement.output else f"{measurement.output}\n{detail}"
        output = _COMPILER_OFF.sub("", output) if measurement.name == PROJECT_CHECK else output
        if finding := explain(output, versions) or explain(detail, versions):
            cause = finding.id
            line = " ".join(finding.line.split())
            if measurement.name == PROJECT_CHECK and line not in detail and detail not in line:
                detail = f"{detail} (Its output shows: {line[:300]})"
    return Check(
        name=measurement.name,
        status="fail" if measurement.flaky and measurement.status == "pass" else measurement.status,
        evidence=measurement.evidence,
        cause=cause,
        detail=redact(detail),
        output=clip(redact(measurement.output.strip()), *OUTPUT) if measurement.status in FAILED else "",
        warnings=measurement.warnings,
        flaky=measurement.flaky,
    )


def _predictions(stack: Stack, gpu: Gpu) -> dict[str, Check]:
    if not gpu.capability:  # a CPU or an OpenCL device, which the catalog does not cover
        return {name: Check(name=name, status="not-run", evidence="rule") for name in CHECKS}
    return {check.name: check for check in predictions.predict(stack, gpu)}


def _unmeasured(predicted: Check, measured: Check | None, backend_failed: bool) -> Check:
    """Return the predicted Check for a check that was not measured, with the reason that it did not run."""
    warnings = measured.warnings if measured else []
    if predicted.status != "not-run":
        return predicted.model_copy(update={"warnings": warnings})
    reason = (
        "Not tried, since the backend cannot start."
        if backend_failed
        else _ONLY_ON_A_CARD.get(predicted.name, "")
    )
    return predicted.model_copy(update={"detail": reason, "warnings": warnings})


def _contradiction(measured: Check, predicted: Check) -> str | None:
    """Return a note if the measurement disagrees with the catalog's prediction, else None."""
    if measured.evidence not in ("gpu", "compile"):
        return None
    if predicted.status == "fail" and measured.status == "pass":
        return f"`{measured.name}` passed, against the catalog, which says: {predicted.detail}"
    predictable = {
        "device": ("arch-mismatch", "nvcc-version"),
        "conv-cudnn": ("arch-mismatch", "cudnn-version"),
    }
    if predicted.status == "not-run" and measured.cause in predictable.get(measured.name, ()):
        return f"`{measured.name}` failed ({measured.cause}), which the catalog does not predict."
    return None


def _same_release(name: str, expected: str, actual: str) -> bool:
    """Whether two versions of a component agree, as far as both are given."""
    length = min(len(parts(expected)), len(parts(actual)), 2 if name == "cuda" else 3)
    same_numbers = parts(expected)[:length] == parts(actual)[:length]
    return same_numbers and Theano(expected).is_patched == Theano(actual).is_patched


def _wrong_stack(stack: Stack, observed: dict[str, str]) -> str | None:
    """Return an error message if the suite found other versions than the cell should have, else None."""
    for name, title in _TITLES.items():
        expected, actual = getattr(stack, name), observed.get(name)
        if name == "theano" and stack.release.is_own:  # it gives whatever version its source has
            continue
        if expected and actual and not _same_release(name, expected, actual):
            return (
                f"The cell should hold {title} {expected}, but the suite found {actual}, so its results are "
                "those of another stack. Remove what shadows it, or run `gpumatrix clean` and try again."
            )
    return None


def _card_fault(report: SuiteReport, checks: list[Check]) -> str | None:
    """Return an error message if the host or its driver kept the suite from using the card, else None."""
    if report.card_fault or not report.card:
        return report.card_fault or "A GPU was asked for, but the suite was not given one."
    for check in checks:
        if check.evidence == "gpu" and check.name != PROJECT_CHECK and check.cause in _HOST_CAUSES:
            return f"{_HOST_CAUSES[check.cause]}: {check.detail}"
    return None


def _failure(report: SuiteReport, stack: Stack, checks: list[Check], on_card: bool) -> Failure | None:
    """Return why the run says nothing about the stack, or None if its results can be trusted."""
    if message := report.fault or _wrong_stack(stack, report.observed):
        return Failure(phase="host", message=message)
    if not report.complete:
        return Failure(phase="suite", message="The suite was stopped before it had finished; see its log.")
    if failure := memory_failure(checks):
        return failure
    message = _card_fault(report, checks) if on_card else None
    return Failure(phase="host", message=message) if message else None


def judge(
    report: bytes | None, stack: Stack, gpu: Gpu, on_card: bool, project: bytes | None = None
) -> Judgement:
    """Return the checks for one GPU from the suite's raw report, with predictions for what did not run.

    `on_card` is true if the card that ran the suite is this GPU. `project` is the report of the project's
    run, and is empty if the project could not be tried.
    """
    predicted = _predictions(stack, gpu)
    parsed = read(report)
    raw = parsed.of_the_card() if parsed and on_card else None
    if parsed and project is not None:
        own = read(project) or SuiteReport(format=1, complete=not project)
        parsed = with_project(parsed, own)
    if not parsed:
        message = f"The suite wrote {'a report that cannot be read' if report else 'no report'}; see its log."
        return Judgement(list(predicted.values()), failure=Failure(phase="suite", message=message))
    if parsed.project:
        predicted[PROJECT_CHECK] = Check(name=PROJECT_CHECK, status="not-run", evidence="rule")

    measurements = parsed.on_card if on_card else parsed.targets.get(gpu.arch, parsed.targets.get("", []))
    versions = {name: parsed.observed[name] for name in _TITLES if name in parsed.observed}
    if "theano" in versions:
        versions["theano"] = Theano(versions["theano"]).stock
    measured = {m.name: _check(m, versions) for m in measurements if on_card or m.evidence != "gpu"}
    backend_failed = "device" in measured and measured["device"].status in FAILED
    checks: list[Check] = []
    notes: list[str] = []
    for name, prediction in predicted.items():
        check = measured.get(name)
        if check and (check.status != "not-run" or check.evidence != "compile"):
            checks.append(check)
            notes += filter(None, [_contradiction(check, prediction)] if gpu.capability else [])
        else:
            checks.append(_unmeasured(prediction, check, backend_failed))
    return Judgement(checks, dict(parsed.observed), notes, _failure(parsed, stack, checks, on_card), raw)
