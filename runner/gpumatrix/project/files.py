"""Lists and hashes a project's files, and sorts them into what may be shared and what stays with the user."""

import hashlib
import os
import posixpath
import re
import stat
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpumatrix.project import Project, secrets
from gpumatrix.project.ignoring import IgnoreFiles, is_credential
from gpumatrix.util import redact
from gpumatrix.util.digests import digest, file_digest
from gpumatrix.util.errors import InputError
from gpumatrix.util.output_folders import is_output
from gpumatrix.util.paths import store_dir

PIP_FOLDER = ".gpumatrix-pip"  # what pip installs in a shell, by cell
HOME_FOLDER = ".gpumatrix-home"  # the home of a shell in a container
_OURS = ("gpumatrix-locks", ".gpumatrix-compiled", PIP_FOLDER, HOME_FOLDER)
_SKIPPED = {".git", ".hg", ".nox", ".tox", "__pycache__", *_OURS}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_FOR_THE_BUILD = re.compile(r"(^|/)(setup\.\w+|pyproject\.toml|[^/]*requirements[^/]*)$")
_LARGEST_SEARCHED = 1 << 20  # bytes. A larger file is not searched for secrets


class Entry(NamedTuple):
    """A file, a folder or a link, by the path at which the command sees it."""

    name: str  # from the project's folder. That of data can also start with ../ or /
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


def in_a_trial(target: str) -> str:
    """Return the path of some data from a trial's copy, which lies in the trial's home."""
    return re.sub(r"^~/", "../", target)


def _raise(error: OSError) -> None:
    raise error


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read the project: {error}.") from None


def _leads_out(entry: Entry, root: Path) -> bool:
    """Whether it is a link to something that a copy of `root` would lack."""
    if entry.link:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # it leads nowhere here either
            os.stat(entry.source)  # raises for a loop of links
            return os.path.isabs(entry.link) or not Path(entry.source).resolve().is_relative_to(root)
    return False


def _usable(root: Path, entries: Iterable[Entry], ignored: Container[str]) -> Iterator[Entry]:
    """Yield what a copy can have. A link that leads out is an InputError, except in an ignored folder."""
    for entry in entries:
        if not _leads_out(entry, root):
            if entry.link or entry.name not in ignored or os.access(entry.source, os.R_OK):
                yield entry
        elif posixpath.dirname(entry.name) not in ignored:
            raise InputError(
                f"The project's {entry.name} is a link that would lead out of its copy. Make it relative, "
                f"or list it under `data` as `{entry.name}: {Path(entry.source).resolve()}`. "
                "`revive` takes that as --data."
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
            makes_way = entry.link and not path.exists() and any(path in other.parents for other in mounted)
            if (entry.link or entry.is_file or entry.is_folder) and not makes_way:
                yield entry


def _data_entries(name: str, source: str, above: tuple[str, ...] = ()) -> Iterator[Entry]:
    """Yield what some data has. Its links are followed, so that no copy leads back to the user's files."""
    if os.path.islink(source):
        source = os.path.realpath(source)
    if source in above or not os.access(source, os.R_OK):
        return
    entry = Entry.of(name, source)
    if entry.is_file or entry.is_folder:
        yield entry
    if entry.is_folder and os.access(source, os.X_OK) and not _is_ours(Path(source), above):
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
    content = Path(entry.source).read_bytes() if entry.is_file and entry.size <= _LARGEST_SEARCHED else b""
    return "" if b"\0" in content else content.decode(errors="replace")


def _holds_a_secret(entry: Entry) -> bool:
    return redact.has_hidden(text := _text(entry)) or bool(secrets.credentials(text))


def _ignored_by_git(rules: IgnoreFiles, entries: Sequence[Entry]) -> set[str]:
    """Return the paths that git ignores, and those of credentials."""
    listed: set[str] = set()
    for entry in entries:
        if posixpath.dirname(entry.name) in listed or rules.by_git(entry.name, entry.is_folder):
            listed.add(entry.name)
    return (listed and listed - rules.tracked) | {
        entry.name for entry in entries if is_credential(entry.name)
    }


def _ignored_names(root: Path, entries: Sequence[Entry]) -> set[str]:
    """Return the paths that an ignore file lists, and those of credentials."""
    rules = IgnoreFiles(root)
    names = _ignored_by_git(rules, entries)
    names |= {entry.name for entry in entries if entry.name not in names and rules.by_docker(entry.name)}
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
        entries = list(_usable(project.folder, entries, ignored))
        redact.hide(secrets.values(project))
        for entry in entries:
            if is_credential(entry.name):
                redact.hide(value for _, value in secrets.found_in(_text(entry)))
        with_secrets = [
            entry.name for entry in entries if entry.name not in ignored and _holds_a_secret(entry)
        ]
        ignored.update(with_secrets)
        shared = [entry for entry in entries if entry.name not in ignored]
        private = [entry for entry in entries if entry.name in ignored]
        data = [
            entry
            for name, path in sorted(project.data.items())
            for entry in _data_entries(in_a_trial(name), str(path))
        ]
        # These may be too large to read. A folder's time also changes with what is no part of the project.
        states = [(e.name, e.source, e.size, e.is_folder or e.time) for e in (*private, *data)]
        return ProjectSnapshot(
            project, shared, private, data, with_secrets, digest(_contents(shared), states)
        )


def package_entries(folder: Path) -> list[Entry]:
    """Return what a package is built from: what a clone would have, less what could bring it a secret."""
    with _reading():
        entries = list(_own_entries(Project(folder, ())))
        ignored = _ignored_by_git(IgnoreFiles(folder), entries)
        kept = (entry for entry in _usable(folder, entries, ignored) if entry.name not in ignored)
        return [entry for entry in kept if _FOR_THE_BUILD.search(entry.name) or not _holds_a_secret(entry)]


def content_digest(path: Path) -> str:
    """Return a hash of a file or a folder, or nothing for a missing path. Stored locks are named by it."""
    with _reading():
        if path.is_dir():
            return digest(_contents(_own_entries(Project(path, ()))), {})
        return file_digest(path).hex() if path.is_file() else ""
