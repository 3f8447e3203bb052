"""Resolves one combination of versions against the catalog, into a Cell or the reason that there is none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gpumatrix import catalog as catalogs
from gpumatrix import sources
from gpumatrix.catalog import Backend, Catalog, Cudnn, Theano, Toolkit
from gpumatrix.planning.cell_ids import CellId, format_id
from gpumatrix.planning.matrix import NO_CUDNN
from gpumatrix.sources.base import CudaSource
from gpumatrix.util.versions import parts, series

DEFAULT_COMPILER = "11"


class UnavailableError(Exception):
    """A combination that does not exist, or that its source cannot supply."""


@dataclass(frozen=True, slots=True)
class Cell:
    """One stack to build and test, with every version resolved."""

    id: str
    typed: CellId  # what its id holds
    toolkit: Toolkit
    cudnn: Cudnn | None
    theano: Theano
    source: CudaSource
    backend: Backend
    python: str
    numpy: str
    scipy: str | None  # None for the catalog's constraint
    pygpu: str | None
    compiler: str  # a conda-forge g++, or "system" for the base image's
    base: str | None  # None for the base image of the settings


def _toolkit(candidates: list[Toolkit], overrides: Mapping[str, str]) -> tuple[Toolkit, CudaSource]:
    """Return the newest of the candidates that a permitted source has, and that source."""
    if "image" in overrides:
        return candidates[0], sources.OWN_IMAGE
    permitted = [
        source for name, source in sources.DOWNLOADED.items() if overrides.get("source", name) == name
    ]
    for toolkit in candidates:
        for source in permitted:
            if source.has_toolkit(toolkit):
                return toolkit, source
    name = f"CUDA {series(candidates[0].version)}"
    raise UnavailableError(_sentence("; ".join(source.lacks.format(name) for source in permitted)))


def _sentence(text: str) -> str:
    """Add a full stop and a capital letter, unless the text starts with the name of a source."""
    return f"{text if text.startswith(tuple(sources.DOWNLOADED)) else text[0].upper() + text[1:]}."


def _other_source(toolkit: Toolkit, has_it: Callable[[CudaSource], bool]) -> str:
    """Return a sentence that names a source that has the toolkit and passes `has_it`, or "" if none does."""
    others = (
        name for name, source in sources.DOWNLOADED.items() if source.has_toolkit(toolkit) and has_it(source)
    )
    return next((f" `source: {name}` has it." for name in others), "")


def _cudnn(typed: str, toolkit: Toolkit, source: CudaSource, catalog: Catalog) -> Cudnn:
    """Return the newest cuDNN build that matches `typed`, suits the toolkit and is in the source."""
    builds = [build for build in catalog.cudnn[typed] if build.built_for(toolkit.version)]
    if build := next(filter(source.has_cudnn, builds), None):
        return build
    name = f"cuDNN {typed} build for CUDA {series(toolkit.version)}"
    if not builds:
        raise UnavailableError(f"There is no {name}.")
    other = _other_source(toolkit, lambda other: any(map(other.has_cudnn, builds)))
    raise UnavailableError(_sentence(source.lacks.format(name)) + other)


def _backend(theano: Theano, toolkit: Toolkit, source: CudaSource, overrides: Mapping[str, str]) -> Backend:
    """Return the cell's backend, after checking that Theano has it and that the source supports it."""
    backend: Backend = "old" if overrides.get("backend", theano.backend) == "old" else "gpuarray"
    if backend not in (theano.backend, *theano.backends):
        raise UnavailableError(f"Theano {theano.version} has no usable {backend} backend.")
    if backend == "old" and not source.has_nvcc(toolkit):
        reason = source.lacks.format(f"nvcc for CUDA {series(toolkit.version)}")
        other = _other_source(toolkit, lambda other: other.has_nvcc(toolkit))
        raise UnavailableError(
            f"Theano {theano.version} uses the old backend, which needs nvcc, and {reason}.{other}"
        )
    return backend


def resolve(typed: CellId, defaults: Mapping[str, str], catalog: Catalog) -> Cell:
    """Return the cell for typed versions. Raise UnavailableError if it cannot be built.

    `defaults` are the matrix's own overrides, which no id shows.
    """
    overrides = {**defaults, **typed.overrides}
    toolkit, source = _toolkit(catalog.toolkits[typed.cuda], overrides)
    release = catalog.theano[typed.theano][0]
    if overrides.get("backend", release.backend) == "old" and not {"source", "image"} & {*overrides}:
        source = sources.with_nvcc(toolkit) or source
    build = None if typed.cudnn == NO_CUDNN else _cudnn(typed.cudnn, toolkit, source, catalog)
    backend = _backend(release, toolkit, source, overrides)
    pygpu = overrides.get("pygpu", release.pygpu) if backend == "gpuarray" else None
    if pygpu and parts(pygpu) < (0, 7):
        raise UnavailableError(f"This backend needs pygpu {pygpu}, and conda-forge has none below 0.7.")
    compiler = overrides.get("compiler", toolkit.compiler if source.has_nvcc(toolkit) else DEFAULT_COMPILER)
    base = overrides.get("image") or overrides.get("base") or (toolkit.base if compiler == "system" else None)
    python, numpy = overrides.get("python", release.python), overrides.get("numpy", release.numpy)
    return Cell(
        id=format_id(*typed),
        typed=typed,
        toolkit=toolkit,
        cudnn=build,
        theano=release,
        source=source,
        backend=backend,
        python=python,
        numpy=numpy,
        scipy=overrides.get("scipy"),
        pygpu=pygpu,
        compiler=compiler,
        base=base,
    )


def changed(cell: Cell, theano: Theano | None = None, **overrides: str) -> Cell:
    """Return a cell with a user's own Theano or with other overrides. An override of "" is taken away."""
    theano = theano or cell.theano
    version = theano.pinned.origin.typed if theano.pinned else cell.typed.theano
    kept = {key: value for key, value in {**cell.typed.overrides, **overrides}.items() if value}
    typed = cell.typed._replace(theano=version, overrides=kept)
    return resolve(typed, {}, catalogs.load().with_own({version: theano}))


def id_with_cudnn(cell: Cell) -> str | None:
    """Return the id of the same stack with cuDNN, or None if the cell has cuDNN or its source has none.

    Of the major versions that are built for the cell's CUDA, it takes the oldest: Theano predates them all.
    """
    if cell.cudnn or cell.source.in_base_image:
        return None
    builds = [
        parts(build.version)
        for releases in catalogs.load().cudnn.values()
        for build in releases
        if build.built_for(cell.toolkit.version) and cell.source.has_cudnn(build)
    ]
    if not builds:
        return None
    major, minor = max(build for build in builds if build[0] == min(builds)[0])[:2]
    return format_id(*cell.typed._replace(cudnn=f"{major}.{minor}"))
