"""Splits a cell into components. Each is locked, fetched and built once, however many cells use it."""

import re
from pathlib import Path
from urllib.parse import unquote

from gpumatrix.catalog import Theano
from gpumatrix.planning.cell import Cell
from gpumatrix.project import Project
from gpumatrix.project.files import content_digest
from gpumatrix.sources.base import ComponentSpec
from gpumatrix.stacks.locked import OF_CUDA, LockedCell
from gpumatrix.util.digests import digest
from gpumatrix.util.versions import parts, series

CUOBJDUMP = "12.9"  # the last series that reads code for Maxwell to Blackwell


def _tools() -> ComponentSpec:
    specs, keep = (f"cuda-cuobjdump {CUOBJDUMP}.*",), "cuda-cuobjdump|libgcc|libstdcxx"
    return ComponentSpec("tools", f"tools-cuobjdump{CUOBJDUMP}", specs, keep=keep, glibc="2.17")


def _toolchain(version: str) -> ComponentSpec:
    # cuDNN 9 links against glibc 2.28. An nvcc before 11 cannot parse its headers.
    sysroot = "2.28" if parts(version) >= (9,) else "2.17"
    specs = (f"gxx_impl_linux-64 {version}.*", f"sysroot_linux-64 {sysroot}.*")
    return ComponentSpec(
        "toolchain", f"toolchain-gcc{version}", specs, keep="(?!tzdata|libsanitizer).*", glibc=sysroot
    )


def _python(cell: Cell) -> ComponentSpec:
    name = f"python-{cell.python}-numpy{cell.numpy}"
    specs = [
        f"python {cell.python}.*",
        f"numpy {cell.numpy}.*",
        f"scipy {cell.scipy}.*" if cell.scipy else f"scipy {cell.theano.scipy}",
        *cell.theano.requires,
        "pip",
        "setuptools <65.6",  # beside a later one, numpy.distutils takes over Python's root logger
        "libblas * *openblas",
        "libxcrypt",  # Python.h wants crypt.h, which the compiler's sysroot lacks
    ]
    if cell.scipy:
        name += f"-scipy{cell.scipy}"
    if cell.pygpu:
        name += f"-pygpu{cell.pygpu}"
        specs += [f"pygpu {cell.pygpu}.*", "mako <1.2"]  # later Makos cannot be imported on Python 3.7
    if (cell.theano.scipy, cell.theano.requires) != (Theano.scipy, Theano.requires):
        name += f"-for-theano{cell.theano.stock}"
    return ComponentSpec("python", name, tuple(specs), glibc="2.17")


def _packages_digest(cell: Cell, project: Project) -> str:
    """Return a hash of all that the lock of a project's packages depends on.

    What is on this disk counts by its content, so the lock's name is the same wherever the project is.
    """

    def portable(text: str) -> str:
        address = re.search(r"(?<!\+)file:[^\s#]+|^/.*", text)
        path = address and Path(unquote(address[0].removeprefix("file://")))
        return text.replace(address[0], content_digest(path)) if address and path else text

    packages = sorted(map(portable, project.packages))
    options = [*sorted(project.constraints), *map(portable, (*project.indexes, *project.find_links))]
    options += filter(None, [str(project.as_of or ""), cell.base and "old glibc"])
    return digest(packages, options) if options else digest(packages)


def for_this_cuda(name: str, below: LockedCell) -> str:
    """Return the name that the packages' lock has if one of them was built with the cell's CUDA."""
    inputs = [part.name for part in below.components if part.kind in ("toolchain", *OF_CUDA)], below.cell.base
    return f"{name}-cuda{series(below.cell.toolkit.version)}-{digest(inputs)[:6]}"


def component_specs(cell: Cell, project: Project | None = None) -> list[ComponentSpec]:
    """Return the specs of a cell's components, each after those that it needs."""
    specs = [_tools()]
    if cell.compiler != "system":
        specs.append(_toolchain(cell.compiler))
    specs += cell.source.components(cell.toolkit, cell.cudnn)
    if project and project.cuda_libraries:
        specs += cell.source.libraries(cell.toolkit)
    python = _python(cell)
    sdist = ((cell.theano.project, rf"{cell.theano.project}-{cell.theano.stock}\.tar\.gz"),)
    specs += [python, ComponentSpec("theano", f"theano-{cell.theano.stock}", pypi=sdist)]
    if project and project.packages:
        name = f"extras-{python.name}-theano{cell.theano.stock}-{_packages_digest(cell, project)[:8]}"
        specs.append(ComponentSpec("extras", name, project.packages))
    return specs
