"""Takes a toolkit's files out of Debian's packages, into NVIDIA's own layout. No package is installed."""

import lzma
import re
from pathlib import Path

from . import InstallError
from .unpack import Place, untar

# Debian's usr/bin/nvcc, its g++ and its nvcc.profile are left out: they name the system's folders.
_PLACES = {
    r"usr/lib/nvidia-cuda-toolkit/bin/(?=nvcc$|crt/)": "bin/",
    r"usr/lib/nvidia-cuda-toolkit/bin/(?=cicc$)": "nvvm/bin/",
    r"usr/lib/nvidia-cuda-toolkit/(?=libdevice/)": "nvvm/",
    r"usr/bin/(?=(cudafe\+\+|ptxas|fatbinary|nvlink|bin2c)$)": "bin/",
    r"usr/include/": "include/",
    r"usr/lib/x86_64-linux-gnu/(?=[^/]+$)": "lib64/",
    r"usr/share/doc/(?=[^/]+/copyright$)": "licenses/",
}
# After it come a gigabyte of static libraries that are not kept.
_LAST_WANTED = "lib64/libcudart_static.a"
_PROFILE = """\
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
"""
_AR_START, _AR_HEADER = 8, 60


def install(package: Path, root: Path, wanted: Place) -> None:
    def place(name: str) -> str | None:
        for pattern, folder in _PLACES.items():
            if found := re.match(pattern, name):
                return wanted(folder + name[found.end() :])
        return None

    with package.open("rb") as archive:  # an ar archive: each member follows a header with its name and size
        archive.seek(_AR_START)
        while not (header := archive.read(_AR_HEADER)).startswith(b"data.tar.xz"):
            if not header[48:58].strip().isdigit():
                raise InstallError(f"{package.name} is not a Debian package with a data.tar.xz.")
            archive.seek((int(header[48:58]) + 1) // 2 * 2, 1)
        with lzma.open(archive) as stream:
            untar(stream, root, place, last=_LAST_WANTED)
    if (root / "bin/nvcc").exists():
        (root / "bin/nvcc.profile").write_text(_PROFILE)
