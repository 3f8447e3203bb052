"""What an engine must provide."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gpumatrix.catalog.checks import Job
from gpumatrix.engines.cards import Card
from gpumatrix.project import Project, secrets
from gpumatrix.project.files import ProjectSnapshot
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.util.digests import digest
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings

MAX_REPORT = 16 << 20
MAX_COMPILED = 300 * 10**6  # bytes of a trial's modules that an image may start with
COMPILER_CACHE = "GPUMATRIX_COMPILER_CACHE"


def cache_of(project: Project) -> str:
    """Return the name of a project's compiler cache, which its trials and shells share with no other.

    A shell that is only opened in the project's folder is not the project's, and gets nothing of a trial's.
    """
    return digest(str(project.folder.resolve()), bool(project.command))[:16]


def passed_variables() -> dict[str, str]:
    """Return the user's variables that reach a suite: OpenBLAS's, which may pick the wrong kernel."""
    return {name: value for name, value in sorted(os.environ.items()) if name.startswith("OPENBLAS_")}


@dataclass(frozen=True)
class SuiteSpec:
    """What an engine needs to run the suite once."""

    make_job: Callable[[str], Job]  # returns the job, given the path of the project's copy
    timeout: float
    card: Card | None = None
    project: ProjectSnapshot | None = None  # with one, its command runs in place of the checks
    take_written: Callable[[Path], None] = lambda folder: None  # gets a folder of what the project wrote
    take_compiled: Callable[[Path], None] = lambda folder: None  # gets a folder of the modules that it used
    has_own_theano: bool = False

    @property
    def is_trusted(self) -> bool:
        """Whether only our code runs. A project's, or a user's own Theano, may be a stranger's."""
        return not self.project and not self.has_own_theano

    @property
    def cache_name(self) -> str | None:
        """Return the name of the run's compiler cache, or None if it is to keep nothing that it compiles.

        What other code than ours put into the suite's cache would reach other cells' checks.
        """
        return cache_of(self.project.project) if self.project else "suite" if self.is_trusted else None

    def variables(self, compiler_cache: str, path: str) -> dict[str, str]:
        """Return the variables for this run, given its compiler cache's folder and the cell's PATH.

        The checks see no project's packages or their programs, so they hold for any.
        """
        variables = {COMPILER_CACHE: compiler_cache if self.cache_name else ""}
        if self.project:
            command = json.dumps(secrets.command(self.project.project))
            return variables | secrets.variables(self.project.project) | {"GPUMATRIX_COMMAND": command}
        # Theano writes parts of its C in the order of a set, so only a fixed seed gives the same C twice.
        return variables | {
            "GPUMATRIX_WITHOUT_EXTRAS": "1",
            "PATH": ":".join(folder for folder in path.split(":") if not folder.endswith("/extras/bin")),
            "PYTHONHASHSEED": "0",
        }


@dataclass(frozen=True)
class SuiteExit:
    """How a run of the suite ended, with its raw report if it wrote one."""

    status: int | None  # None if it timed out
    report: bytes | None
    out_of_memory: bool = False


@dataclass(frozen=True)
class DiskPlan:
    """What building some cells would add to the disk. An artifact is a component or an image layer."""

    artifacts: Mapping[str, Mapping[str, int]]  # by cell id, each artifact's name and estimated bytes
    folders: Sequence[Path]  # where they go
    remove: Callable[[str], None]  # removes an artifact
    is_temporary: Callable[[str], bool] = lambda artifact: False  # whether only building needs it


@dataclass(frozen=True)
class Access:
    """What a shell in a container gets of this host, besides the project."""

    ports: Mapping[int, tuple[str, int]]  # by the container's port, the host's address and port
    mounts: Mapping[
        str, tuple[Path, bool]
    ]  # by the container's path, the host's, and whether it is read-only


DoctorLine = tuple[Literal["ok", "note", "problem"], str]  # a line of `gpumatrix doctor`


class Engine(ABC):
    """Builds cells and runs commands in them. The constructor raises HostError if it cannot be used."""

    name: str  # as `--engine` and records spell it
    description = ""  # its version and address, if it has any
    is_local = True  # whether cells run on this host
    is_sandbox = False  # whether a cell is isolated from the user's files and the network

    def __init__(self, settings: Settings, jobs: int = 2) -> None:
        self._settings = settings

    @abstractmethod
    def cards(self, verify: bool = False) -> list[Card]:
        """Return the usable cards. With `verify`, raise HostError if a cell cannot reach them."""

    @abstractmethod
    def image_key(self, locked: LockedCell) -> str:
        """Return a hash of everything that goes into the cell's image or folder, the suite included."""

    @abstractmethod
    def image_id(self, locked: LockedCell) -> str | None:
        """Return the id of the cell's image, or None if it is not built."""

    @abstractmethod
    def prepare(self, cells: Sequence[LockedCell]) -> DiskPlan:
        """Get ready to build these cells, and return what that will add to the disk."""

    @abstractmethod
    def build(self, locked: LockedCell, log: Log) -> str:
        """Build the image if it is missing, and return its id."""

    @abstractmethod
    def run_suite(self, locked: LockedCell, spec: SuiteSpec, log: Log) -> SuiteExit:
        """Run `python -m smoke` in the built cell, and return how it ended."""

    @abstractmethod
    def build_wheel(
        self, below: LockedCell, with_cuda: bool, arguments: Sequence[str], folder: Path, log: Log
    ) -> int:
        """Build a source package as a WheelBuilder does, where it can change nothing of the user's."""

    @abstractmethod
    def shell(self, locked: LockedCell, argv: Sequence[str], project: Project, access: Access) -> int:
        """Run a command, or else a shell, in the project's own folder, and return its exit status."""

    @abstractmethod
    def close(self) -> None:
        """Release what this run holds."""

    # Overriding the rest is optional.

    def self_check(self) -> Iterator[DoctorLine]:
        """Yield the lines of `gpumatrix doctor` that are specific to this engine."""
        yield from ()

    @classmethod
    def clean(cls, dry_run: bool) -> Iterator[str]:
        """Remove what gpumatrix made with this engine, and yield the name of each thing."""
        yield from ()


class PushingEngine(Engine):
    """An engine whose images can go to a registry."""

    @abstractmethod
    def push(self, locked: LockedCell, log: Log) -> None:
        """Send the cell's image to the registry that the settings name."""
