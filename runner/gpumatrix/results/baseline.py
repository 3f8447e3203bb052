"""Finds regressions and fixes against an earlier results file."""

from dataclasses import dataclass, field

from gpumatrix.results.doubts import counted
from gpumatrix.results.identity import key_of
from gpumatrix.results.records import FAILED, STRENGTH, Check, Result, Results
from gpumatrix.util.text import pluralize


@dataclass(frozen=True)
class Difference:
    """A check that went from pass to fail, or from fail to pass."""

    result: Result
    before: Check
    after: Check

    def __str__(self) -> str:
        was, now = self.before, self.after
        return (
            f"{self.result.cell} on {self.result.gpu}: {now.name} went from {was.status} ({was.evidence}) "
            f"to {now.status} ({now.evidence}){f', {now.cause}' if now.cause else ''}"
        )


@dataclass
class Comparison:
    """The differences from a baseline, and how many results were compared."""

    regressions: list[Difference] = field(default_factory=list)
    fixes: list[Difference] = field(default_factory=list)
    compared: int = 0

    def __str__(self) -> str:
        fixes = f"{len(self.fixes):,} {'fix' if len(self.fixes) == 1 else 'fixes'}"
        return (
            f"{pluralize(len(self.regressions), 'regression')} and {fixes}, "
            f"in {pluralize(self.compared, 'result')} that the baseline also has."
        )


def compare(baseline: Results, current: Results) -> Comparison:
    """Return the regressions and fixes between two merged results files.

    A check with weaker evidence than the baseline's is ignored, and so is an `error`, or a doubted or
    contributed record, on either side.
    """
    earlier = {key_of(result): result for result in counted(baseline.results) if result.verdict != "error"}
    comparison = Comparison()
    for result in counted(current.results):
        if result.verdict == "error" or (before := earlier.get(key_of(result))) is None:
            continue
        if result.contributor or before.contributor:
            continue
        comparison.compared += 1
        checks = {check.name: check for check in before.checks}
        for now in result.checks:
            was = checks.get(now.name)
            if was is None or STRENGTH[now.evidence] < STRENGTH[was.evidence]:
                continue
            if was.status == "pass" and now.status in FAILED:
                comparison.regressions.append(Difference(result, was, now))
            elif was.status in FAILED and now.status == "pass":
                comparison.fixes.append(Difference(result, was, now))
    return comparison
