"""From the suite's report to one Check per name, for one GPU."""

from dataclasses import dataclass, field

from gpumatrix.catalog import Gpu
from gpumatrix.catalog.checks import registry
from gpumatrix.diagnosis import explain
from gpumatrix.judging.suite_report import Measurement, SuiteReport, read
from gpumatrix.results import predictions
from gpumatrix.results.records import CHECKS, FAILED, PROJECT_CHECK, Check, Failure, Stack, memory_failure
from gpumatrix.util.redact import redact
from gpumatrix.util.versions import PATCHED, parts

_HOST_CAUSES = {
    "driver-too-old": "The driver is too old for this stack",
    "no-gpu-visible": "The stack cannot reach the card",
}
_TITLES = {"cuda": "CUDA", "cudnn": "cuDNN", "theano": "Theano"}
_ONLY_ON_A_CARD = {
    **{check.name: "Needs a card." for check in registry.CHECKS if check.whole_card},
    PROJECT_CHECK: "The command ran on the card that is present, which is not this one.",
}


@dataclass(frozen=True)
class Judgement:
    checks: list[Check]
    observed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failure: Failure | None = None  # set when the host is at fault


def _check(entry: Measurement, versions: dict[str, str]) -> Check:
    cause, detail = entry.cause, entry.detail
    # A crash or a hang leaves no message of its own, and what was printed before it would mislead.
    if entry.status == "fail" and not cause:
        # The detail may be the suite's own words, which the output lacks.
        whole = entry.output if detail in entry.output else f"{entry.output}\n{detail}"
        if finding := explain(whole, versions) or explain(detail, versions):
            cause = finding.id
            line = " ".join(finding.line.split())
            if entry.name == PROJECT_CHECK and line not in detail and detail not in line:
                detail = f"{detail} (Its output shows: {line[:300]})"
    return Check(
        name=entry.name,
        status="fail" if entry.flaky and entry.status == "pass" else entry.status,
        evidence=entry.evidence,
        cause=cause,
        detail=redact(detail),
        warnings=entry.warnings,
        flaky=entry.flaky,
    )


def _predictions(stack: Stack, gpu: Gpu) -> dict[str, Check]:
    if not gpu.capability:  # a CPU or OpenCL, of which the catalog says nothing
        return {name: Check(name=name, status="not-run", evidence="rule") for name in CHECKS}
    return {check.name: check for check in predictions.predict(stack, gpu)}


def _unmeasured(predicted: Check, measured: Check | None, blocked: bool) -> Check:
    warnings = measured.warnings if measured else []
    if predicted.status != "not-run":
        return predicted.model_copy(update={"warnings": warnings})
    reason = (
        "Not tried, since the backend cannot start." if blocked else _ONLY_ON_A_CARD.get(predicted.name, "")
    )
    return predicted.model_copy(update={"detail": reason, "warnings": warnings})


def _contradiction(measured: Check, predicted: Check) -> str | None:
    if measured.evidence not in ("gpu", "compile"):
        return None
    if predicted.status == "fail" and measured.status == "pass":
        return f"`{measured.name}` passed, against the catalog, which says: {predicted.detail}"
    foreseeable = {
        "device": ("arch-mismatch", "nvcc-version"),
        "conv-cudnn": ("arch-mismatch", "cudnn-version"),
    }
    if predicted.status == "not-run" and measured.cause in foreseeable.get(measured.name, ()):
        return f"`{measured.name}` failed ({measured.cause}), which the catalog does not predict."
    return None


def _same_release(name: str, wanted: str, seen: str) -> bool:
    length = min(len(parts(wanted)), len(parts(seen)), 2 if name == "cuda" else 3)
    return parts(wanted)[:length] == parts(seen)[:length] and wanted.endswith(PATCHED) == seen.endswith(
        PATCHED
    )


def _wrong_stack(stack: Stack, observed: dict[str, str]) -> str | None:
    for name, title in _TITLES.items():
        wanted, seen = getattr(stack, name), observed.get(name)
        if wanted and seen and not _same_release(name, wanted, seen):
            return (
                f"The cell should hold {title} {wanted}, but the suite found {seen}, so its results are "
                "those of another stack. Remove what shadows it, or run `gpumatrix clean` and try again."
            )
    return None


def _card_fault(report: SuiteReport, checks: list[Check]) -> str | None:
    if report.card_fault or not report.card:
        return report.card_fault or "A GPU was asked for, but the suite was not given one."
    for check in checks:
        if check.evidence == "gpu" and check.name != PROJECT_CHECK and check.cause in _HOST_CAUSES:
            return f"{_HOST_CAUSES[check.cause]}: {check.detail}"
    return None


def _failure(report: SuiteReport, stack: Stack, checks: list[Check], on_card: bool) -> Failure | None:
    if message := report.fault or _wrong_stack(stack, report.observed):
        return Failure(phase="host", message=message)
    if not report.complete:
        return Failure(phase="suite", message="The suite was stopped before it had finished; see its log.")
    if failure := memory_failure(checks):
        return failure
    message = _card_fault(report, checks) if on_card else None
    return Failure(phase="host", message=message) if message else None


def judge(report: bytes | None, stack: Stack, gpu: Gpu, on_card: bool) -> Judgement:
    """`on_card` is true for the target that the present card fills."""
    predicted = _predictions(stack, gpu)
    content = read(report)
    if not content:
        message = f"The suite wrote {'a report that cannot be read' if report else 'no report'}; see its log."
        return Judgement(list(predicted.values()), failure=Failure(phase="suite", message=message))
    if content.project:
        predicted[PROJECT_CHECK] = Check(name=PROJECT_CHECK, status="not-run", evidence="rule")

    entries = content.on_card if on_card else content.targets.get(gpu.arch, content.targets.get("", []))
    versions = {
        name: content.observed[name].removesuffix(PATCHED) for name in _TITLES if name in content.observed
    }
    measured = {e.name: _check(e, versions) for e in entries if on_card or e.evidence != "gpu"}
    blocked = "device" in measured and measured["device"].status in FAILED
    checks: list[Check] = []
    notes: list[str] = []
    for name, prediction in predicted.items():
        check = measured.get(name)
        if check and (check.status != "not-run" or check.evidence != "compile"):
            checks.append(check)
            notes += filter(None, [_contradiction(check, prediction)] if gpu.capability else [])
        else:
            checks.append(_unmeasured(prediction, check, blocked))
    return Judgement(checks, dict(content.observed), notes, _failure(content, stack, checks, on_card))
