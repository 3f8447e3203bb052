"""Says how a `revive` ended."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpumatrix.diagnosis import describe
from gpumatrix.planning.cell import Cell
from gpumatrix.project import Project
from gpumatrix.project.analysis.clues import Clue
from gpumatrix.results.records import FAILED, PROJECT_CHECK, Check, Result
from gpumatrix.util.console import paragraph
from gpumatrix.util.text import pluralize


@dataclass
class Attempt:
    """One try. `obstacle` says why its packages cannot be locked, or the card cannot use its Theano."""

    cell: Cell
    project: Project
    floatx: tuple[str, str]  # with the reason
    notes: list[str] = field(default_factory=list)
    result: Result | None = None
    outputs: list[Path] = field(default_factory=list)
    obstacle: str = ""
    clues: list[Clue] = field(default_factory=list)

    @property
    def check(self) -> Check | None:
        checks = self.result.checks if self.result else []
        return next((check for check in checks if check.name == PROJECT_CHECK), None)

    @property
    def detail(self) -> str:
        return self.obstacle or (self.check.detail if self.check else "")

    @property
    def succeeded(self) -> bool:
        """Whether the project ran, or went as far as it can without a card."""
        check = None if self.obstacle else self.check
        return bool(check and check.status not in FAILED and check.evidence != "rule")


def closest(attempts: Sequence[Attempt]) -> Attempt:
    """Return the try that came closest: the last of those that got past their imports, if any did."""

    def progress(attempt: Attempt) -> tuple[bool, bool]:
        return bool(attempt.check), not re.search(r"(Import|ModuleNotFound|Syntax)Error", attempt.detail)

    return max(reversed(attempts), key=progress)


def success(attempt: Attempt, gpu: str, with_suite: bool) -> Iterator[str]:
    """Yield the lines for a stack that ran the project."""
    check, result = attempt.check, attempt.result
    assert check and result
    if check.status == "pass":
        yield f"{attempt.cell.id} ran it, on {check.evidence} evidence."
    else:
        yield f"{attempt.cell.id} took it as far as it goes without a card."
    yield paragraph(check.detail, "  ")
    yield paragraph("floatX is {}: {}.".format(*attempt.floatx), "  ")
    yield f"  On a card it needs NVIDIA driver {attempt.cell.toolkit.driver} or later."
    failed = [other.name for other in result.checks if other.status in FAILED]
    if not with_suite:
        yield "  The suite was not run."
    else:
        verdict = f"On the {gpu} the stack's verdict is `{result.verdict}`"
        yield paragraph(f"{verdict}: {', '.join(failed)} failed." if failed else f"{verdict}.", "  ")
    yield from (paragraph(note, "  ") for note in attempt.notes)


def failure(attempts: Sequence[Attempt]) -> Iterator[str]:
    """Yield the lines for a project that no stack ran."""
    best = closest(attempts)
    yield f"No stack ran it in {pluralize(len(attempts), 'attempt')}. {best.cell.id} came closest."
    yield paragraph(best.detail, "  In the way: ")
    yield from (paragraph(f"It {clue.says}.", "  ") for clue in best.clues)
    if (
        not (best.clues or best.obstacle)
        and best.check
        and (cause := describe(best.check.cause or "", best.cell.theano.version))
    ):
        yield paragraph(cause.fix, "  ")
    yield from (paragraph(note, "  ") for note in best.notes)
