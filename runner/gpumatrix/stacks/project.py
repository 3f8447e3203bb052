"""The files of the user's project, as each cell gets a copy of them."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpumatrix.planning.matrix import Project
from gpumatrix.util.errors import InputError
from gpumatrix.util.paths import store_dir

_LEFT_BEHIND = {".git", ".hg", ".nox", ".tox", "__pycache__", "gpumatrix-locks"}
OUTPUT_MARK = ".gpumatrix"  # a file in each folder that gpumatrix writes, so that no project takes it in
_MARKS = (OUTPUT_MARK, "pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class Snapshot:
    project: Project
    files: Sequence[str]  # relative to the project's folder, parents first
    digest: str

    def copy_to(self, target: Path) -> None:
        target.mkdir(parents=True)
        for name in self.files:
            source = self.project.folder / name
            if source.is_dir() and not source.is_symlink():
                (target / name).mkdir()
            else:
                shutil.copy(source, target / name, follow_symlinks=False)


def claim(folder: Path) -> None:
    """Make an output folder, and mark it as ours."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / OUTPUT_MARK).touch()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from None


def _is_left_behind(path: Path) -> bool:
    return path.name in _LEFT_BEHIND or path == store_dir() or any((path / mark).exists() for mark in _MARKS)


def snapshot(project: Project) -> Snapshot:
    files: list[str] = []
    digest = hashlib.sha256(repr((project.command, project.timeout)).encode())
    try:
        for parent, folders, names in os.walk(project.folder):
            folders[:] = sorted(name for name in folders if not _is_left_behind(Path(parent, name)))
            for path in (Path(parent, name) for name in folders + sorted(names)):
                name = str(path.relative_to(project.folder))
                if path.is_symlink():
                    if not path.resolve().is_relative_to(project.folder) or path.readlink().is_absolute():
                        raise InputError(
                            f"The project's {name} is a link that would lead out of its copy. "
                            "Put the files in the folder, or make the link relative."
                        )
                    content = os.fsencode(path.readlink())
                elif path.is_file():
                    with path.open("rb") as stream:
                        content = hashlib.file_digest(stream, "sha256").digest()
                elif path.is_dir():
                    content = b""
                else:
                    continue
                files.append(name)
                digest.update(repr((name, content, path.lstat().st_mode & 0o100)).encode())
    except (OSError, RuntimeError) as error:  # the latter for a loop of links
        raise InputError(f"Cannot read the project: {error}.") from None
    return Snapshot(project, files, digest.hexdigest())
