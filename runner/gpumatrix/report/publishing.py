"""Writes every output of a run or a report into one folder."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic_core import to_json

from gpumatrix.report import junit, logs, markdown, site, spreadsheet, svg
from gpumatrix.report.table import Table
from gpumatrix.results.baseline import Comparison
from gpumatrix.results.merging import merge
from gpumatrix.results.records import Results
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import flock, write_atomic

_LOCK = ".gpumatrix.lock"


def publish(results: Results, out: Path) -> None:
    """Publishes these results in place of the folder's earlier table."""
    merged = merge([results])
    with flock(out / _LOCK):
        _write(Table.of(merged, logs.present(merged, out)), out, None)


def publish_report(
    merged: Results, out: Path, log_sources: Mapping[str, Path], comparison: Comparison | None
) -> Table:
    """Publishes exactly these merged results, with the logs that came with them."""
    with flock(out / _LOCK):
        logs.carry(merged, log_sources, out)
        table = Table.of(merged, logs.present(merged, out, own_names=False))
        _write(table, out, comparison)
    return table


def schema() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Results.model_json_schema(), indent=2) + "\n"


def as_json(merged: Results) -> bytes:
    """A record per line: compact, yet fit for diff and grep."""
    pieces = [f'{{\n"format": {merged.format}'.encode()]
    for name in ("results", "planned", "excluded", "history"):
        pieces.append(f',\n"{name}": ['.encode())
        for index, item in enumerate(getattr(merged, name)):
            pieces += [b",\n" if index else b"\n", to_json(item)]
        pieces.append(b"\n]")
    return b"".join([*pieces, b"\n}\n"])


def _write(table: Table, out: Path, comparison: Comparison | None) -> None:
    # All is rendered before anything is written, and each file is replaced whole.
    files: dict[str, str | bytes] = {
        "results.json": as_json(table.merged),
        "results.schema.json": schema(),
        "compatibility.md": markdown.render(table, comparison),
        "results.csv": spreadsheet.render(table),
        "junit.xml": junit.render(table),
        "summary.svg": svg.render(table),
        "index.html": site.render(table),
    }
    for name, content in files.items():
        try:
            write_atomic(out / name, content)
        except OSError as error:
            raise HostError(f"Cannot write {out / name}: {error.strerror}.") from None
    logs.prune({entry.log for entry in table.entries if entry.log}, out)
