"""One combination, resolved against the catalog: a Cell, or the reason that there is none."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gpumatrix.catalog import Backend, Catalog, Cudnn, Theano, Toolkit
from gpumatrix.matrix import NO_CUDNN
from gpumatrix.versions import parts, series

if TYPE_CHECKING:
    from gpumatrix.records import Stack

Source = Literal["conda-forge", "runfile", "image"]
DEFAULT_COMPILER = "11"
# How an override of one `include` entry shows in the cell's id.
SUFFIXES = {"python": "py", "numpy": "np", "pygpu": "pygpu", "compiler": "gcc", "backend": "", "source": ""}


class LeftOut(Exception):
    """A combination that does not exist, or that its source cannot supply."""


@dataclass(frozen=True, slots=True)
class Cell:
    id: str
    toolkit: Toolkit
    cudnn: Cudnn | None
    theano: Theano
    source: Source
    backend: Backend
    python: str
    numpy: str
    pygpu: str | None
    compiler: str  # a conda-forge g++, or "system" for the base image's
    base: str | None  # None for the base image of the settings

    @property
    def stack(self) -> "Stack":
        from gpumatrix.records import Stack

        return Stack(
            cuda=self.toolkit.version,
            cudnn=self.cudnn.version if self.cudnn else None,
            theano=self.theano.version,
            backend=self.backend,
            python=self.python,
            numpy=self.numpy,
            pygpu=self.pygpu,
            compiler=self.compiler,
            source=self.source,
            min_driver=self.toolkit.driver,
        )

    @property
    def borrows_headers(self) -> bool:
        return self.source == "conda-forge" and self.toolkit.conda == "cudatoolkit"


def cell_id(cuda: str, cudnn: str, theano: str, overrides: Mapping[str, str]) -> str:
    name = f"cuda{cuda}-{'nocudnn' if cudnn == NO_CUDNN else 'cudnn' + cudnn}-theano{theano}"
    if overrides:
        name += "".join(f"-{prefix}{overrides[key]}" for key, prefix in SUFFIXES.items() if key in overrides)
        for key in ("image", "base"):
            if key in overrides:
                name += f"-{key}{hashlib.sha256(overrides[key].encode()).hexdigest()[:6]}"
    return name


def split_id(name: str) -> tuple[str, str, str, dict[str, str]] | None:
    """The inverse of `cell_id`, but for `image` and `base`, which an id holds only as a hash."""
    found = re.fullmatch(
        r"cuda([\d.]+)-(?:nocudnn|cudnn([\d.]+))-theano([\d.]+(?:-patched)?)(?:-py(?P<python>[\d.]+))?"
        r"(?:-np(?P<numpy>[\d.]+))?(?:-pygpu(?P<pygpu>[\d.]+))?(?:-gcc(?P<compiler>[\d.]+|system))?"
        r"(?:-(?P<backend>old|gpuarray))?(?:-(?P<source>conda-forge|runfile))?",
        name,
    )
    if not found:
        return None
    return (
        found[1],
        found[2] or NO_CUDNN,
        found[3],
        {key: text for key, text in found.groupdict().items() if text},
    )


def _toolkit(candidates: list[Toolkit], overrides: Mapping[str, str]) -> tuple[Toolkit, Source]:
    if "image" in overrides:
        return candidates[0], "image"
    asked = overrides.get("source")
    for toolkit in candidates:
        if toolkit.conda and asked != "runfile":
            return toolkit, "conda-forge"
        if toolkit.runfile and asked != "conda-forge":
            return toolkit, "runfile"
    name = f"CUDA {series(candidates[0].version)}"
    if asked == "conda-forge":
        raise LeftOut(f"conda-forge has no {name}.")
    lack = "" if asked else "conda-forge does not have it, and "
    raise LeftOut(f"{name} cannot be supplied: {lack}no checksum is known for NVIDIA's runfile.")


def _cudnn(typed: str, toolkit: Toolkit, source: Source, catalog: Catalog) -> Cudnn:
    builds = [build for build in catalog.cudnn[typed] if build.built_for(toolkit.version)]
    for build in builds:
        if source == "image" or build.conda or (source == "runfile" and build.tarball):
            return build
    pair = f"cuDNN {typed} build for CUDA {series(toolkit.version)}"
    if not builds:
        raise LeftOut(f"There is no {pair}.")
    if source == "runfile":
        raise LeftOut(f"No checksum is known for NVIDIA's {pair}.")
    other = " `source: runfile` has one." if toolkit.runfile and any(b.tarball for b in builds) else ""
    raise LeftOut(f"conda-forge has no {pair}.{other}")


def _backend(theano: Theano, toolkit: Toolkit, source: Source, overrides: Mapping[str, str]) -> Backend:
    backend: Backend = "old" if overrides.get("backend", theano.backend) == "old" else "gpuarray"
    if backend not in (theano.backends or [theano.backend]):
        raise LeftOut(f"Theano {theano.version} has no usable {backend} backend.")
    if backend == "old" and source == "conda-forge" and toolkit.conda == "cudatoolkit":
        other = " `source: runfile` has it." if toolkit.runfile else ""
        raise LeftOut(
            f"Theano {theano.version} uses the old backend, which needs nvcc, and conda-forge has none "
            f"below CUDA 12.{other}"
        )
    return backend


def resolve(
    name: str, cuda: str, cudnn: str, theano: str, overrides: Mapping[str, str], catalog: Catalog
) -> Cell:
    toolkit, source = _toolkit(catalog.toolkits[cuda], overrides)
    build = None if cudnn == NO_CUDNN else _cudnn(cudnn, toolkit, source, catalog)
    release = catalog.theano[theano][0]
    backend = _backend(release, toolkit, source, overrides)
    pygpu = overrides.get("pygpu", release.pygpu) if backend == "gpuarray" else None
    if pygpu and parts(pygpu) < (0, 7):
        raise LeftOut(f"This backend needs pygpu {pygpu}, and conda-forge has none below 0.7.")
    # Only nvcc and its own headers limit the compiler, and `cudatoolkit` has neither.
    unlimited = source == "conda-forge" and toolkit.conda == "cudatoolkit"
    compiler = overrides.get("compiler", DEFAULT_COMPILER if unlimited else toolkit.compiler)
    base = overrides.get("image") or overrides.get("base") or (toolkit.base if compiler == "system" else None)
    python, numpy = overrides.get("python", release.python), overrides.get("numpy", release.numpy)
    return Cell(name, toolkit, build, release, source, backend, python, numpy, pygpu, compiler, base)
