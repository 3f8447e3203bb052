"""Finds the full logs that lie beside a results file, and carries them to another folder.

Every run calls a cell's log `logs/<cell>.log`, so a carried log gets a name that holds a stamp of its
record. Records stay as their runs wrote them.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from gpumatrix.results.identity import ResultKey, key_of
from gpumatrix.results.records import Result, Results
from gpumatrix.util.files import write_atomic
from gpumatrix.util.redact import redact
from gpumatrix.util.text import strip_control

MAX_BYTES = 8 << 20
_ENDING = 500  # how much of a record's excerpt identifies its log
_LOG = re.compile(r"logs/\w[\w.+-]{0,200}\.log", re.ASCII)
_CARRIED = re.compile(r".+\.[0-9a-f]{16}\.log")


def _carried_name(result: Result) -> str | None:
    if not result.log_file or not _LOG.fullmatch(result.log_file):
        return None
    moment = result.date.timestamp() if result.date else None
    run = moment, result.digest, result.engine, result.image, result.device, result.driver, result.log
    stamp = hashlib.sha256(ascii(run).encode()).hexdigest()[:16]
    return f"{result.log_file.removesuffix('.log')}.{stamp}.log"


def _names_in(folder: Path) -> set[str]:
    """Plain files only: a link in someone else's results must not publish a file of this host."""
    logs = folder / "logs"
    if logs.is_symlink() or not logs.is_dir():
        return set()
    return {f"logs/{path.name}" for path in logs.iterdir() if path.is_file() and not path.is_symlink()}


def _found(results: Iterable[Result], folder: Path, *, own_names: bool) -> Iterator[tuple[Result, str, str]]:
    """Each result that has a log in `folder`, with the log's name there and its name when carried."""
    names = _names_in(folder)
    text_of = lru_cache(maxsize=1)(lambda name: _text(folder / name))  # a cell's results come together
    for result in results if names else ():
        if (carried := _carried_name(result)) is None:
            continue
        if carried in names:
            yield result, carried, carried
        elif own_names and result.log_file in names:
            # A later run of the cell reuses the name, though its record may not be the one that stands.
            ending = result.log[-_ENDING:].strip()
            if ending in text_of(result.log_file) or ending in strip_control(text_of(result.log_file)):
                yield result, result.log_file, carried


def present(merged: Results, folder: Path, *, own_names: bool = True) -> dict[ResultKey, str]:
    """The log of each result in `folder`. Without `own_names`, only carried logs count."""
    return {key_of(result): name for result, name, _ in _found(merged.results, folder, own_names=own_names)}


def sources(file: Results, folder: Path) -> dict[str, Path]:
    """The logs that `folder` holds for a results file, by the names that they get when carried."""
    return {carried: folder / name for _, name, carried in _found(file.results, folder, own_names=True)}


def carry(merged: Results, available: Mapping[str, Path], out: Path) -> None:
    """Copies the logs of the results that stand, with credentials removed."""
    wanted = {_carried_name(result) for result in merged.results} if available else set()
    for name, source in available.items():
        if name in wanted and not (out / name).exists():
            write_atomic(out / name, redact(strip_control(_text(source))))


def _text(path: Path) -> str:
    return _head_and_tail(path).decode(errors="replace")


def _head_and_tail(path: Path) -> bytes:
    with path.open("rb") as stream:
        if path.stat().st_size <= MAX_BYTES:
            return stream.read(MAX_BYTES)
        head = stream.read(MAX_BYTES // 2)
        stream.seek(-MAX_BYTES // 2, 2)
        tail = stream.read(MAX_BYTES // 2)
    # Whole lines, so that the cut cannot leave half a credential that redaction would miss.
    return head.rpartition(b"\n")[0] + b"\n[cut]\n" + tail.partition(b"\n")[2]


def prune(linked: Collection[str], out: Path) -> None:
    """Removes the carried logs that nothing links to any more."""
    for name in _names_in(out).difference(linked):
        if _CARRIED.fullmatch(name):
            (out / name).unlink(missing_ok=True)
