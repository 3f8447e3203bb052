"""Describes failures in words, and groups them so that each cause is explained once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from gpumatrix import catalog
from gpumatrix.diagnosis import describe
from gpumatrix.report.table import TableEntry
from gpumatrix.util.text import one_line
from gpumatrix.util.versions import parts, series

# Another stack is the whole fix for these, so a cell that has one in sight needs no general advice.
CAUSES_IN_THE_STACK = ("arch-mismatch", "cudnn-version", "nvcc-version", "theano-version")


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


def cudnn_mismatch(entry: TableEntry) -> tuple[str, str] | None:
    """Return the cause of a failure that is cuDNN's, and a sentence on which way cuDNN is wrong."""
    stack = entry.result.stack
    cause = next((check.cause for check in entry.failed if check.name == "conv-cudnn"), None)
    if not (cause and stack.cudnn):
        return None
    facts, cudnn = catalog.load(), f"cuDNN {series(stack.cudnn)}"
    if cause == "cudnn-version" and stack.release.cudnn:
        least, below = stack.release.cudnn
        if parts(stack.cudnn) < parts(least):
            return cause, f"{cudnn} is too old for Theano {stack.theano}, which needs {least} or later."
        if parts(stack.cudnn) >= parts(below):
            return cause, f"{cudnn} is too new for Theano {stack.theano}, which needs one before {below}."
    builds = [build for build in facts.cudnn.get(stack.cudnn, []) if build.built_for(stack.cuda)]
    if cause == "arch-mismatch" and entry.state != "broken" and builds and entry.gpu.capability:
        oldest, newest = builds[0].capability
        if parts(entry.gpu.capability) < parts(oldest):
            return cause, f"{cudnn} is too new for this card: it needs capability {oldest} or later."
        if parts(entry.gpu.capability) > parts(newest):
            return cause, f"{cudnn} is too old for this card: it knows capabilities up to {newest}."
    return None


def problems_of(entry: TableEntry) -> Iterator[tuple[Problem, str]]:
    """Yield each distinct problem of a result, with the detail of its first check."""
    if entry.result.verdict == "error":
        failure = entry.result.failure
        phase, message = (failure.phase, failure.message) if failure else ("host", "No reason was recorded.")
        yield Problem(phase, (), None, one_line(message)), ""
    for cause in dict.fromkeys(check.cause for check in entry.failed):
        checks = [check for check in entry.failed if check.cause == cause]
        phase = "plan" if all(check.evidence == "rule" for check in checks) else "suite"
        mismatch, detail = cudnn_mismatch(entry), checks[0].detail
        if mismatch and mismatch[0] == cause:
            detail = f"{mismatch[1]} {detail}".strip()
        yield Problem(phase, tuple(check.name for check in checks), cause, explain_cause(cause)[0]), detail


@dataclass
class Occurrence:
    """One cell that has a problem, on one or more GPUs."""

    entries: list[TableEntry]
    details: dict[str, list[str]]  # each detail, with the GPUs that it is true of

    @property
    def title(self) -> str:
        return f"{self.entries[0].cell} on {', '.join(entry.where for entry in self.entries)}"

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
            occurrence = occurrences.setdefault(problem, {}).setdefault(entry.cell, Occurrence([], {}))
            occurrence.entries.append(entry)
            occurrence.details.setdefault(detail, []).append(entry.where)
    order = sorted(occurrences, key=lambda problem: (bool(problem.checks), -len(occurrences[problem])))
    return {problem: list(occurrences[problem].values()) for problem in order}
