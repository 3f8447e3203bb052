"""Finds the files that a project's command has written in its copy, and sets them aside for the host."""

import os
import re
import shutil
import stat

MYPY = False
if MYPY:
    from typing import Iterator, Sequence  # noqa: F401

    States = dict[str, tuple[float, int, int]]


def _paths(folder, ours):
    # type: (str, Sequence[str]) -> Iterator[str]
    """Yield the files of the copy and of the home around it, less ours and the home's hidden ones."""
    home = os.path.dirname(folder)
    for parent, folders, names in os.walk(home):
        hidden = [name for name in folders + names if parent == home and name.startswith(".")]
        folders[:] = [
            name for name in folders if name not in hidden and os.path.join(parent, name) not in ours
        ]
        for name in names:
            if name not in hidden and not name.endswith(".pyc"):
                yield os.path.join(parent, name)


def states(folder, ours):
    # type: (str, Sequence[str]) -> States
    """Return the time, size and inode of each plain file, by its path."""
    found = ((path, os.lstat(path)) for path in _paths(folder, ours))
    return {path: (s.st_mtime, s.st_size, s.st_ino) for path, s in found if stat.S_ISREG(s.st_mode)}


def set_aside(folder, before, after, target, limit):
    # type: (str, States, States, str, int) -> str
    """Move what has changed to `target`, newest first, up to `limit` bytes. Return a sentence on the rest."""
    changed = [(state, path) for path, state in after.items() if before.get(path) != state]
    room, left = limit, 0
    for (_, size, _), path in sorted(changed, reverse=True):
        if size > room:
            left += 1
            continue
        room -= size
        name = re.sub(r"^\.\.(/outside)?(?=/)", "outside", os.path.relpath(path, folder))
        moved = os.path.join(target, name)
        if not os.path.isdir(os.path.dirname(moved)):
            os.makedirs(os.path.dirname(moved))
        shutil.move(path, moved)
    sentence = (
        " Of the %d files that it wrote, %d did not fit GPUMATRIX_OUTPUT_LIMIT (%.3g GB), and are not kept."
    )
    return sentence % (len(changed), left, limit / 1e9) if left else ""
