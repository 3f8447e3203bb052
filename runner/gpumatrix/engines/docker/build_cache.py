"""Finds gpumatrix's records in BuildKit's cache and removes them, leaving the user's own.

A record has no label: only a parent, and a description that has the command of a RUN. BuildKit refuses to
remove one that is in use or has children, so what the user has built on ours stays.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile

from gpumatrix.engines.docker.client import Api, Client
from gpumatrix.stacks.dockerfile import MARKS
from gpumatrix.stacks.environment import IMAGE_ROOT
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import flock

_LAST_STEP = f"COPY smoke {IMAGE_ROOT}/suite/smoke"
_STAGE_COPY = re.compile(r"\] COPY (locks/|patches )")
_SMALL_CONTEXT = 20_000_000  # bytes. Later builds overwrite such a copy


@dataclass(frozen=True)
class Record:
    """The files that one step of a build made."""

    id: str
    parent: str | None
    description: str
    size: int
    is_shared: bool  # with an image. The containerd store also says so of one that was never exported

    @property
    def is_run(self) -> bool:
        return self.description.startswith("mount / from exec")

    @property
    def is_pointer(self) -> bool:
        """Whether it only refers to a layer of an image. That keeps the layer on disk."""
        return self.description.startswith(("from local", "pulled from"))

    def installs(self, name: str | None = None) -> bool:
        """Whether it is the last step of a component's stage, or of any component's."""
        command = "|| python3 -m installer " + (f"{name}.json {IMAGE_ROOT}/" if name else "")
        return self.is_run and f"test -d {IMAGE_ROOT}/" in self.description and command in self.description


class BuildCache:
    """The records of an engine's BuildKit at one moment."""

    def __init__(self, client: Client) -> None:
        def listing(api: Api) -> list[dict[str, object]]:
            asked = {"type": "build-cache", "verbose": "1"}
            usage = api._result(api._get(api._url("/system/df"), params=asked), True)
            # The first is how API 1.52 and later list them, and only when asked to be verbose.
            return list((usage.get("BuildCacheUsage") or {}).get("Items") or usage.get("BuildCache") or [])

        self._client = client
        self.records: dict[str, Record] = {}
        if client.is_podman:
            return
        with flock(client.lock_file("df")):  # an engine before 23 takes one at a time
            entries = client.call("listing the build cache", listing, 600)
        for entry in entries:
            # Engines from 23 to 28 spell it with a space.
            parents = entry.get("Parents") or entry.get(" Parents") or [entry.get("Parent")]
            assert isinstance(parents, list)
            self.records[str(entry["ID"])] = Record(
                str(entry["ID"]),
                parents[0] or None,
                str(entry["Description"]),
                int(str(entry["Size"])),
                bool(entry["Shared"]),
            )

    def _below(self, record: Record) -> Iterator[Record]:
        """Yield the records under one, nearest first."""
        while record.parent in self.records:
            record = self.records[record.parent]
            yield record

    def _from(self, mark: str) -> Iterator[Record]:
        """Yield the steps that have the mark, and those that follow them in our Dockerfiles."""
        for record in self.records.values():
            below = takewhile(lambda step: _LAST_STEP not in step.description, self._below(record))
            if any(step.is_run and step.description.endswith(mark) for step in (record, *below)):
                yield record

    def stage(self, name: str | None = None) -> Iterator[Record]:
        """Yield the records of a component's stage, or of every component's."""
        on_installer = set(self._from(MARKS["installer"]))
        for record in self.records.values():
            if record.installs(name):
                yield record
                # A stage that started from a cell's image lies on that image's records, which stay.
                for step in takewhile(lambda step: not step.is_run, self._below(record)):
                    if step in on_installer or self._is_spare(step) or _STAGE_COPY.search(step.description):
                        yield step

    @staticmethod
    def _is_spare(record: Record) -> bool:
        return record.is_pointer or not record.is_shared

    def unused_layers(self) -> Iterator[Record]:
        """Yield the layers of cells' images that have been removed."""
        return (record for record in self._from(MARKS["stack"]) if not record.is_shared)

    def ours(self) -> set[Record]:
        """Return every record of our Dockerfiles, with those under them that no image holds."""
        found = {*self.stage(), *(record for mark in MARKS.values() for record in self._from(mark))}
        return found | {below for top in found for below in takewhile(self._is_spare, self._below(top))}

    def remove(self, records: Iterable[Record]) -> int:
        """Remove records, the highest first, and return the bytes that this frees."""

        def prune(api: Api) -> int:
            ordered = sorted(set(records), key=lambda record: -len(list(self._below(record))))
            answers = (api.prune_builds(filters={"id": record.id}, all=True) for record in ordered)
            return sum(answer["SpaceReclaimed"] for answer in answers)

        return self._client.call("pruning the build cache", prune, 600)


def discard(client: Client, select: Callable[[BuildCache], Iterable[Record]]) -> None:
    """Remove the records that `select` returns. If that fails they stay, until `clean`."""
    with suppress(HostError):
        cache = BuildCache(client)
        cache.remove(select(cache))


@contextmanager
def removing_context(client: Client, size: int) -> Iterator[None]:
    """Afterwards, remove BuildKit's copy of a context with `size` bytes of downloads.

    Only that size tells it apart, and that it was not there before.
    """

    def copies(cache: BuildCache) -> Iterator[Record]:
        for record in cache.records.values():
            if record.description == "local source for context" and 0 <= record.size - size < 2_000_000:
                yield record

    earlier = set(copies(BuildCache(client))) if size > _SMALL_CONTEXT else None
    try:
        yield
    finally:
        if earlier is not None:
            discard(client, lambda cache: set(copies(cache)) - earlier)
