"""Finds the files that a project's command has written in its copy, and sets them aside for the host."""

import os
import shutil
import stat

MYPY = False
if MYPY:
    States = dict[str, tuple[float, int, int]]


def states(folder):
    # type: (str) -> States
    """Return the time, size and inode of each plain file, by its path."""
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    found = ((path, os.lstat(path)) for path in paths if not path.endswith(".pyc"))
    return {path: (s.st_mtime, s.st_size, s.st_ino) for path, s in found if stat.S_ISREG(s.st_mode)}


def set_aside(folder, before, target, limit):
    # type: (str, States, str, int) -> str
    """Move what has changed to `target`, newest first, up to `limit` bytes. Return a sentence on the rest."""
    changed = [(state, path) for path, state in states(folder).items() if before.get(path) != state]
    room, left = limit, 0
    for (_, size, _), path in sorted(changed, reverse=True):
        if size > room:
            left += 1
            continue
        room -= size
        moved = os.path.join(target, os.path.relpath(path, folder))
        if not os.path.isdir(os.path.dirname(moved)):
            os.makedirs(os.path.dirname(moved))
        shutil.move(path, moved)
    sentence = (
        " Of the %d files that it wrote, %d did not fit GPUMATRIX_OUTPUT_LIMIT (%.3g GB), and are not kept."
    )
    return sentence % (len(changed), left, limit / 1e9) if left else ""
