"""The copy of a project that a trial runs in. It is laid out alike for every engine.

Data is copied too, so that the command can write in it as it likes. What does not fit appears as a link to a
file that the engine keeps read-only, in a folder that is still the trial's own.
"""

import os
import posixpath
import shutil
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gpumatrix.project.files import Entry, ProjectSnapshot, in_a_trial
from gpumatrix.util.errors import HostError
from gpumatrix.util.sizes import format_size

# What an entry counts for against the limit, in bytes. Many small files take longer than one large one.
_A_COPY, _A_LINK = 100_000, 20_000


@dataclass(frozen=True)
class Layout:
    """What a trial's copy has, parents first, and the paths of this host that its links lead into."""

    entries: Sequence[Entry]
    linked: Sequence[str]


def _with_parents(snapshot: ProjectSnapshot) -> list[Entry]:
    """Return all entries, with a folder for each that a path of `data` needs and the project lacks."""
    entries = {entry.name: entry for entry in (*snapshot.shared, *snapshot.private)}
    for target in map(PurePosixPath, map(in_a_trial, snapshot.project.data)):
        for name in () if target.is_absolute() else map(str, target.parents[:-1]):
            if name not in entries and name != "..":
                entries[name] = Entry.of(name, snapshot.project.folder)
    entries |= {entry.name: entry for entry in snapshot.data}
    # Links before what lies deeper, so that a path through one is there in time.
    return sorted(entries.values(), key=lambda entry: entry.name.count("/"))


def size(snapshot: ProjectSnapshot, limit: int) -> int:
    """Return the most bytes that a copy takes."""
    own, others = (
        sum(e.size for e in part) for part in (snapshot.shared, (*snapshot.private, *snapshot.data))
    )
    return own + min(others, limit)


def _crowded_folders(snapshot: ProjectSnapshot, limit: int) -> list[Entry]:
    """Return the innermost folders to link whole, fullest first, so that the other entries fit the limit."""
    entries = (*snapshot.private, *snapshot.data)
    counts = Counter(posixpath.dirname(entry.name) for entry in entries)
    outer = {
        *map(in_a_trial, snapshot.project.data),
        *(posixpath.dirname(e.name) for e in entries if e.is_folder),
    }
    inner = (entry for entry in entries if entry.is_folder and "/" in entry.name and entry.name not in outer)
    excess, folders = len(entries) - max(limit // _A_LINK, 1000), []
    for folder in sorted(inner, key=lambda entry: -counts[entry.name]):
        if excess > 0:
            folders.append(folder)
            excess -= counts[folder.name]
    return folders


def lay_out(
    snapshot: ProjectSnapshot, limit: int, why_not_link: Callable[[str], str], prefix: str = ""
) -> Layout:
    """Plan a copy with up to `limit` bytes of data and ignored files.

    The newest are copied first, since they are what a program rewrites. A link leads to `prefix` and the
    file's path. Raise HostError if one is needed and `why_not_link` has a reason for its file.
    """

    def link(entry: Entry) -> Entry:
        return entry._replace(mode=stat.S_IFLNK | 0o777, size=0, link=prefix + entry.source)

    whole = {e.name: link(e) for e in _crowded_folders(snapshot, limit) if not why_not_link(e.source)}
    files = [
        e for e in (*snapshot.private, *snapshot.data) if e.is_file and posixpath.dirname(e.name) not in whole
    ]
    room, copies, links = limit, max(limit // _A_COPY, 1000), dict(whole)
    for entry in sorted(files, key=lambda entry: (not why_not_link(entry.source), -entry.time)):
        if entry.size <= room and (copies > 0 or why_not_link(entry.source)):
            room, copies = room - entry.size, copies - 1
        elif reason := why_not_link(entry.source):
            raise HostError(
                f"The project's data and ignored files take {format_size(sum(file.size for file in files))}, "
                f"and a trial copies up to {format_size(limit)}. {reason}, or raise GPUMATRIX_COPY_LIMIT."
            )
        else:
            links[entry.name] = link(entry)
    known = [str(path) for path in (snapshot.project.folder, *snapshot.project.data.values())]
    roots = {
        next((root for root in known if f"{e.source}/".startswith(f"{root}/")), os.path.dirname(e.source))
        for e in links.values()
    }
    entries = (entry for entry in _with_parents(snapshot) if posixpath.dirname(entry.name) not in whole)
    return Layout([links.get(entry.name, entry) for entry in entries], sorted(roots))


def copy_of_absolute(target: str, folder: Path) -> Path:
    """Return where `copy` puts data whose path is absolute."""
    return folder.parent / "outside" / target.lstrip("/")


def copy(entries: Iterable[Entry], folder: Path) -> None:
    """Create `folder` with these entries."""
    folder.mkdir()
    for entry in entries:
        path = folder / entry.name
        if os.path.isabs(entry.name):
            (path := copy_of_absolute(entry.name, folder)).parent.mkdir(parents=True, exist_ok=True)
        if entry.link:
            path.symlink_to(entry.link)
        elif entry.is_folder:
            path.mkdir(exist_ok=True)
        else:
            shutil.copy2(entry.source, path)
            path.chmod(stat.S_IMODE(entry.mode) | 0o200)
