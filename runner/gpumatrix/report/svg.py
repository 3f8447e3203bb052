"""Renders an SVG summary for a README: a bar per GPU and doubt, split by verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gpumatrix.report.pages import environment
from gpumatrix.report.table import STATES, Table, TableEntry
from gpumatrix.results.doubts import DOUBTS
from gpumatrix.util.text import one_line

BAR_WIDTH = 560
_MIN_WIDTH = 44  # room for a symbol and a number


def _segments(entries: Sequence[TableEntry]) -> Iterator[dict[str, object]]:
    """Yield the segments of one bar, by state and by whether a card ran them."""
    counts = Counter((entry.state, entry.evidence == "gpu") for entry in entries)
    spare = BAR_WIDTH - _MIN_WIDTH * len(counts)
    left = 0.0
    for state in STATES:
        for on_card in (True, False):
            if number := counts[state, on_card]:
                width = _MIN_WIDTH + spare * number / len(entries)
                yield {"state": state, "on_card": on_card, "number": number, "x": left, "width": width}
                left += width


def render(table: Table) -> str:
    bars = [
        (one_line(card, 16), doubt, list(_segments(entries)))
        for card, column in table.columns.items()
        for doubt in (None, *DOUBTS)
        if (entries := [entry for entry in column if entry.doubt == doubt])
    ]
    present = {entry.state for entry in table.entries}
    states = [state for state in STATES if state in present]
    return environment().get_template("summary.svg.j2").render(table=table, bars=bars, states=states)
