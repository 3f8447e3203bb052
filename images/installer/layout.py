"""What each kind of component keeps of its packages, and the links that give it its final shape."""

import os
import re
import shutil
from pathlib import Path

from . import PREFIX, driver_link
from .unpack import Place

_DOCS = r"share/(doc|man|info|locale|gdb)/|man/|etc/conda/|(.*/)?(pkgconfig|cmake)/|bin/\..*-link\.sh"
_DROPPED = {
    "toolchain": r".*/(lto1|cc1obj|cc1objplus|lib([almt]|ub|hwa)san\..*)$|share/|lib/gcc/.*/plugin/"
    r"|bin/.*-(lto-dump|ld\.gold|dwp)$"
    r"|.*/sysroot/(usr/)?(share|sbin|bin|libexec|lib64/(gconv|locale)|lib/locale)/",
    "python": r"lib/.*libpython.*\.a$|lib/lib[^/]*\.a$|lib/python[\d.]+/(test|idlelib|ensurepip)/"
    r"|.*/site-packages/(numpy|scipy)/.*\btests/|share/terminfo/(?!./(xterm|screen|tmux|linux|vt100|dumb))"
    r"|lib/tcl[\d.]+/(tzdata|msgs)/|lib/tk[\d.]+/demos/",
    # Theano uses four of the toolkit's libraries. nvcc links two archives unasked. The driver is the host's.
    "cuda": r".*\bstubs/|(.*/)?lib(64)?/lib(?!(cudart|cublas|cublasLt|curand|nvrtc|nvrtc-builtins)\.so"
    r"|cudart_static\.a|cudadevrt\.a)(?<!nvvm/lib64/lib)[^/]*$",
    "cudnn": r".*\.a$",
    "libraries": r".*\bstubs/|(?!(targets/[^/]+/)?(licenses/|include/|lib(64)?/"
    r"lib(cufft|cusolver(?!Mg)|cusparse|npp|nvjpeg|nvJitLink|nvToolsExt|nvgraph)\w*\.so))",
    "tools": r"(?!bin/cuobjdump$|lib/lib(gcc_s|stdc\+\+)\.so\.)",
}
_COMPILERS = ("gcc", "g++", "cc", "c++", "cpp", "as", "ld", "ar", "nm", "objdump", "readelf", "strip")

_RELOCATE = f"""
# gpumatrix: this Python runs from any folder.
# Its extensions are linked against the stack's compiler's own C library, and hold no path of this host's.
import re as _re, sys as _sys
for _key, _value in list(build_time_vars.items()):
    if isinstance(_value, str):
        _value = _re.sub(" (-Wl,--sysroot=/(?![^ ])|(-B |-Wl,-rpath[=,]){PREFIX}/python[^ ]*)", "", _value)
        build_time_vars[_key] = _value.replace("{PREFIX}/python", _sys.prefix)
"""


def wanted(kind: str) -> Place:
    dropped = re.compile(f"{_DOCS}|{_DROPPED[kind]}")
    return lambda name: None if dropped.match(name) else name


def _link(path: Path, target: str) -> None:
    if not os.path.lexists(path) and (path.parent / target).exists():
        path.symlink_to(target)


def _unversioned_names(folder: Path) -> None:
    """libgpuarray and Theano open libraries by names such as libnvrtc.so."""
    for library in sorted(folder.glob("lib*.so.*")):
        _link(folder / (library.name.split(".so.")[0] + ".so"), library.name)


def _finish_cuda(root: Path) -> None:
    _link(root / "include", "targets/x86_64-linux/include")
    _link(root / "lib64", "targets/x86_64-linux/lib")
    _link(root / "lib64", "lib")
    _unversioned_names(root / "lib64")


def _finish_python(root: Path) -> None:
    [stdlib] = [folder for folder in root.glob("lib/python[23].*") if not folder.is_symlink()]
    for data in stdlib.glob("_sysconfigdata*.py"):
        with data.open("a") as stream:
            stream.write(_RELOCATE)
    # Not PYTHONPATH, which the instructions of old projects overwrite.
    (stdlib / "site-packages/gpumatrix.pth").write_text(
        "../../../../theano\n../../../../suite\nimport gpumatrix_startup\n"
    )
    for name in ("gpumatrix_startup.py", "gpumatrix_weights.py"):
        shutil.copy(Path(__file__).with_name(name), stdlib / "site-packages")
    package = Path(__file__).with_name("gpumatrix_compiler")
    shutil.copytree(package, stdlib / "site-packages" / package.name, ignore=shutil.ignore_patterns("__py*"))
    for name in ("pip", f"pip{stdlib.name[6]}", f"pip{stdlib.name[6:]}"):  # else a shell finds the host's
        (root / "bin" / name).write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n')
        (root / "bin" / name).chmod(0o755)
    if (root / "lib/libgpuarray.so").exists():  # which looks in its own folder first
        (root / "lib/libcuda.so").write_bytes(driver_link.library(driver_link.NEEDED))


def finish(kind: str, root: Path) -> None:
    if kind == "toolchain":
        for name in _COMPILERS:
            for prefixed in root.glob(f"bin/x86_64-conda*-linux-gnu-{name}"):
                _link(root / "bin" / name, prefixed.name)
    elif kind == "cuda":
        _finish_cuda(root)
        (root / "lib64/stubs").mkdir()
        (root / "lib64/stubs/libcuda.so").write_bytes(driver_link.library(driver_link.SONAME))
    elif kind == "libraries":
        _finish_cuda(root)
    elif kind == "cudnn":
        _unversioned_names(root / "lib")
    elif kind == "python":
        _finish_python(root)
    for folder, _, names in os.walk(root):  # links to what was left out
        for name in names:
            if not os.path.exists(path := os.path.join(folder, name)):
                os.unlink(path)
