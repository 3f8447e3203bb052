"""Finds the full logs that lie beside a results file, and carries them to another folder.

Every run calls a cell's log `logs/<cell>.log`, so a carried log gets a name that holds a stamp of its
record. Records stay as their runs wrote them.
"""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from gpumatrix.files import write_atomic
from gpumatrix.records import Result, Results
from gpumatrix.redact import redact
from gpumatrix.report.identity import Slot, slot_of
from gpumatrix.report.text import plain

MAX_BYTES = 8 << 20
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


def present(merged: Results, folder: Path, *, own_run: bool = True) -> dict[Slot, str]:
    """The log of each result that has one in `folder`. A run's own names count only with `own_run`."""
    names = _names_in(folder)
    found = {}
    for result in merged.results if names else ():
        if (carried := _carried_name(result)) is None:
            continue
        if carried in names:
            found[slot_of(result)] = carried
        elif own_run and result.log_file in names:
            found[slot_of(result)] = result.log_file
    return found


def sources(file: Results, folder: Path) -> dict[str, Path]:
    """The logs that `folder` holds for a results file, by the names that they get when carried."""
    names = _names_in(folder)
    found = {}
    for result in file.results if names else ():
        if carried := _carried_name(result):
            for name in (result.log_file, carried):
                if name in names:
                    found[carried] = folder / name
    return found


def carry(merged: Results, available: Mapping[str, Path], out: Path) -> None:
    """Copies the logs of the results that stand, with credentials removed."""
    wanted = {_carried_name(result) for result in merged.results} if available else set()
    for name, source in available.items():
        if name in wanted and not (out / name).exists():
            write_atomic(out / name, redact(plain(_head_and_tail(source).decode(errors="replace"))))


def _head_and_tail(path: Path) -> bytes:
    with path.open("rb") as stream:
        if path.stat().st_size <= MAX_BYTES:
            return stream.read(MAX_BYTES)
        head = stream.read(MAX_BYTES // 2)
        stream.seek(-MAX_BYTES // 2, 2)
        tail = stream.read(MAX_BYTES // 2)
    # Whole lines, so that the cut cannot leave half a credential that redaction would miss.
    return head.rpartition(b"\n")[0] + b"\n[cut]\n" + tail.partition(b"\n")[2]


def prune(linked: Mapping[Slot, str], out: Path) -> None:
    """Removes the carried logs that nothing links to any more."""
    for name in _names_in(out).difference(linked.values()):
        if _CARRIED.fullmatch(name):
            (out / name).unlink(missing_ok=True)
