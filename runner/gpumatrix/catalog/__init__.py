"""Facts about toolkits, cuDNN builds, Theano releases and GPUs, read from the YAML files here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

import yaml

from gpumatrix.catalog.gpus import Gpu, GpuIndex
from gpumatrix.util.versions import PATCHED, matches, parts

__all__ = ["Archive", "Backend", "Catalog", "Cudnn", "Gpu", "Theano", "Toolkit", "load", "read"]

Backend = Literal["gpuarray", "old"]


@dataclass(frozen=True)
class Archive:
    """A file on one of NVIDIA's download sites."""

    site: str
    path: str
    sha256: str


@dataclass(frozen=True)
class Toolkit:
    """A CUDA toolkit release. toolkits.yaml explains the fields."""

    version: str
    driver: str
    capability: Sequence[str]
    compiler: str
    base: str | None = None
    max_gcc: str | None = None
    conda: str | None = None
    runfile: Archive | None = None
    unverified: Sequence[str] = ()


@dataclass(frozen=True)
class Cudnn:
    """A build of a cuDNN release. cudnn.yaml explains the fields."""

    version: str
    cuda: Sequence[str]
    capability: Sequence[str]
    conda: bool = False
    tarball: Archive | None = None
    unverified: Sequence[str] = ()

    def built_for(self, cuda: str) -> bool:
        return any(matches(prefix, cuda) for prefix in self.cuda)


@dataclass(frozen=True)
class Theano:
    """A Theano release. theano.yaml explains the fields."""

    version: str
    backend: Backend
    python: str
    numpy: str
    cudnn: Sequence[str]
    project: str
    scipy: str
    requires: Sequence[str]
    pythons: str
    patches: Sequence[str] = ()
    backends: Sequence[Backend] = ()
    pygpu: str | None = None
    cuda_below: str | None = None
    cuda_cause: str | None = None
    flag_separator: str = "."
    cannot_start: str | None = None
    long_arch: bool = False
    unverified: Sequence[str] = ()

    @property
    def stock(self) -> str:
        """Return the version without `-patched`."""
        return self.version.removesuffix(PATCHED)

    @property
    def is_fork(self) -> bool:
        return self.project != "Theano"


class _Versioned(Protocol):
    @property
    def version(self) -> str: ...


R = TypeVar("R", bound=_Versioned)


def _by_typed_version(releases: Iterable[R]) -> dict[str, list[R]]:
    """Map each version prefix that a user can type to the releases that it matches, newest first."""
    index: dict[str, list[R]] = {}
    for release in sorted(releases, key=lambda release: parts(release.version), reverse=True):
        suffix = PATCHED if release.version.endswith(PATCHED) else ""
        numbers = release.version.removesuffix(PATCHED).split(".")
        shortest = 2 if isinstance(release, Theano) and release.is_fork else 1
        for length in range(shortest, len(numbers) + 1):
            index.setdefault(".".join(numbers[:length]) + suffix, []).append(release)
    return index


@dataclass
class Catalog:
    """The releases by version prefix, and the GPUs.

    `toolkits.get("12")` returns every 12.x toolkit, newest first; likewise `cudnn` and `theano`.
    """

    toolkits: Mapping[str, list[Toolkit]]
    cudnn: Mapping[str, list[Cudnn]]
    theano: Mapping[str, list[Theano]]
    gpus: GpuIndex
    sites: Mapping[str, str] = field(default_factory=dict)
    theano_defaults: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        toolkits: Iterable[Toolkit],
        cudnn: Iterable[Cudnn],
        theano: Iterable[Theano],
        gpus: GpuIndex,
        sites: Mapping[str, str],
    ) -> "Catalog":
        return cls(
            _by_typed_version(toolkits), _by_typed_version(cudnn), _by_typed_version(theano), gpus, sites
        )


def read(name: str) -> Any:
    """Return the parsed content of the catalog's file `name`.yaml."""
    text = Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _with_archive(entry: dict[str, Any], key: str) -> dict[str, Any]:
    return {**entry, key: Archive(**entry[key])} if key in entry else entry


@cache
def load() -> Catalog:
    """Return the shipped catalog. It is read once."""
    toolkits, theano = read("toolkits"), read("theano")
    catalog = Catalog.of(
        [Toolkit(**_with_archive(entry, "runfile")) for entry in toolkits["entries"]],
        [Cudnn(**_with_archive(entry, "tarball")) for entry in read("cudnn")["entries"]],
        [Theano(**theano["defaults"] | entry) for entry in theano["entries"]],
        GpuIndex(read("gpus")["entries"]),
        toolkits["sites"],
    )
    return replace(catalog, theano_defaults=theano["defaults"])
