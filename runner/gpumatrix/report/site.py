"""The site: one HTML file that holds its own style, script and data.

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
from gpumatrix.report.table import Table, TableEntry, status_words, tally, versions_in
from gpumatrix.results import history
from gpumatrix.results.history import Change
from gpumatrix.results.identity import find_gpu, key_of, natural_key

MAX_CHANGES = 25  # per card; a cell's details hold all of its own


@dataclass
class Sheet:
    """What the page shows for one card."""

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
        self.rows = sorted(self.grid, key=lambda row: [_order(version) for version in row], reverse=True)
        filled = Counter(theano for row in self.grid.values() for theano in row)
        self.theanos = _in_order(filled)[::-1]
        self.sparse = {
            theano for theano, count in filled.items() if 3 * count < len(self.rows)
        }  # get less width
        self.tally = tally(self.entries)
        self.ran = sum(entry.on_card for entry in self.entries)
        self.best = best_of(self.entries)


def best_of(entries: Iterable[TableEntry]) -> TableEntry | None:
    """As `recommend` ranks them. An outdated result counts only where there is no other."""
    usable = [e for e in entries if e.versions and e.state in ("works", "unverified", "partial")]
    return min(usable, key=lambda e: (e.result.outdated, rank_key(e.result)), default=None)


def _order(version: str) -> tuple[bool, tuple[str, str]]:
    return version != "none", natural_key(version)


def _in_order(versions: Iterable[str]) -> list[str]:
    return sorted(set(versions), key=_order)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def render(table: Table) -> str:
    sheets = {card: Sheet(find_gpu(card), entries) for card, entries in table.columns.items()}
    for change in history.changes(table.merged):
        sheets[key_of(change.after)[1]].changes.append(change)
    placed = [entry.versions for entry in table.entries if entry.versions]
    left_out: dict[str, list[str]] = {}
    for cell in table.merged.excluded:
        left_out.setdefault(cell.reason, []).append(cell.id)
    style, script = ((TEMPLATES / name).read_text(encoding="utf-8") for name in ("site.css", "site.js"))
    return (
        environment()
        .get_template("index.html.j2")
        .render(
            table=table,
            sheets=list(sheets.values()),
            first=max(sheets.values(), key=_interest, default=None),
            axes=[_in_order(versions[axis] for versions in placed) for axis in range(3)],
            left_out=left_out,
            reasons={versions_in(cell.id): cell.reason for cell in table.merged.excluded},
            number={entry: index for index, entry in enumerate(table.entries)},
            data=site_data.as_json(table),
            style=style,
            script=script,
            policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
            TableEntry=TableEntry,
            status_words=status_words,
            max_changes=MAX_CHANGES,
        )
    )


def _interest(sheet: Sheet) -> tuple[int, int]:
    """The page opens on the card with most to show."""
    return sheet.ran, sheet.tally.get("unverified", 0)
