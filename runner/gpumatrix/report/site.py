"""Renders the site: one HTML file that holds its own style, script and data.

The grids are plain HTML, so they can be read without JavaScript. The script adds the filters and the
details of a cell.
"""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gpumatrix.advice.ranking import rank_key
from gpumatrix.catalog import Gpu
from gpumatrix.report import site_data
from gpumatrix.report.pages import TEMPLATES, environment
from gpumatrix.report.table import Table, TableEntry, format_status, tally, versions_in
from gpumatrix.results import history
from gpumatrix.results.history import Change
from gpumatrix.results.identity import find_gpu, key_of, natural_key

MAX_CHANGES = 25  # per GPU; a cell's details list all of its own changes


@dataclass
class GpuPanel:
    """What the page shows for one GPU. `grid` has its entries by CUDA and cuDNN, and then by Theano."""

    gpu: Gpu
    entries: Sequence[TableEntry]
    changes: list[Change] = field(default_factory=list)
    grid: dict[tuple[str, str], dict[str, list[TableEntry]]] = field(default_factory=dict)
    others: list[TableEntry] = field(default_factory=list)  # installations that have no place in the grid

    def __post_init__(self) -> None:
        for entry in self.entries:
            if entry.versions:
                self.grid.setdefault(entry.versions[:2], {}).setdefault(entry.versions[2], []).append(entry)
            else:
                self.others.append(entry)
        self.rows = sorted(
            self.grid, key=lambda row: [_version_key(version) for version in row], reverse=True
        )
        filled = Counter(theano for row in self.grid.values() for theano in row)
        self.theanos = _sorted_versions(filled)[::-1]
        # Columns that are mostly empty get less width.
        self.sparse = {theano for theano, count in filled.items() if 3 * count < len(self.rows)}
        self.tally = tally(self.entries)
        self.ran_on_card = sum(entry.on_card for entry in self.entries)
        self.best = best_of(self.entries)


def best_of(entries: Iterable[TableEntry]) -> TableEntry | None:
    """Return the best usable entry as `recommend` ranks them. An outdated one wins only if all are."""
    usable = [e for e in entries if e.versions and e.state in ("works", "unverified", "partial")]
    return min(usable, key=lambda e: (e.result.outdated, rank_key(e.result)), default=None)


def _version_key(version: str) -> tuple[bool, tuple[str, str]]:
    return version != "none", natural_key(version)


def _sorted_versions(versions: Iterable[str]) -> list[str]:
    return sorted(set(versions), key=_version_key)


def _hash(source: str) -> str:
    """Return the Content-Security-Policy source that allows this inline style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def render(table: Table) -> str:
    """Return the text of index.html."""
    panels = {card: GpuPanel(find_gpu(card), entries) for card, entries in table.columns.items()}
    for change in history.changes(table.merged):
        panels[key_of(change.after)[1]].changes.append(change)
    placed = [entry.versions for entry in table.entries if entry.versions]
    left_out: dict[str, list[str]] = {}
    for cell in table.merged.excluded:
        left_out.setdefault(cell.reason, []).append(cell.id)
    style, script = ((TEMPLATES / name).read_text(encoding="utf-8") for name in ("site.css", "site.js"))
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}"
    return (
        environment()
        .get_template("index.html.j2")
        .render(
            table=table,
            panels=list(panels.values()),
            first=max(panels.values(), key=_interest, default=None),
            axes=[_sorted_versions(versions[axis] for versions in placed) for axis in range(3)],
            left_out=left_out,
            reasons={versions_in(cell.id): cell.reason for cell in table.merged.excluded},
            number={entry: index for index, entry in enumerate(table.entries)},
            data=site_data.as_json(table),
            style=style,
            script=script,
            policy=policy,
            TableEntry=TableEntry,
            format_status=format_status,
            max_changes=MAX_CHANGES,
        )
    )


def _interest(panel: GpuPanel) -> tuple[int, int]:
    """Return a key for picking the GPU that the page opens on: the one with the most to show."""
    return panel.ran_on_card, panel.tally.get("unverified", 0)
