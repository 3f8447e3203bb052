"""Brings a build context on the user's disk up to date. Only what we wrote and nobody changed is replaced."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gpumatrix.project.files import Entry, ProjectSnapshot
from gpumatrix.util.digests import file_digest
from gpumatrix.util.files import flock, unused_path, write_atomic
from gpumatrix.util.output_folders import OUTPUT_MARK, REPLACED, WRITTEN
from gpumatrix.util.paths import IMAGES
from gpumatrix.util.text import listed

_FOLDER = "folder"


def _state(source: bytes | Entry) -> str:
    """Return what tells one version of a path from another."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if source.is_file:
        return file_digest(Path(source.source)).hex() + " executable" * bool(source.mode & 0o100)
    return _FOLDER if source.is_folder else f"link to {source.link}"


def _state_at(folder: Path, name: str) -> str | None:
    """Return the state of a path, or None if it is missing or a link leads to it."""
    path = folder / name
    is_there = os.path.lexists(path) and path.parent.resolve() == path.parent
    return _state(Entry.of(name, path)) if is_there else None


def _without_a_list(folder: Path, project: ProjectSnapshot | None) -> dict[str, str]:
    """Return what is known to be ours in a folder that has no list, as release 0.1.0 left it.

    A file of the project is ours while it equals its source. Of the others only the names are known.
    """
    patches = {f"patches/{path.name}" for path in IMAGES.glob("patches/*/*.patch")}
    paths = (path for name in ("installer", "locks", "smoke") for path in (folder / name).rglob("*"))
    names = {"keras.json", *patches, *(str(path.relative_to(folder)) for path in paths)}
    copies = {f"project/{e.name}": e for e in ((*project.shared, *project.private) if project else ())}
    there = {name: _state(entry) for name, entry in copies.items() if os.path.lexists(folder / name)}
    return dict.fromkeys(names, "unknown") | there


def _put(source: bytes | Entry, path: Path) -> None:
    """Write a path that every user of an image can read, whatever this one's umask."""
    if isinstance(source, bytes):
        write_atomic(path, source)
    elif source.link:
        path.symlink_to(source.link)
        return
    elif source.is_folder:
        path.mkdir()
    else:
        shutil.copyfile(source.source, path)
    path.chmod(0o755 if isinstance(source, Entry) and (source.is_folder or source.mode & 0o100) else 0o644)


def _users_own(project: ProjectSnapshot | None) -> Collection[Path]:
    return set(project.project.data.values()) if project else ()


def update(folder: Path, files: Mapping[str, bytes], project: ProjectSnapshot | None) -> Iterator[str]:
    """Make `folder` hold these files and the project's shared ones. Yield what the user should be told.

    A file that only the user has changed stays. One that we must change or remove too is moved aside.
    """
    shown, folder = folder, folder.resolve()
    parents = {str(parent) for name in files for parent in Path(name).parents[:-1]}
    wanted: dict[str, bytes | Entry] = {name: Entry.of(name, folder) for name in sorted(parents)}
    wanted |= files
    if project:
        wanted["project"] = Entry.of("project", folder)
        wanted |= {f"project/{entry.name}": entry for entry in project.shared}
    aside, data = unused_path(folder / REPLACED), _users_own(project)
    kept: list[str] = []
    moved: list[str] = []

    def is_data(name: str) -> bool:
        return any((folder / name).is_relative_to(path) for path in data if path.is_relative_to(folder))

    def clear(name: str, present: str, ours: str | None) -> None:
        if present == ours != _FOLDER:
            (folder / name).unlink()
        else:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).rename(aside / name)
            moved.append(name)

    with flock(folder / OUTPUT_MARK):
        try:
            earlier = dict(json.loads((folder / WRITTEN).read_bytes()))
        except (OSError, ValueError, TypeError):
            earlier = _without_a_list(folder, project)
        for name in sorted(earlier.keys() - wanted.keys(), reverse=True):
            if ".." in name.split("/") or name.startswith("/") or is_data(name):
                continue
            if (present := _state_at(folder, name)) == _FOLDER:
                with suppress(OSError):  # it has the user's files
                    (folder / name).rmdir()
            elif present:
                clear(name, present, earlier[name])
        states = {name: _state(source) for name, source in wanted.items() if not is_data(name)}
        for name, state in states.items():
            present = _state_at(folder, name)
            if present and present != state and earlier.get(name) == state != _FOLDER:
                kept.append(name)
            elif present != state:
                if present:
                    clear(name, present, earlier.get(name))
                _put(wanted[name], folder / name)
        write_atomic(folder / WRITTEN, json.dumps(states, indent=0))
    if kept:
        yield f"Your changes in {shown} are kept, and were no part of any trial: {listed(kept)}."
    if moved:
        yield f"These were not as gpumatrix wrote them, and are now in {shown / aside.name}: {listed(moved)}."
