"""Decides what the records say about one card.

What was compiled for a capability holds for every card that has it. What ran on a card holds for that
model alone, and is laid over the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from gpumatrix.advice.candidates import gpu_of, is_usable, ran_on_card
from gpumatrix.catalog import Gpu
from gpumatrix.catalog.checks import registry
from gpumatrix.results.identity import UNDATED, strength_of
from gpumatrix.results.records import FAILED, PROJECT_CHECK, Check, Result, verdict_of

_NOT_SHARED = {PROJECT_CHECK, *(check.name for check in registry.CHECKS if check.whole_card)}


@dataclass(frozen=True)
class CellEvidence:
    """What the records say about one cell on one card."""

    result: Result  # the checks and the verdict that hold for the card, under its name
    source: Result  # the stored record behind it, under the name of the GPU that it was made for
    other_runs: tuple[Result, ...] = ()  # on other models of this capability, and outdated ones on this


def shared_failures(run: Result) -> list[Check]:
    """Return the failures of a run that other cards of its capability can expect too."""
    return [
        check
        for check in run.checks
        if check.status in FAILED and check.cause != "out-of-memory" and check.name != PROJECT_CHECK
    ]


def _with_checks(record: Result, checks: list[Check]) -> Result:
    return record.model_copy(update={"checks": checks, "verdict": verdict_of(checks, record.failure)})


def _seen_from_another_card(run: Result) -> Result:
    """Return a run as it holds for another model: a pass shows only that the code compiles."""
    card, failures, checks = gpu_of(run), shared_failures(run), []
    for check in run.checks:
        if check.evidence != "gpu":
            changes = {}
        elif check.status == "n/a":
            changes = {"evidence": "rule"}
        elif check in failures:
            changes = {"evidence": "rule", "detail": f"{check.name} failed on the {card.name}."}
        elif check.status == "pass" and check.name not in _NOT_SHARED:
            changes = {"evidence": "compile", "detail": f"Compiled for sm_{card.arch} on the {card.name}."}
        else:
            checks.append(Check(name=check.name, status="not-run", evidence="rule", detail="Needs a card."))
            continue
        checks.append(check.model_copy(update=changes))
    return _with_checks(run, checks).model_copy(
        update={"device": None, "driver": None, "contributor": "", "tallies": []}
    )


def _laid_over(run: Result, compiled: Result) -> Result:
    """Return a card's own run, with the shared evidence for each check that it did not reach."""
    if run.verdict == "broken":
        return run
    under = {check.name: check for check in compiled.checks if check.status != "not-run"}
    return _with_checks(
        run, [under.get(check.name, check) if check.status == "not-run" else check for check in run.checks]
    )


def _named(result: Result, gpu: Gpu) -> Result:
    return result.model_copy(update={"gpu": gpu.name, "card": gpu.name, "capability": gpu.capability})


def for_card(records: Sequence[Result], gpu: Gpu) -> CellEvidence:
    """Return what holds for `gpu`, given one cell's records for the GPUs of its capability."""

    if len(records) == 1 and not ran_on_card(only := records[0]):  # nearly always
        named = only if gpu_of(only).name == gpu.name else _named(only, gpu)
        return CellEvidence(named, only)

    def is_own(record: Result) -> bool:
        return gpu_of(record).name == gpu.name

    def is_foreign_run(record: Result) -> bool:
        return ran_on_card(record) and not is_own(record)

    def merit(record: Result) -> tuple[object, ...]:
        return (
            record.verdict != "error",
            not record.outdated,
            strength_of(record) > 0,  # something was measured
            not is_foreign_run(record),
            strength_of(record),
            is_own(record),
            record.date or UNDATED,
            gpu_of(record).name,
        )

    ordered = sorted(records, key=merit, reverse=True)
    result = source = ordered[0]
    if is_foreign_run(source):
        result = _seen_from_another_card(source)
    elif ran_on_card(source):
        compiled = next((r for r in ordered if is_usable(r) and not ran_on_card(r)), None)
        result = _laid_over(source, compiled) if compiled else source
    if not is_own(source):
        result = _named(result, gpu)
    others = (r for r in ordered if ran_on_card(r) and not (r is source and is_own(r)))
    return CellEvidence(result, source, tuple(others))
