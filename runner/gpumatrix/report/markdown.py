"""Renders the table as Markdown, for a repository or a CI summary."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from gpumatrix import catalog
from gpumatrix.advice.ranking import Entry
from gpumatrix.report import problems
from gpumatrix.report.table import (
    ANY_CARD,
    NO_DRIVER,
    STATES,
    SYMBOLS,
    Table,
    TableEntry,
    day,
    format_status,
    project_status,
    standing,
)
from gpumatrix.results.baseline import Comparison
from gpumatrix.results.records import PROJECT_CHECK
from gpumatrix.results.witnesses import disagreement
from gpumatrix.util.text import one_line

MAX_COLUMNS = 7  # of GPUs in one table; a page has no room for more

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Markup, and what GitHub would turn into a link, a mention or a formula.
_SPECIAL = re.compile(r"[&<>\\`*\[\]|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    """Return the text as one line of Markdown that shows it literally."""
    return _SPECIAL.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), one_line(text, 2000))


def code(text: str) -> str:
    """Return a code span, which keeps a command fit to copy. Text that could end one is escaped instead."""
    return escape(text) if re.search(r"[`<]", text) else f"`{one_line(text, 2000)}`"


def as_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(heading)} |"
    yield f"|{'---|' * len(heading)}"
    yield from (f"| {' | '.join(row)} |" for row in rows)
    yield ""


def render(table: Table, comparison: Comparison | None = None) -> str:
    """Return the text of compatibility.md."""
    lines = ["# Theano on GPUs: compatibility", "", f"{table.scope}. **{table.caveat}**", ""]
    for notice in table.notices:
        lines += [escape(notice), ""]
    if table.kept:
        lines += [table.kept, ""]
    lines += [*_best(table), *(_comparison(comparison) if comparison else _news(table)), *_other_news(table)]
    lines += _overview(table)
    lines += [
        *_legend(table),
        *_disagreements(table),
        *_failures(table),
        *_checks(table),
        *_excluded(table),
        *_models(table),
    ]
    return "\n".join(lines).rstrip() + "\n"


def _stack(entry: Entry | None, card: str) -> str:
    if entry is None:
        return "none"
    facts = filter(None, [standing(entry), str(entry.drivers)])
    cautions = "".join(f" Caution: {caution.replace(ANY_CARD, card)}" for caution in entry.cautions()[:1])
    return f"{code(entry.result.cell.replace('|', ' '))}: {escape('; '.join(facts) + '.' + cautions)}"


def _best(table: Table) -> Iterator[str]:
    if not table.entries:
        return
    rows = (
        [escape(name), escape(card.gpu.capability), _stack(card.best(), name), _stack(card.best("old"), name)]
        for name, card in table.cards.items()
    )
    yield from ["## The best stack for each card", ""]
    yield from as_table(
        ["Card", "Capability", "Best stack", "For code that imports `theano.sandbox.cuda`"], rows
    )
    yield "`gpumatrix shell CELL` builds a stack and enters it. `gpumatrix recommend` takes your driver too."
    yield "What was compiled for a card holds for every card of its capability; the last section lists them."
    yield from [
        "`-patched` is Theano's own source with gpumatrix's patches for later CUDA, cuDNN and cards.",
        "",
    ]


def _news(table: Table) -> Iterator[str]:
    if table.news:
        yield from ["## What changed", ""]
        for item, cards in table.grouped_news:
            what = f"{item.key[0]} on {', '.join(cards)}: {item.sentence}"
            yield f"- {'**Regression:**' if item.kind == 'regression' else 'Fix:'} {escape(what)}"
        yield ""


def _other_news(table: Table) -> Iterator[str]:
    if table.other_news:
        yield from ["## First runs and lost results", ""]
        for (kind, cell, sentence), cards in table.other_news.items():
            what = f"{cell} on {', '.join(cards)}: {sentence}"
            yield f"- {kind.capitalize()}: {escape(what)}"
        yield ""


def _comparison(comparison: Comparison) -> Iterator[str]:
    yield from ["## Against the baseline", "", str(comparison), ""]
    yield from (f"- **Regression:** {escape(str(difference))}" for difference in comparison.regressions)
    yield from (f"- Fix: {escape(str(difference))}" for difference in comparison.fixes)
    if comparison.regressions or comparison.fixes:
        yield ""


def _verdict(table: Table, entry: TableEntry | None) -> str:
    """Return the text of one table cell: the verdict and its evidence, in bold if a card ran it."""
    if entry is None:
        return ""
    words = f"{SYMBOLS[entry.state]} {escape(entry.wording)}"
    age = f"old: {day(entry.result.date)}" if table.is_old(entry) else ""
    basis = ", ".join(filter(None, [entry.basis, age]))
    return (f"**{words}**" if entry.evidence == "gpu" else words) + (f" ({basis})" if basis else "")


def _overview(table: Table) -> Iterator[str]:
    """Yield the cells against the GPUs. If those are many, like ones share a column, in several tables."""
    columns: dict[object, tuple[list[str], list[str]]] = {}
    for card in table.columns:
        texts = [_verdict(table, row.get(card)) for row in table.rows.values()]
        key = tuple(texts) if len(table.columns) > MAX_COLUMNS else card
        columns.setdefault(key, ([], texts))[0].append(escape(card))
    headed = [[", ".join(cards), *texts] for cards, texts in columns.values()]
    project = [[PROJECT_CHECK, *(escape(project_status(row.values())) for row in table.rows.values())]]
    yield from ["## The table", ""]
    tables = math.ceil(len(headed) / MAX_COLUMNS)
    for index in range(tables):
        part = headed[index * len(headed) // tables : (index + 1) * len(headed) // tables]
        part += project if PROJECT_CHECK in table.checks else []
        heading, *rows = zip(["Cell", *map(escape, table.rows)], *part, strict=True)
        yield from as_table(heading, rows)


def _legend(table: Table) -> Iterator[str]:
    # The legend leaves out the word "works", so that a search for it finds only what a card ran.
    verdicts = ([f"{SYMBOLS[s]} {s.replace('-', ' ')}", meaning] for s, meaning in list(STATES.items())[1:])
    yield from ["## How to read it", ""]
    yield from [f"Bold means that a card ran it, and {SYMBOLS['works']} that every check passed there.", ""]
    yield from [f"*{NO_DRIVER}* means that the card's last driver is older than the stack needs.", ""]
    yield from as_table(["Verdict", "Means"], verdicts)
    yield from as_table(
        ["Evidence", "Means"], ([f"{words} (`{e}`)", why] for e, (words, why) in table.legend.items())
    )


def _disagreements(table: Table) -> Iterator[str]:
    if disputed := [entry for entry in table.entries if disagreement(entry.result)]:
        yield from ["## Disputed results", ""]
        yield from (f"- {escape(f'{e.cell} on {e.card}. {disagreement(e.result)}')}" for e in disputed)
        yield ""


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
            details = {
                ", ".join(cards): f": {escape(one_line(detail, 300))}" if detail else ""
                for detail, cards in occurrence.details.items()
            }
            if len(details) == 1:
                yield f"- {escape(occurrence.title)}{''.join(details.values())}"
            else:
                yield f"- {escape(occurrence.entries[0].cell)}"
                yield from (f"  - On {escape(cards)}{detail}" for cards, detail in details.items())
            if occurrence.log:
                yield f"  - Log: [{escape(occurrence.log)}]({occurrence.log})"
            if occurrence.rerun:
                yield f"  - Rerun: {code(occurrence.rerun)}"
        yield ""


def _checks(table: Table) -> Iterator[str]:
    yield from ["## Every check", ""]
    rows = []
    for cell, row in table.rows.items():
        alike: dict[tuple[str, ...], list[str]] = {}
        for entry in row.values():
            statuses = {check.name: format_status(check) for check in entry.checks}
            alike.setdefault(tuple(statuses.get(n, "") for n in table.checks), []).append(escape(entry.where))
        rows += [[escape(cell), ", ".join(cards), *statuses] for statuses, cards in alike.items()]
    yield from as_table(["Cell", "Cards", *map(escape, table.checks)], rows)


def _models(table: Table) -> Iterator[str]:
    models: dict[str, list[str]] = {card.gpu.capability: [] for card in table.cards.values()}
    for gpu in catalog.load().gpus.models:
        if gpu.capability in models:
            models[gpu.capability].append(escape(gpu.name) + (" (Arm host)" if gpu.arm else ""))
    if rows := [[capability, ", ".join(names)] for capability, names in models.items() if names]:
        yield from ["## Cards by capability", ""]
        yield from as_table(["Capability", "Cards"], rows)


def _excluded(table: Table) -> Iterator[str]:
    cells: dict[str, list[str]] = {}
    for cell in table.merged.excluded:
        cells.setdefault(cell.reason, []).append(cell.id)
    if cells:
        yield from ["## Left out", ""]
        yield from as_table(
            ["Reason", "Cells"], ([escape(r), ", ".join(map(escape, ids))] for r, ids in cells.items())
        )
