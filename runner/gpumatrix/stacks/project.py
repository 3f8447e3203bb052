"""Lists and hashes the files of the user's project, and copies them into a cell."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gpumatrix.planning.matrix import Project
from gpumatrix.stacks.output_folders import is_output
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import InputError
from gpumatrix.util.paths import store_dir

PIP_FOLDER = ".gpumatrix-pip"  # what pip installs in a shell, by cell
_IGNORED = {".git", ".hg", ".nox", ".tox", "__pycache__", "gpumatrix-locks", PIP_FOLDER}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_ORDERINGS = {"th": "channels_first", "tf": "channels_last"}


@dataclass(frozen=True)
class ProjectSnapshot:
    """The files of a project that a cell gets, their size, and a hash of them and of its data."""

    project: Project
    files: Sequence[str]  # relative to the project's folder, parents first
    digest: str
    size: int = 0

    def copy_to(self, target: Path) -> None:
        target.mkdir(parents=True)
        for name in self.files:
            source = self.project.folder / name
            if source.is_dir() and not source.is_symlink():
                (target / name).mkdir()
            else:
                shutil.copy(source, target / name, follow_symlinks=False)


def is_ignored(path: Path) -> bool:
    """Whether a path is left out of the project: version control, caches, environments and our output."""
    if path.is_dir() and not path.is_symlink():
        is_environment = any((path / mark).exists() for mark in _ENVIRONMENT_MARKS)
        if path.name in _IGNORED or path == store_dir() or is_environment:
            return True
    return is_output(path)


def _raise(error: OSError) -> None:
    raise error


def _paths(project: Project) -> Iterator[Path]:
    """Yield what a copy of the project has, parents first. Data is mounted instead."""
    mounted = {*project.data.values(), *(project.folder / target for target in project.data)}
    for parent, folders, names in os.walk(project.folder, onerror=_raise):
        kept = [
            name
            for name in (*sorted(folders), *sorted(names))
            if Path(parent, name) not in mounted and not is_ignored(Path(parent, name))
        ]
        folders[:] = sorted(set(folders).intersection(kept))
        yield from (Path(parent, name) for name in kept)


def _file_digest(path: Path) -> bytes:
    content = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            content.update(chunk)
    return content.digest()


def _link_target(path: Path, root: Path) -> bytes:
    """Return where a link points. Raise InputError if a copy of `root` could not follow it."""
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()  # raises for a loop of links
    if not path.resolve().is_relative_to(root) or path.readlink().is_absolute():
        name = path.relative_to(root)
        raise InputError(
            f"The project's {name} is a link that would lead out of its copy. "
            f"Make the link relative, or list it under `data` as `{name}: {path.resolve()}`."
        )
    return os.fsencode(path.readlink())


def _data_state(source: Path) -> list[tuple[str, int, int]]:
    """Return the name, size and time of each file of some data, which may be too large to read."""
    inside = (os.path.join(parent, name) for parent, _, names in os.walk(source) for name in names)
    states = ((path, os.lstat(path)) for path in (str(source), *inside))
    return sorted((path, state.st_size, state.st_mtime_ns) for path, state in states)


def snapshot(project: Project) -> ProjectSnapshot:
    """List and hash the project's files. Raise InputError if one cannot be read or copied."""
    files: list[str] = []
    size, contents = 0, hashlib.sha256()
    try:
        for path in _paths(project):
            if path.is_symlink():
                content = _link_target(path, project.folder)
            elif path.is_file():
                content = _file_digest(path)
                size += path.stat().st_size
            elif path.is_dir():
                content = b""
            else:
                continue
            files.append(str(path.relative_to(project.folder)))
            contents.update(repr((files[-1], content, path.lstat().st_mode & 0o100)).encode())
        data = {target: _data_state(source) for target, source in project.data.items()}
    except OSError as error:
        raise InputError(f"Cannot read the project: {error}.") from None
    return ProjectSnapshot(project, files, digest(contents.digest(), data), size)


def content_digest(path: Path) -> str:
    """Return a hash of a file, or of what a copy of a folder has. It is empty for a missing path."""
    if path.is_dir():
        return snapshot(Project(path, ())).digest
    return _file_digest(path).hex() if path.is_file() else ""


def keras_json(project: Project) -> str | None:
    """Return the text of keras.json for Keras 1 and 2, or None if the project has no setting for it."""
    if not project.keras:
        return None
    settings: dict[str, str | float] = {"backend": "theano", "floatx": "float32", **project.keras}
    settings["epsilon"] = float(settings.get("epsilon", 1e-7))
    for old, new in _ORDERINGS.items():
        if {old, new} & set(project.keras.values()):
            settings = {"image_dim_ordering": old, "image_data_format": new} | settings
    return json.dumps(settings, indent=2, sort_keys=True) + "\n"


@contextmanager
def data_linked(project: Project, folder: Path) -> Iterator[None]:
    """Link the project's data into `folder` for a while. A path that exists there is left as it is."""

    def remove_if_empty(path: Path) -> None:
        with suppress(OSError):
            path.rmdir()

    with ExitStack() as undo:
        for target, source in project.data.items():
            link = folder / target
            if not Path(target).is_absolute() and not os.path.lexists(link):
                for parent in reversed([parent for parent in link.parents if not parent.exists()]):
                    parent.mkdir()
                    undo.callback(remove_if_empty, parent)
                link.symlink_to(source)
                undo.callback(link.unlink, missing_ok=True)
        yield
