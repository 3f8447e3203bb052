"""What a user's project is: its section of the matrix, its files and secrets, and what its code needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

FLOATS = ("float16", "float32", "float64")


@dataclass(frozen=True)
class Project:
    """The user's own code, run in every cell. docs/project.md explains the fields."""

    folder: Path
    command: tuple[str, ...]
    packages: tuple[str, ...] = ()
    timeout: float = 600
    steps: int = 0
    constraints: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    as_of: date | None = None
    apt: tuple[str, ...] = ()
    cuda_libraries: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    floatx: str = ""  # empty for what its files show
    secrets: tuple[str, ...] = ()  # variables whose values are never stored
    keras: Mapping[str, str] = field(default_factory=dict)
    data: Mapping[str, Path] = field(default_factory=dict)  # by the path at which the command sees it
    workdir: str = ""  # from `folder`
    import_as: str = ""


def default_floatx(backend: str) -> str:
    """Return the floatX of a project that shows no wish for one."""
    return "float32" if backend == "old" else "float64"
