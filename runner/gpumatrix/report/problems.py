"""Failures in plain words, grouped so that one cause is explained once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from gpumatrix.diagnosis import describe
from gpumatrix.report.table import TableEntry
from gpumatrix.util.text import one_line


@dataclass(frozen=True)
class Problem:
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
        return advice(self.cause)[1]


@lru_cache(maxsize=256)
def advice(cause: str | None) -> tuple[str, str]:
    """What a cause means and how to fix it; both empty for a cause that this version does not know."""
    known = describe(cause) if cause else None
    return (one_line(known.meaning), one_line(known.fix, 2000)) if known else ("", "")


def problems_of(entry: TableEntry) -> Iterator[tuple[Problem, str]]:
    """Each distinct cause in a result, with the detail of its first check."""
    if entry.result.verdict == "error":
        failure = entry.result.failure
        phase, message = (failure.phase, failure.message) if failure else ("host", "No reason was recorded.")
        yield Problem(phase, (), None, one_line(message)), ""
    for cause in dict.fromkeys(check.cause for check in entry.failed):
        checks = [check for check in entry.failed if check.cause == cause]
        phase = "plan" if all(check.evidence == "rule" for check in checks) else "suite"
        yield Problem(phase, tuple(check.name for check in checks), cause, advice(cause)[0]), checks[0].detail


@dataclass
class Case:
    """One cell that has a problem, on some cards."""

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


def group(entries: Iterable[TableEntry]) -> dict[Problem, list[Case]]:
    """The host's errors first, since they need action; then the problems that touch most cells."""
    cases: dict[Problem, dict[str, Case]] = {}
    for entry in entries:
        for problem, detail in problems_of(entry):
            cases.setdefault(problem, {}).setdefault(entry.cell, Case([], detail)).entries.append(entry)
    order = sorted(cases, key=lambda problem: (bool(problem.checks), -len(cases[problem])))
    return {problem: list(cases[problem].values()) for problem in order}
