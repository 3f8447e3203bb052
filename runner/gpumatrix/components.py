"""The parts of a cell. Each is locked, fetched and built once, however many cells use it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gpumatrix.catalog import Archive, Cudnn, Toolkit
from gpumatrix.cell import Cell
from gpumatrix.paths import IMAGES
from gpumatrix.versions import PATCHED, parts, series

HEADERS = "11.8.89"  # of the wheels that supply what `cudatoolkit` lacks
CUOBJDUMP = "12.9"  # the last series that reads code for Maxwell to Blackwell


@dataclass(frozen=True)
class Request:
    """What to lock for one component. `name` is its lock's name, and follows from the rest."""

    kind: str
    name: str
    specs: tuple[str, ...] = ()  # conda's, or pip's for extras
    keep: str = ".*"  # the packages of the solution that belong to this component
    glibc: str = "2.28"  # the oldest that it must run on
    pypi: tuple[tuple[str, str], ...] = ()  # a project, and a pattern for the name of its file
    archive: Archive | None = None


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()


@cache
def folder_digest(folder: Path, pattern: str = "*") -> str:
    files = sorted(path for path in folder.rglob(pattern) if path.is_file() and path.suffix != ".pyc")
    return digest([(path.relative_to(folder).as_posix(), path.read_bytes()) for path in files])


def _toolchain(version: str) -> Request:
    # cuDNN 9 links against glibc 2.28. The nvcc of an older compiler cannot parse that glibc's headers.
    sysroot = "2.28" if parts(version) >= (11,) else "2.17"
    specs = (f"gxx_impl_linux-64 {version}.*", f"sysroot_linux-64 {sysroot}.*")
    return Request(
        "toolchain", f"toolchain-gcc{version}", specs, keep="(?!tzdata|libsanitizer).*", glibc=sysroot
    )


def _cuda(toolkit: Toolkit, source: str) -> Request:
    name = f"cuda-{toolkit.version}"
    if source == "runfile":
        return Request("cuda", f"{name}-runfile", archive=toolkit.runfile)
    if toolkit.conda == "cudatoolkit":
        wheel = rf".*-{HEADERS}-.*manylinux1_x86_64\.whl"
        headers = (("nvidia-cuda-runtime-cu11", wheel), ("nvidia-cuda-nvcc-cu11", wheel))
        return Request("cuda", name, (f"cudatoolkit =={toolkit.version}",), keep="cudatoolkit", pypi=headers)
    specs = (f"cuda-version {series(toolkit.version)}.*", f"cuda-nvrtc =={toolkit.conda}", "cuda-nvcc-impl")
    keep = r"cuda-(?!version|cudart-dev$|cudart-static$).*|libcu.*"
    return Request("cuda", name, (*specs, "libcublas-dev", "libcurand-dev"), keep=keep)


def _cudnn(build: Cudnn, source: str) -> Request:
    cuda = build.cuda[0]
    name = f"cudnn-{build.version}-cuda{cuda}"
    if source == "runfile" and build.tarball:
        return Request("cudnn", f"{name}-tarball", archive=build.tarball)
    toolkit = f"{'cudatoolkit' if parts(cuda) < (12,) else 'cuda-version'} {cuda}.*"
    return Request("cudnn", name, (f"cudnn =={build.version}", toolkit), keep="(lib)?cudnn.*")


def _python(cell: Cell) -> Request:
    name = f"python-{cell.python}-numpy{cell.numpy}"
    specs = [
        f"python {cell.python}.*",
        f"numpy {cell.numpy}.*",
        "scipy <1.8",  # Theano imports private parts of scipy.signal that 1.8 moved
        "six",
        "pip",
        "libblas * *openblas",
        "libxcrypt",  # Python.h wants crypt.h, which the compiler's sysroot lacks
    ]
    if cell.pygpu:
        name += f"-pygpu{cell.pygpu}"
        specs += [f"pygpu {cell.pygpu}.*", "mako <1.2"]  # later Makos cannot be imported on Python 3.7
    return Request("python", name, tuple(specs), glibc="2.17")


def requests(cell: Cell, packages: Sequence[str] = ()) -> list[Request]:
    """A cell's components, lowest layer first.

    This is a Dockerfile's order. Python is small beside CUDA and cuDNN, so it lies above them: the
    engine's cache then serves both to a Theano release with another Python.
    """
    tools = (f"cuda-cuobjdump {CUOBJDUMP}.*",)
    found = [Request("tools", f"tools-cuobjdump{CUOBJDUMP}", tools, keep="cuda-cuobjdump", glibc="2.17")]
    if cell.compiler != "system":
        found.append(_toolchain(cell.compiler))
    if cell.source != "image":
        found.append(_cuda(cell.toolkit, cell.source))
        if cell.cudnn:
            found.append(_cudnn(cell.cudnn, cell.source))
    python = _python(cell)
    source = (("Theano", rf"Theano-{cell.theano.stock}\.tar\.gz"),)
    found += [python, Request("theano", f"theano-{cell.theano.stock}", pypi=source)]
    if packages:
        name = f"extras-{python.name}-theano{cell.theano.stock}-{digest(sorted(packages))[:8]}"
        found.append(Request("extras", name, tuple(packages)))
    return found


def patches(cell: Cell) -> Path | None:
    return IMAGES / "patches" / cell.theano.stock if cell.theano.version.endswith(PATCHED) else None
