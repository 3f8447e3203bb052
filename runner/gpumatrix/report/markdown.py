"""Renders the table as Markdown, for a repository or a CI summary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from gpumatrix.report import problems
from gpumatrix.report.table import (
    EVIDENCE,
    STATES,
    SYMBOLS,
    Table,
    TableEntry,
    day,
    format_status,
    project_status,
)
from gpumatrix.results.baseline import Comparison
from gpumatrix.results.records import PROJECT_CHECK
from gpumatrix.util.text import one_line

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Markup, and what GitHub would turn into a link, a mention or a formula.
_SPECIAL = re.compile(r"[&<>\\`*\[\]|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    """Return the text as one line of Markdown that shows it literally."""
    return _SPECIAL.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), one_line(text, 2000))


def _code(text: str) -> str:
    """Return a code span, which keeps a command fit to copy. Text that could end one is escaped instead."""
    return escape(text) if re.search(r"[`<]", text) else f"`{one_line(text, 2000)}`"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(heading)} |"
    yield f"|{'---|' * len(heading)}"
    yield from (f"| {' | '.join(row)} |" for row in rows)
    yield ""


def render(table: Table, comparison: Comparison | None = None) -> str:
    """Return the text of compatibility.md."""
    lines = ["# Theano on GPUs: compatibility", "", f"{table.scope}. **{table.caveat}**", ""]
    if comparison:
        lines += _comparison(comparison)
    lines += [*_overview(table), *_legend(), *_failures(table), *_checks(table), *_excluded(table)]
    return "\n".join(lines).rstrip() + "\n"


def _comparison(comparison: Comparison) -> Iterator[str]:
    yield from ["## Against the baseline", "", str(comparison), ""]
    yield from (f"- **Regression:** {escape(str(difference))}" for difference in comparison.regressions)
    yield from (f"- Fix: {escape(str(difference))}" for difference in comparison.fixes)
    if comparison.regressions or comparison.fixes:
        yield ""
    yield from ["## The table", ""]


def _verdict(table: Table, entry: TableEntry | None) -> str:
    """Return the text of one table cell: the verdict and its evidence, in bold if a card ran it."""
    if entry is None:
        return ""
    words = f"{SYMBOLS[entry.state]} {escape(entry.wording)}"
    age = f"old: {day(entry.result.date)}" if table.is_old(entry) else ""
    basis = ", ".join(filter(None, [entry.basis, age]))
    return (f"**{words}**" if entry.evidence == "gpu" else words) + (f" ({basis})" if basis else "")


def _overview(table: Table) -> Iterator[str]:
    has_project = PROJECT_CHECK in table.checks
    heading = ["Cell", *map(escape, table.columns)]
    if has_project:
        heading.append(PROJECT_CHECK)
    rows = []
    for cell, row in table.rows.items():
        texts = [escape(cell), *(_verdict(table, row.get(card)) for card in table.columns)]
        if has_project:
            texts.append(escape(project_status(row.values())))
        rows.append(texts)
    return _table(heading, rows)


def _legend() -> Iterator[str]:
    # The legend leaves out the word "works", so that a search for it finds only what a card ran.
    verdicts = ([f"{SYMBOLS[s]} {s.replace('-', ' ')}", meaning] for s, meaning in list(STATES.items())[1:])
    yield from ["## How to read it", ""]
    yield from [f"Bold means that a card ran it, and {SYMBOLS['works']} that every check passed there.", ""]
    yield from _table(["Verdict", "Means"], verdicts)
    yield from _table(
        ["Evidence", "Means"], ([f"{words} (`{e}`)", why] for e, (words, why) in EVIDENCE.items())
    )


def _failures(table: Table) -> Iterator[str]:
    grouped = problems.group(table.entries)
    if grouped:
        yield from ["## Failures", ""]
    for problem, occurrences in grouped.items():
        yield from [f"### {escape(problem.title)}", ""]
        if problem.sentence:
            yield from [escape(problem.sentence), ""]
        if problem.fix:
            yield from [f"Fix: {escape(problem.fix)}", ""]
        for occurrence in occurrences:
            detail = f": {escape(one_line(occurrence.detail, 300))}" if occurrence.detail else ""
            yield f"- {escape(occurrence.title)}{detail}"
            if occurrence.log:
                yield f"  - Log: [{escape(occurrence.log)}]({occurrence.log})"
            if occurrence.rerun:
                yield f"  - Rerun: {_code(occurrence.rerun)}"
        yield ""


def _checks(table: Table) -> Iterator[str]:
    yield from ["## Every check", ""]
    for card, entries in table.columns.items():
        rows = []
        for entry in entries:
            statuses = {check.name: format_status(check) for check in entry.result.checks}
            rows.append([escape(entry.cell), *(statuses.get(name, "") for name in table.checks)])
        yield from [f"### Checks for {escape(card)}", ""]
        yield from _table(["Cell", *map(escape, table.checks)], rows)


def _excluded(table: Table) -> Iterator[str]:
    cells: dict[str, list[str]] = {}
    for cell in table.merged.excluded:
        cells.setdefault(cell.reason, []).append(cell.id)
    if cells:
        yield from ["## Left out", ""]
        yield from _table(
            ["Reason", "Cells"], ([escape(r), ", ".join(map(escape, ids))] for r, ids in cells.items())
        )
