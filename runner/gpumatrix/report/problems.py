"""Describes failures in words, and groups them so that each cause is explained once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from gpumatrix.diagnosis import describe
from gpumatrix.report.table import TableEntry
from gpumatrix.util.text import one_line


@dataclass(frozen=True)
class Problem:
    """A host error, or a set of failed checks with one cause. Results with an equal Problem are grouped."""

    phase: str
    checks: tuple[str, ...]
    cause: str | None
    sentence: str

    @property
    def title(self) -> str:
        if not self.checks:
            return "not run" if self.phase == "not-run" else f"error in phase {self.phase}"
        verb = "fails" if len(self.checks) == 1 else "fail"
        return f"{', '.join(self.checks)} {verb} in phase {self.phase}: {self.cause or 'cause not known'}"

    @property
    def fix(self) -> str:
        return explain_cause(self.cause)[1]


@lru_cache(maxsize=256)
def explain_cause(cause: str | None) -> tuple[str, str]:
    """Return what a cause means and how to fix it. Both are empty if this version does not know it."""
    description = describe(cause) if cause else None
    return (one_line(description.meaning), one_line(description.fix, 2000)) if description else ("", "")


def problems_of(entry: TableEntry) -> Iterator[tuple[Problem, str]]:
    """Yield each distinct problem of a result, with the detail of its first check."""
    if entry.result.verdict == "error":
        failure = entry.result.failure
        phase, message = (failure.phase, failure.message) if failure else ("host", "No reason was recorded.")
        yield Problem(phase, (), None, one_line(message)), ""
    for cause in dict.fromkeys(check.cause for check in entry.failed):
        checks = [check for check in entry.failed if check.cause == cause]
        phase = "plan" if all(check.evidence == "rule" for check in checks) else "suite"
        yield (
            Problem(phase, tuple(check.name for check in checks), cause, explain_cause(cause)[0]),
            checks[0].detail,
        )


@dataclass
class Occurrence:
    """One cell that has a problem, on one or more GPUs."""

    entries: list[TableEntry]
    detail: str

    @property
    def title(self) -> str:
        return f"{self.entries[0].cell} on {', '.join(entry.card for entry in self.entries)}"

    @property
    def log(self) -> str | None:
        return self.entries[0].log

    @property
    def rerun(self) -> str:
        return self.entries[0].result.rerun


def group(entries: Iterable[TableEntry]) -> dict[Problem, list[Occurrence]]:
    """Group the table's failures by problem.

    Host errors come first, since they need action, and then the problems that affect the most cells.
    """
    occurrences: dict[Problem, dict[str, Occurrence]] = {}
    for entry in entries:
        for problem, detail in problems_of(entry):
            occurrences.setdefault(problem, {}).setdefault(entry.cell, Occurrence([], detail)).entries.append(
                entry
            )
    order = sorted(occurrences, key=lambda problem: (bool(problem.checks), -len(occurrences[problem])))
    return {problem: list(occurrences[problem].values()) for problem in order}
