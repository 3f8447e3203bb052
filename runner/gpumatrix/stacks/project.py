"""Lists and hashes the files of the user's project, and copies them into a cell."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpumatrix.planning.matrix import Project
from gpumatrix.util.errors import InputError
from gpumatrix.util.paths import store_dir

_IGNORED = {".git", ".hg", ".nox", ".tox", "__pycache__", "gpumatrix-locks"}
OUTPUT_MARK = ".gpumatrix"  # a file in each folder that gpumatrix writes, so that no project includes it
_MARKS = (OUTPUT_MARK, "pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class ProjectSnapshot:
    """The files of a project that a cell gets, and a hash of them and of the project's command."""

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


def create_output_folder(folder: Path) -> None:
    """Create an output folder, and mark it as written by gpumatrix."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / OUTPUT_MARK).touch()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from None


def _is_ignored(path: Path) -> bool:
    """Whether a folder is left out of the project: version control, caches, environments and our output."""
    return path.name in _IGNORED or path == store_dir() or any((path / mark).exists() for mark in _MARKS)


def snapshot(project: Project) -> ProjectSnapshot:
    """List and hash the project's files. Raise InputError for a link that leads out of its folder."""
    files: list[str] = []
    digest = hashlib.sha256(repr((project.command, project.timeout)).encode())
    try:
        for parent, folders, names in os.walk(project.folder):
            folders[:] = sorted(name for name in folders if not _is_ignored(Path(parent, name)))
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
    return ProjectSnapshot(project, files, digest.hexdigest())
