"""What every cell of a run shares."""

import uuid
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from gpumatrix.engines.base import Engine
from gpumatrix.project.files import ProjectSnapshot
from gpumatrix.run.assignments import Assignment, CardPool
from gpumatrix.util.settings import Settings


@dataclass(frozen=True)
class RunContext:
    """The engine, the cards and the project of a run, with the flags that concern every cell."""

    engine: Engine
    settings: Settings
    assignments: Sequence[Assignment]
    card_pool: CardPool
    project: ProjectSnapshot | None
    out: Path
    _: KW_ONLY
    force: bool = False
    push: bool = False
    with_suite: bool = True  # false to run only the project
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def project_of(self, assignment: Assignment) -> ProjectSnapshot | None:
        """Return the project if this assignment should run it, else None.

        If a card runs the project, a CPU does not: it could take hours, and would show less.
        """
        if assignment.cards or not any(other.cards for other in self.assignments):
            return self.project
        return None

    @property
    def always_builds(self) -> bool:
        """Whether the images are wanted for themselves, and not only to run suites in."""
        return self.push or not self.assignments
