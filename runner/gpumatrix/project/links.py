"""Shows a project's data where its command looks, as links, for as long as any shell is open there."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gpumatrix.project import Project
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import flock, write_atomic
from gpumatrix.util.paths import store_dir


def _made(record: Path) -> dict[str, str]:
    """Return the paths that shells have made, each with its link's target, or nothing for a folder."""
    return dict(json.loads(record.read_bytes())) if record.exists() else {}


def places_on_host(project: Project) -> dict[Path, Path]:
    """Return each path at which a command on this host looks for data, with that data.

    Raise HostError if one outside the project has something else, or cannot be made.
    """
    places = {}
    for target, source in project.data.items():
        path = os.path.expanduser(target) if target.startswith("~/") else project.folder / target
        places[link := Path(os.path.normpath(path))] = source
        if link.resolve() != source and target.startswith(("/", "~/", "../")):
            if os.path.lexists(link):
                raise HostError(f"{link} is there already, and is not {source}. Use --engine docker.")
            if not os.access(next(filter(Path.exists, link.parents)), os.W_OK):
                commands = shlex.join(["sudo", "mkdir", "-p", str(link.parent)])
                commands += " && " + shlex.join(["sudo", "ln", "-s", str(source), str(link)])
                raise HostError(f"You may not create {link}. Use --engine docker, or run: {commands}")
    return places


def _link(places: Mapping[Path, Path], record: Path) -> None:
    made = _made(record)
    for link, source in places.items():
        if not os.path.lexists(link):
            made |= {str(parent): "" for parent in link.parents if not parent.exists()}
            made[str(link)] = str(source)
            write_atomic(record, json.dumps(made))
            list(link_for_good({link: source}))


def link_for_good(places: Mapping[Path, Path]) -> Iterator[Path]:
    """Make the links that are missing, and yield each. They stay."""
    for link, source in places.items():
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            try:
                link.symlink_to(source)
            except OSError as error:
                raise HostError(
                    f"{link} cannot be a link to the data ({error.strerror}). On a drive that has no links, "
                    "copy the data there, and take it out of `data`."
                ) from None
            yield link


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
def data_linked(folder: Path, places: Mapping[Path, Path]) -> Iterator[None]:
    """Make links to the data of the project in this folder. A path that exists is left as it is."""
    record = store_dir() / "links" / f"{digest(str(folder))[:32]}.json"
    turn, use = record.with_suffix(".lock"), record.with_suffix(".use")

    def unlink_if_unused() -> None:
        with suppress(BlockingIOError), flock(use, wait=False):
            _unlink(record)

    with ExitStack() as in_use:
        try:
            with flock(turn):
                unlink_if_unused()  # those of a shell that was killed
                in_use.enter_context(flock(use, shared=True))
                _link(places, record)
            yield
        finally:
            with flock(turn):
                in_use.close()
                unlink_if_unused()
