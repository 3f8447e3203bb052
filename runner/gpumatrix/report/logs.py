"""Finds the full logs beside a results file, and copies them to another folder.

Every run calls a cell's log `logs/<cell>.log`, so a copy gets a stamped name, which holds a hash of its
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
_ENDING = 500  # how many characters at the end of a record's excerpt identify its log
_LOG = re.compile(r"logs/\w[\w.+-]{0,200}\.log", re.ASCII)
_STAMPED = re.compile(r".+\.[0-9a-f]{16}\.log")


def _stamped_name(result: Result) -> str | None:
    """Return the name for a copy of the record's log, or None if it has no valid `log_file`."""
    if not result.log_file or not _LOG.fullmatch(result.log_file):
        return None
    timestamp = result.date.timestamp() if result.date else None
    run = timestamp, result.digest, result.engine, result.image, result.device, result.driver, result.log
    stamp = hashlib.sha256(ascii(run).encode()).hexdigest()[:16]
    return f"{result.log_file.removesuffix('.log')}.{stamp}.log"


def _names_in(folder: Path) -> set[str]:
    """Return the names of the folder's logs.

    Only regular files count: a link in someone else's results must not publish a file of this host.
    """
    logs = folder / "logs"
    if logs.is_symlink() or not logs.is_dir():
        return set()
    return {f"logs/{path.name}" for path in logs.iterdir() if path.is_file() and not path.is_symlink()}


def _match_logs(
    results: Iterable[Result], folder: Path, *, unstamped: bool
) -> Iterator[tuple[Result, str, str]]:
    """Yield each result that has a log in `folder`, with the log's name there and its stamped name."""
    names = _names_in(folder)
    text_of = lru_cache(maxsize=1)(lambda name: _text(folder / name))  # a cell's results come together
    for result in results if names else ():
        if (stamped := _stamped_name(result)) is None:
            continue
        if stamped in names:
            yield result, stamped, stamped
        elif unstamped and result.log_file in names:
            # A later run of the cell reuses the name, though its record may not be the current one.
            ending = result.log[-_ENDING:].strip()
            if ending in text_of(result.log_file) or ending in strip_control(text_of(result.log_file)):
                yield result, result.log_file, stamped


def find_logs(merged: Results, folder: Path, *, unstamped: bool = True) -> dict[ResultKey, str]:
    """Return the name of each result's log in `folder`. Without `unstamped`, only stamped names count."""
    return {
        key_of(result): name for result, name, _ in _match_logs(merged.results, folder, unstamped=unstamped)
    }


def find_originals(file: Results, folder: Path) -> dict[str, Path]:
    """Return the paths of the logs that `folder` holds for a results file, by their stamped names."""
    return {stamped: folder / name for _, name, stamped in _match_logs(file.results, folder, unstamped=True)}


def copy_logs(merged: Results, available: Mapping[str, Path], out: Path) -> None:
    """Copy the logs of the current results to `out`, with credentials removed."""
    wanted = {_stamped_name(result) for result in merged.results} if available else set()
    for name, source in available.items():
        if name in wanted and not (out / name).exists():
            write_atomic(out / name, redact(strip_control(_text(source))))


def _text(path: Path) -> str:
    return _head_and_tail(path).decode(errors="replace")


def _head_and_tail(path: Path) -> bytes:
    """Return a file's content, or only its start and end if it is over MAX_BYTES."""
    with path.open("rb") as stream:
        if path.stat().st_size <= MAX_BYTES:
            return stream.read(MAX_BYTES)
        head = stream.read(MAX_BYTES // 2)
        stream.seek(-MAX_BYTES // 2, 2)
        tail = stream.read(MAX_BYTES // 2)
    # Whole lines, so that the cut cannot leave half a credential that redaction would miss.
    return head.rpartition(b"\n")[0] + b"\n[cut]\n" + tail.partition(b"\n")[2]


def prune(linked: Collection[str], out: Path) -> None:
    """Remove the copied logs that nothing links to any more."""
    for name in _names_in(out).difference(linked):
        if _STAMPED.fullmatch(name):
            (out / name).unlink(missing_ok=True)
