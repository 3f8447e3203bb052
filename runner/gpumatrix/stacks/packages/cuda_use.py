"""Tells whether a source package is to be built with CUDA. Most are not, and then cells share them."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from gpumatrix.stacks.packages.target import UnusableError

_READ_BY_A_BUILD = re.compile(r"(\.(c|cc|cpp|cxx|cu|cuh|h|hpp|pyx|pxd)|(^|/)setup\.py)$")
_CUDA = re.compile(rb"(?i)(?<![a-z])(cuda|nvcc|cudnn|cublas|curand|cufft|cusolver|cusparse)")
_MOST_READ = 1 << 20  # bytes of each file


def _texts(source: Path) -> Iterator[bytes]:
    """Yield the start of each file of a folder or an archive that a build would compile or run."""
    if source.is_dir():
        for path in source.rglob("*"):
            if _READ_BY_A_BUILD.search(path.as_posix()) and path.is_file():
                with path.open("rb") as stream:
                    yield stream.read(_MOST_READ)
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as bundle:
            for name in filter(_READ_BY_A_BUILD.search, bundle.namelist()):
                yield bundle.open(name).read(_MOST_READ)
    else:
        with tarfile.open(source) as archive:
            for member in archive:
                if _READ_BY_A_BUILD.search(member.name) and member.isfile():
                    yield cast(IO[bytes], archive.extractfile(member)).read(_MOST_READ)


def uses_cuda(source: Path) -> bool:
    try:
        return any(map(_CUDA.search, _texts(source)))
    except (tarfile.TarError, zipfile.BadZipFile, EOFError):
        raise UnusableError(f"{source.name} is not a whole archive") from None
