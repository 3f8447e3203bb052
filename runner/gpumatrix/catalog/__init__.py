"""Facts about toolkits, cuDNN builds, Theano releases and GPUs, read from the YAML files here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import yaml

from gpumatrix.catalog.gpus import Gpu, GpuIndex
from gpumatrix.catalog.theano import PATCHED, Backend, Theano, base_name, patches_in, with_patches
from gpumatrix.util.versions import matches, parts, series

__all__ = ["Archive", "Backend", "Catalog", "Cudnn", "Gpu", "Theano", "Toolkit", "load", "read"]


@dataclass(frozen=True)
class Archive:
    """A file on one of NVIDIA's download sites, or on Debian's mirrors."""

    site: str
    path: str
    sha256: str
    size: int | None = None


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
    mends: Sequence[Mapping[str, Any]] = ()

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

    def theano_named(self, version: str, patches: Sequence[str] = ()) -> Theano:
        """Return the Theano that a record or a log names. One that the catalog lacks has no traits.

        `patches` are those that a user's own Theano took.
        """
        found = self.theano.get(base_name(version), [Theano(version)])[0]
        if base_name(version) == version:
            return found
        return with_patches(replace(found, version=version), patches, self.mends)

    def patched_form(self, theano: Theano) -> Theano | None:
        """Return the patched release of a Theano's series, if there is one."""
        return next(iter(self.theano.get(series(theano.stock) + PATCHED, [])), None)

    def with_own(self, own: Mapping[str, Theano]) -> "Catalog":
        """Return the catalog with users' own Theanos, each by what stands for it in a cell's id."""
        return replace(self, theano={**self.theano, **{typed: [theano] for typed, theano in own.items()}})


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
    stock = {entry["version"]: Theano(**entry) for entry in theano["entries"]}
    patched = [
        with_patches(replace(stock[version], version=version + PATCHED), patches_in(folders), theano["mends"])
        for version, folders in theano["patched"].items()
    ]
    catalog = Catalog.of(
        [Toolkit(**_with_archive(entry, "runfile")) for entry in toolkits["entries"]],
        [Cudnn(**_with_archive(entry, "tarball")) for entry in read("cudnn")["entries"]],
        [*stock.values(), *patched],
        GpuIndex(read("gpus")["entries"]),
        toolkits["sites"],
    )
    return replace(catalog, mends=theano["mends"])
