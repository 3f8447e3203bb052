"""Writes every output of a run or a report into one folder."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic_core import to_json

from gpumatrix.report import (
    error_pages,
    folders,
    freshness,
    junit,
    kit,
    logs,
    markdown,
    news,
    site,
    spreadsheet,
    svg,
)
from gpumatrix.report.table import Table
from gpumatrix.results.baseline import Comparison
from gpumatrix.results.identity import ResultKey
from gpumatrix.results.merging import merge
from gpumatrix.results.records import Results
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import flock, write_atomic
from gpumatrix.util.output_folders import ERRORS, KIT, PAGES

_FLOCK_FILE = ".gpumatrix.lock"


def publish(results: Results, out: Path, earlier: Sequence[Results] = (), for_visitors: bool = True) -> None:
    """Publish these results, merged with `earlier`, in place of the folder's table."""
    files = [*earlier, results]
    merged, missed = merge(files), news.missed(files)
    with flock(out / _FLOCK_FILE):
        linked = logs.find_logs(merged, out)
        stamp = freshness.Stamp(out, f"{freshness.inputs(merged, linked, missed)} {for_visitors}")
        if stamp.holds():
            _write_files({"results.json": as_json(merged)}, out)
        else:
            _write(replace(Table.of(merged, linked, missed=missed), for_visitors=for_visitors), out, None)
            stamp.write()


def save(results: Results, out: Path, earlier: Sequence[Results] = ()) -> None:
    """Write only results.json, from which the rest can be made again."""
    with flock(out / _FLOCK_FILE):
        write_atomic(out / "results.json", as_json(merge([*earlier, results])))


def publish_report(
    merged: Results,
    out: Path,
    original_logs: Mapping[str, Path],
    comparison: Comparison | None,
    missed: Mapping[ResultKey, datetime],
) -> Table:
    """Publish exactly these merged results, with copies of their logs, and return the table."""
    with flock(out / _FLOCK_FILE):
        logs.copy_logs(merged, original_logs, out)
        table = Table.of(merged, logs.find_logs(merged, out, unstamped=False), comparison, missed)
        _write(table, out, comparison)
    return table


def schema() -> str:
    """Return the text of results.schema.json."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Results.model_json_schema(), indent=2) + "\n"


def as_json(merged: Results) -> bytes:
    """Return the content of results.json, with a record per line: compact, but easy to diff and grep."""
    chunks = [f'{{\n"format": {merged.format}'.encode()]
    for name in ("results", "planned", "excluded", "history"):
        chunks.append(f',\n"{name}": ['.encode())
        for index, item in enumerate(getattr(merged, name)):
            chunks += [b",\n" if index else b"\n", to_json(item)]
        chunks.append(b"\n]")
    return b"".join([*chunks, b"\n}\n"])


def _write(table: Table, out: Path, comparison: Comparison | None) -> None:
    # Everything is rendered before anything is written, and each file is replaced whole.
    files: dict[str, str | bytes] = {
        "results.json": as_json(table.merged),
        "results.schema.json": schema(),
        "compatibility.md": markdown.render(table, comparison),
        "results.csv": spreadsheet.render(table),
        "junit.xml": junit.render(table),
        "summary.svg": svg.render(table),
        "index.html": site.render(table),
    }
    if table.for_visitors:
        _write_for_visitors({**kit.files(), **dict(error_pages.render(table))}, out)
    folders.write(table.offered, out)
    _write_files(files, out)
    logs.prune({entry.log for entry in table.entries if entry.log}, out)


def _write_for_visitors(files: Mapping[str, bytes], out: Path) -> None:
    """Write these files, and remove earlier ones. A file that the user has added or changed stays."""
    present = {
        path.relative_to(out).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for folder in (ERRORS, KIT)
        for path in (out / folder).glob("*")
        if path.is_file()
    }
    ours: set[str] = set()
    with suppress(FileNotFoundError):
        ours = set((out / PAGES).read_text(errors="replace").split())
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    _write_files({PAGES: "\n".join(sorted({*hashes.values(), *(ours & {*present.values()})}))}, out)
    for name, found in present.items():
        if found in ours and found != hashes.get(name):
            (out / name).unlink()
    _write_files({name: content for name, content in files.items() if not (out / name).exists()}, out)


def _write_files(files: Mapping[str, str | bytes], out: Path) -> None:
    for name, content in files.items():
        try:
            write_atomic(out / name, content)
        except OSError as error:
            raise HostError(f"Cannot write {out / name}: {error.strerror}.") from None
