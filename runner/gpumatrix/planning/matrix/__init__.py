"""The contents of a matrix file, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

AXES = ("cuda", "cudnn", "theano")
OVERRIDES = ("python", "numpy", "scipy", "pygpu", "compiler", "backend", "source", "image", "base")
NO_CUDNN = "none"
FLOATS = ("float16", "float32", "float64")
DEFAULT_GPUS = ("T4", "A100")
MAX_COMBINATIONS = 100_000


@dataclass(frozen=True)
class Combinations:
    """One item of `include` or `exclude`. It stands for every combination of its values."""

    versions: Mapping[str, tuple[str, ...]]
    overrides: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""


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
    env: Mapping[str, str] = field(default_factory=dict)
    floatx: str = ""  # empty for what its files show
    secrets: tuple[str, ...] = ()  # variables whose values are never stored
    keras: Mapping[str, str] = field(default_factory=dict)
    data: Mapping[str, Path] = field(default_factory=dict)  # by the path at which the command sees it


@dataclass(frozen=True)
class Matrix:
    """A matrix with one profile applied. Versions are as typed, without a leading "v"."""

    cuda: tuple[str, ...]
    cudnn: tuple[str, ...]
    theano: tuple[str, ...]
    gpus: tuple[str, ...] = DEFAULT_GPUS
    include: tuple[Combinations, ...] = ()
    exclude: tuple[Combinations, ...] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    project: Project | None = None
