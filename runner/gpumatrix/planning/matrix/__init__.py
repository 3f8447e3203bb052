"""The contents of a matrix file, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gpumatrix.catalog.theano import Origin
from gpumatrix.project import Project

AXES = ("cuda", "cudnn", "theano")
OVERRIDES = ("python", "numpy", "scipy", "pygpu", "compiler", "backend", "source", "image", "base")
NO_CUDNN = "none"
DEFAULT_GPUS = ("T4", "A100")
MAX_COMBINATIONS = 100_000


@dataclass(frozen=True)
class Combinations:
    """One item of `include` or `exclude`. It stands for every combination of its values."""

    versions: Mapping[str, tuple[str, ...]]
    overrides: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""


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
    origins: tuple[Origin, ...] = ()  # of the users' own Theanos among its versions
