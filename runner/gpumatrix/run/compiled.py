"""Keeps the modules that a project's trial used on a card, so that its image can start with them."""

import os
import re
import shutil
from pathlib import Path

from gpumatrix.engines.base import MAX_COMPILED, cache_of
from gpumatrix.project import Project
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.util import redact
from gpumatrix.util.digests import digest
from gpumatrix.util.files import write_atomic
from gpumatrix.util.paths import store_dir

_NAME = re.compile(r"[0-9a-f]{32}/[0-9a-f]{32}(\.json)?")


def _folder(locked: LockedCell, project: Project) -> Path:
    stack = digest([component.key for component in locked.components])[:16]
    return store_dir() / "trial-modules" / f"{cache_of(project)}-{stack}"


def _files(folder: Path) -> dict[str, bytes]:
    """Return a cache's plain files by their paths. The project's code wrote them, and they may be shared."""
    files, room = {}, MAX_COMPILED
    for path in sorted(folder.glob("*/*")):
        name = path.relative_to(folder).as_posix()
        is_plain = path.resolve() == folder.parent.resolve() / folder.name / name and path.is_file()
        if is_plain and _NAME.fullmatch(name) and (room := room - path.stat().st_size) >= 0:
            content = path.read_bytes()
            if not any(os.fsencode(secret) in content for secret in redact.hidden()):
                files[name] = content
    return files


def keep(locked: LockedCell, project: Project, folder: Path) -> None:
    """Replace what is kept for this stack and project with the modules in `folder`."""
    shutil.rmtree(_folder(locked, project), ignore_errors=True)
    for name, content in _files(folder).items():
        write_atomic(_folder(locked, project) / name, content)


def kept(locked: LockedCell, project: Project) -> dict[str, bytes]:
    return _files(_folder(locked, project))
