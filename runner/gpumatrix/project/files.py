"""Lists and hashes a project's files, and sorts them into what may be shared and what stays with the user."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpumatrix.planning.matrix import Project
from gpumatrix.project import secrets
from gpumatrix.project.ignoring import IgnoreFiles, is_credential
from gpumatrix.util import redact
from gpumatrix.util.digests import digest, file_digest
from gpumatrix.util.errors import InputError
from gpumatrix.util.output_folders import is_output
from gpumatrix.util.paths import store_dir

PIP_FOLDER = ".gpumatrix-pip"  # what pip installs in a shell, by cell
HOME_FOLDER = ".gpumatrix-home"  # the home of a shell in a container
_SKIPPED = {".git", ".hg", ".nox", ".tox", "__pycache__", "gpumatrix-locks", PIP_FOLDER, HOME_FOLDER}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_LARGEST_SEARCHED = 1 << 20  # bytes. A larger file is not searched for secrets


class Entry(NamedTuple):
    """A file, a folder or a link, by the path at which the command sees it."""

    name: str  # from the project's folder, or absolute for data that is
    source: str
    mode: int
    size: int = 0
    time: int = 0  # of its last change, in nanoseconds
    link: str = ""

    @classmethod
    def of(cls, name: str, source: str | Path) -> "Entry":
        state = os.lstat(source)
        link = os.readlink(source) if stat.S_ISLNK(state.st_mode) else ""
        size = state.st_size if stat.S_ISREG(state.st_mode) else 0
        return cls(name, str(source), state.st_mode, size, state.st_mtime_ns, link)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


@dataclass(frozen=True)
class ProjectSnapshot:
    """What a project has at one moment. Each list has parents first."""

    project: Project
    shared: Sequence[Entry]  # what an image gets
    private: Sequence[Entry]  # the rest of its folder: what is ignored, or holds a secret
    data: Sequence[Entry]
    with_secrets: Sequence[str]  # the files that are private for their content alone
    digest: str


def is_skipped(path: Path) -> bool:
    """Whether a path is no part of the project: version control, caches, environments and our output."""
    if path.is_dir() and not path.is_symlink():
        is_environment = any((path / mark).exists() for mark in _ENVIRONMENT_MARKS)
        if path.name in _SKIPPED or path == store_dir() or is_environment:
            return True
    return is_output(path)


def _raise(error: OSError) -> None:
    raise error


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read the project: {error}.") from None


def _require_link_inside(path: Path, root: Path) -> None:
    """Raise InputError if a link leads to something that a copy of `root` would lack."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # it leads nowhere here either
        path.stat()  # raises for a loop of links
        if not path.resolve().is_relative_to(root) or path.readlink().is_absolute():
            name = path.relative_to(root)
            raise InputError(
                f"The project's {name} is a link that would lead out of its copy. Make the link relative, "
                f"or list it under `data` as `{name}: {path.resolve()}`. `revive` takes that as --data."
            )


def _own_entries(project: Project) -> Iterator[Entry]:
    """Yield what the project's folder has, parents first, less its data."""
    mounted = {*project.data.values(), *(project.folder / target for target in project.data)}
    for parent, folders, names in os.walk(project.folder, onerror=_raise):
        paths = (Path(parent, name) for name in (*sorted(folders), *sorted(names)))
        kept = [path for path in paths if path not in mounted and not is_skipped(path)]
        folders[:] = sorted(set(folders).intersection(path.name for path in kept))
        for path in kept:
            entry = Entry.of(str(path.relative_to(project.folder)), path)
            if entry.link:
                _require_link_inside(path, project.folder)
            if entry.link or entry.is_file or entry.is_folder:
                yield entry


def _data_entries(name: str, source: str, above: tuple[str, ...] = ()) -> Iterator[Entry]:
    """Yield what some data has. Its links are followed, so that no copy leads back to the user's files."""
    if os.path.islink(source):
        source = os.path.realpath(source)
    if source in above or not os.path.exists(source):
        return
    entry = Entry.of(name, source)
    if entry.is_file or entry.is_folder:
        yield entry
    if entry.is_folder and os.access(source, os.R_OK | os.X_OK) and not _is_ours(Path(source), above):
        for child in sorted(os.listdir(source)):
            yield from _data_entries(f"{name}/{child}", os.path.join(source, child), (*above, source))


def _is_ours(folder: Path, above: Sequence[str]) -> bool:
    """Whether a folder inside some data is one that a run writes to."""
    return bool(above) and (folder == store_dir() or is_output(folder))


def _contents(entries: Iterable[Entry]) -> bytes:
    contents = hashlib.sha256()
    for entry in entries:
        content = file_digest(Path(entry.source)) if entry.is_file else os.fsencode(entry.link)
        contents.update(repr((entry.name, content, entry.mode & 0o100)).encode())
    return contents.digest()


def _text(entry: Entry) -> str:
    is_searched = entry.is_file and entry.size <= _LARGEST_SEARCHED
    return Path(entry.source).read_text("utf-8", "replace") if is_searched else ""


def _ignored_names(root: Path, entries: Sequence[Entry]) -> set[str]:
    """Return the paths that an ignore file lists, and those of credentials."""
    rules, whole = IgnoreFiles(root), set()
    for entry in entries:
        name = entry.name
        if posixpath.dirname(name) in whole or is_credential(name) or rules.by_git(name, entry.is_folder):
            whole.add(name)
    names = whole | {
        entry.name for entry in entries if entry.name not in whole and rules.by_docker(entry.name)
    }
    for entry in reversed(entries):  # a file that is taken back needs its folders
        if entry.name not in names:
            names.discard(posixpath.dirname(entry.name))
    return names


def snapshot(project: Project) -> ProjectSnapshot:
    """List and hash the project's files. Raise InputError if one cannot be read or copied.

    From here on, the project's secrets are hidden in every log, record and message.
    """
    with _reading():
        entries = list(_own_entries(project))
        ignored = _ignored_names(project.folder, entries)
        redact.hide(secrets.values(project))
        for entry in entries:
            if is_credential(entry.name):
                redact.hide(value for _, value in secrets.found_in(_text(entry)))
        texts = ((entry.name, _text(entry)) for entry in entries if entry.name not in ignored)
        with_secrets = [
            name for name, text in texts if redact.has_hidden(text) or secrets.CREDENTIAL.search(text)
        ]
        ignored.update(with_secrets)
        shared = [entry for entry in entries if entry.name not in ignored]
        private = [entry for entry in entries if entry.name in ignored]
        data = [
            entry for name, path in sorted(project.data.items()) for entry in _data_entries(name, str(path))
        ]
        # These may be too large to read. A folder's time also changes with what is no part of the project.
        states = [(e.name, e.source, e.size, e.is_folder or e.time) for e in (*private, *data)]
        return ProjectSnapshot(
            project, shared, private, data, with_secrets, digest(_contents(shared), states)
        )


def package_entries(folder: Path) -> list[Entry]:
    """Return what a package is built from: all of its folder but the files of credentials."""
    with _reading():
        return [entry for entry in _own_entries(Project(folder, ())) if not is_credential(entry.name)]


def content_digest(path: Path) -> str:
    """Return a hash of a file or a folder, or nothing for a missing path. Stored locks are named by it."""
    with _reading():
        if path.is_dir():
            return digest(_contents(_own_entries(Project(path, ()))), {})
        return file_digest(path).hex() if path.is_file() else ""
