"""What builds a cell and runs commands in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from gpumatrix.cards import Card
from gpumatrix.errors import HostError
from gpumatrix.locks import LockedCell
from gpumatrix.log import Log
from gpumatrix.project import Snapshot
from gpumatrix.settings import Settings

MAX_REPORT = 16 << 20


@dataclass(frozen=True)
class SuiteRun:
    job: Callable[[str], dict[str, Any]]  # makes the job, given where the project's copy is
    timeout: float
    card: Card | None = None
    project: Snapshot | None = None


@dataclass(frozen=True)
class Exit:
    status: int | None  # None where our deadline ended it
    report: bytes | None
    out_of_memory: bool = False


class Engine(Protocol):
    name: str

    def describe(self) -> str: ...

    def cards(self) -> list[Card]: ...

    def passes_cards(self) -> bool:
        """Whether a cell can reach the cards."""

    def key(self, locked: LockedCell) -> str:
        """Names the cell's content: equal keys mean equal images."""

    def find(self, locked: LockedCell) -> str | None:
        """The id of the cell's image, if it is built."""

    def expect(self, cells: Sequence[LockedCell]) -> None:
        """Learn which cells are about to be built, to lay them out well."""

    def build(self, locked: LockedCell, log: Log) -> str:
        """Make sure of the cell's image, and return its id."""

    def push(self, locked: LockedCell, log: Log) -> None:
        """Send the cell's image to the registry of the settings."""

    def run_suite(self, locked: LockedCell, run: SuiteRun, log: Log) -> Exit: ...

    def shell(self, locked: LockedCell, argv: Sequence[str], project: Snapshot | None) -> int: ...

    def missing_pieces(self, locked: LockedCell) -> dict[str, int]:
        """What building the cell would add to the disk: names for `drop`, with estimated bytes."""

    def is_scaffolding(self, piece: str) -> bool:
        """Whether a piece is of no use once the cells that need it are built."""

    def drop(self, piece: str) -> None: ...

    def disks(self) -> list[Path]:
        """The folders of this host that building fills."""

    def close(self) -> None: ...


def _docker(settings: Settings, jobs: int, must_pass_cards: bool) -> Engine:
    from gpumatrix.engines.docker.engine import DockerEngine

    engine = DockerEngine(settings, jobs)
    if must_pass_cards and engine.client.is_local and engine.cards() and not engine.passes_cards():
        engine.close()
        raise HostError(
            "The Docker engine cannot pass this host's GPU in; it needs the NVIDIA Container Toolkit."
        )
    return engine


def choose(name: str, settings: Settings, jobs: int = 2) -> tuple[Engine, str]:
    """The engine of that name, and a sentence on which it is and why."""
    why = "because it answers" if name == "auto" else "as asked"
    if name != "local":
        try:
            engine = _docker(settings, jobs, must_pass_cards=name == "auto")
            return engine, f"Engine: docker, {why} ({engine.describe()})."
        except HostError as error:
            if name == "docker":
                raise HostError(f"{error} Start it, set DOCKER_HOST, or use --engine local.") from None
            why = f"because {str(error)[0].lower()}{str(error)[1:].rstrip('.')}"
    from gpumatrix.engines.local import LocalEngine

    return LocalEngine(settings, jobs), f"Engine: local, {why}."
