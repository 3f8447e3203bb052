"""Takes the toolkit out of one of NVIDIA's runfiles, without running its installer or touching its driver.

A runfile is a makeself archive. Up to CUDA 10.0 it holds the toolkit as a second one, in run_files/.
From 10.1 it holds folders under builds/, each a part of the toolkit's tree.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import InstallError
from .unpack import Place

_FOLDERS = {
    "bin": "bin",
    "nvvm": "nvvm",
    "include": "include",
    "lib64": "lib64",
    "targets/x86_64-linux/include": "include",
    "targets/x86_64-linux/lib": "lib64",
}


def _extract(runfile: Path, folder: Path) -> None:
    folder.mkdir()
    done = subprocess.run(
        ["sh", str(runfile), "--noexec", "--keep", "--nox11"],
        cwd=folder,
        # With a display and no terminal, a runfile would start itself again in an xterm.
        env={name: value for name, value in os.environ.items() if name != "DISPLAY"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        said = (done.stderr or done.stdout).strip().rpartition("\n")[2]
        raise InstallError(f"{runfile.name} did not unpack: {said}")


def _move(source: Path, root: Path, under: str, place: Place) -> None:
    for path in list(source.rglob("*")):
        if (path.is_symlink() or path.is_file()) and (name := place(f"{under}/{path.relative_to(source)}")):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            if not (root / name).is_dir():
                os.replace(path, root / name)


def install(runfile: Path, root: Path, place: Place) -> None:
    scratch = Path(tempfile.mkdtemp(dir=runfile.parent))
    _extract(runfile, scratch / "outer")
    parts = sorted(scratch.glob("outer/*/builds/*"))
    for inner in list(scratch.glob("outer/*/run_files/cuda-linux*.run"))[:1]:
        _extract(inner, scratch / "inner")
        parts = sorted(scratch.glob("inner/*"))
    for part in parts:
        for folder, under in _FOLDERS.items():
            if (part / folder).is_dir() and not (part / folder).is_symlink():
                _move(part / folder, root, under, place)
    for licence in list(scratch.rglob("EULA.txt"))[:1]:
        shutil.copy(licence, root)
    shutil.rmtree(scratch)
    if place("bin/nvcc") and not (root / "bin/nvcc").exists():
        raise InstallError(f"{runfile.name} unpacked, but no nvcc was where a CUDA runfile has it.")
