"""Shows a project's data in its own folder, as links, for as long as any shell is open there."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gpumatrix.project import Project
from gpumatrix.util.digests import digest
from gpumatrix.util.files import flock, write_atomic
from gpumatrix.util.paths import store_dir


def _made(record: Path) -> dict[str, str]:
    """Return the paths that shells have made, each with its link's target, or nothing for a folder."""
    return dict(json.loads(record.read_bytes())) if record.exists() else {}


def _link(project: Project, record: Path) -> None:
    made = _made(record)
    for target, source in project.data.items():
        link = project.folder / target
        if not Path(target).is_absolute() and not os.path.lexists(link):
            made |= {str(parent): "" for parent in link.parents if not parent.exists()}
            made[str(link)] = str(source)
            write_atomic(record, json.dumps(made))
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)


def _unlink(record: Path) -> None:
    """Remove what shells have made, where it is still as they made it."""
    for path, source in sorted(_made(record).items(), reverse=True):
        with suppress(OSError):  # a file has taken the link's place, or the folder has one
            if not source:
                os.rmdir(path)
            elif os.readlink(path) == source:
                os.unlink(path)
    record.unlink(missing_ok=True)


@contextmanager
def data_linked(project: Project) -> Iterator[None]:
    """Link the project's data into its folder. A path that exists there is left as it is."""
    record = store_dir() / "links" / f"{digest(str(project.folder))[:32]}.json"
    turn, use = record.with_suffix(".lock"), record.with_suffix(".use")

    def unlink_if_unused() -> None:
        with suppress(BlockingIOError), flock(use, wait=False):
            _unlink(record)

    with ExitStack() as in_use:
        try:
            with flock(turn):
                unlink_if_unused()  # those of a shell that was killed
                in_use.enter_context(flock(use, shared=True))
                _link(project, record)
            yield
        finally:
            with flock(turn):
                in_use.close()
                unlink_if_unused()
