"""Prints the best stacks, and as much of the table and its failures as fits a screen."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from gpumatrix.report import logs, problems
from gpumatrix.report.problems import Occurrence, Problem
from gpumatrix.report.table import EVIDENCE, SYMBOLS, Table, TableEntry, project_status, standing
from gpumatrix.results.baseline import Comparison
from gpumatrix.results.doubts import DOUBTS
from gpumatrix.results.merging import merge
from gpumatrix.results.records import PROJECT_CHECK, Results
from gpumatrix.util.text import one_line, pluralize

MAX_ROWS = 20
MAX_FAILURES = 10
MAX_CAUSES = 6
MAX_DIFFERENCES = 200
_PIPE_WIDTH = 160  # a log file has no width of its own

_COLOURS = {"works": "green", "unverified": "cyan", "partial": "yellow", "broken": "red", "error": "magenta"}
_LETTERS = {"gpu": "G", "compile": "c", "cpu": "h", "rule": "p", None: ""} | {d: d[0] for d in DOUBTS}
_ASCII = str.maketrans("✓○◐✕–…", "+o~x-.")

Column = list[Text]  # a heading, then one text per cell


def _format_long(entry: TableEntry) -> str:
    return f"{entry.wording} ({entry.basis})" if entry.basis else entry.wording


def _with_marks(text: str, entry: TableEntry) -> str:
    """Return the text with the entry's evidence letter, and a star if it has flags."""
    marked = f"{text} {_LETTERS[entry.evidence]}".rstrip()
    return f"{marked}*" if entry.flags else marked


def _format_short(entry: TableEntry) -> str:
    word = entry.brief if len(entry.brief) < 20 else f"fails: {pluralize(len(entry.failed), 'check')}"
    return _with_marks(word, entry)


def _format_symbol(entry: TableEntry) -> str:
    return _with_marks(SYMBOLS[entry.state], entry)


def show(results: Results, console: Console, out: Path | None = None) -> None:
    """Print the table and the failures. Give `out`, the published folder, to show the logs' paths."""
    merged = merge([results])
    show_table(Table.of(merged, logs.find_logs(merged, out) if out else None), console, out)


def show_table(table: Table, console: Console, out: Path | None = None) -> None:
    if not table.entries:
        _print(console, [Text("No results.")])
        return
    width = console.width if console.is_terminal else max(console.width, _PIPE_WIDTH)
    grid = list(_grid(table, width))
    lines = [*_best(table, width), *([Text(), *grid] if grid else []), *_failures(table, out), Text()]
    lines += [Text(f"{table.scope}: {table.totals}.", "bold"), Text(table.caveat)]
    _print(console, [*lines, *map(Text, filter(None, [*table.notices, table.kept]))])


def _best(table: Table, width: int) -> Iterator[Text]:
    """Yield each stack that is the best for some GPUs, with those GPUs."""
    answers: dict[str, list[str]] = {}
    for name, card in table.cards.items():
        best = card.best()
        answer = f"{best.result.cell}: {standing(best)}" if best else "none"
        if best and best.cautions():
            answer += ", with a caution"
        answers.setdefault(one_line(answer), []).append(one_line(name, 30))
    yield Text("The best stack for each card", "bold")
    for answer, cards in answers.items():
        names = textwrap.wrap(", ".join(card.replace(" ", "\0") for card in cards), width - 2)
        yield from (Text("  " + line.replace("\0", " ")) for line in names)
        yield Text(f"    {answer}", "cyan")
    yield Text("`gpumatrix shell CELL` builds a stack and enters it.", "dim")


def show_comparison(comparison: Comparison, console: Console) -> None:
    lines = [Text()]
    for word, style, differences in [
        ("fix", "green", comparison.fixes),
        ("regression", "red", comparison.regressions),
    ]:
        lines += [
            Text.assemble((f"{word}: ", style), one_line(str(difference)))
            for difference in differences[:MAX_DIFFERENCES]
        ]
        if len(differences) > MAX_DIFFERENCES:
            lines.append(Text(f"and {len(differences) - MAX_DIFFERENCES:,} more in compatibility.md"))
    _print(console, [*lines, Text(str(comparison), "bold")])


def _print(console: Console, lines: Sequence[Text]) -> None:
    text = Text("\n").join(lines)
    if not console.encoding.startswith("utf"):
        text.plain = text.plain.translate(_ASCII).encode(console.encoding, "replace").decode(console.encoding)
    console.print(text, soft_wrap=True)


def _grid(table: Table, width: int) -> Iterator[Text]:
    """Yield the grid in the longest format that fits, or nothing if it is too large to take in."""
    if len(table.rows) > MAX_ROWS:
        return
    cells = [Text("cell", "bold"), *(Text(one_line(cell, 60)) for cell in table.rows)]
    room = width - _width(cells)
    for formatter in (_format_long, _format_short, _format_symbol):
        columns = [_column(table, card, formatter) for card in table.columns]
        if PROJECT_CHECK in table.checks:
            answers = [Text(one_line(project_status(row.values()), 60)) for row in table.rows.values()]
            columns.append([Text(PROJECT_CHECK, "bold"), *answers])
        if sum(_width(column) + 2 for column in columns) <= room:
            break
    else:
        return
    yield from _lines([cells, *columns])
    if formatter is not _format_long:
        yield from _legend(table, symbols=formatter is _format_symbol)


def _column(table: Table, card: str, formatter: Callable[[TableEntry], str]) -> Column:
    column = [Text(one_line(card, 30), "bold")]
    for row in table.rows.values():
        if entry := row.get(card):
            style = f"{_COLOURS.get(entry.state, 'dim')}{' reverse' if entry.evidence == 'gpu' else ''}"
            column.append(Text(one_line(formatter(entry)), style))
        else:
            column.append(Text())
    return column


def _width(column: Column) -> int:
    return max(cell_len(text.plain) for text in column)


def _lines(columns: Sequence[Column]) -> Iterator[Text]:
    widths = [_width(column) for column in columns]
    for texts in zip(*columns, strict=True):
        line = Text()
        for text, width in zip(texts, widths, strict=True):
            line.append(text).append(" " * (width - cell_len(text.plain) + 2))
        line.rstrip()
        yield line


def _legend(table: Table, *, symbols: bool) -> Iterator[Text]:
    yield Text()
    states = {entry.state for entry in table.entries}
    if symbols:
        words = {state: state.replace("-", " ") for state in SYMBOLS} | {"partial": "a check fails"}
        yield Text("  ".join(f"{SYMBOLS[s]} {words[s]}" for s in SYMBOLS if s in states), "dim")
    used = {entry.evidence for entry in table.entries}
    keys = [f"{_LETTERS[evidence]} {words[0]}" for evidence, words in EVIDENCE.items() if evidence in used]
    if flags := sorted({flag for entry in table.entries for flag in entry.flags}):
        keys.append(f"* {' or '.join(flags)}")
    yield Text("  ".join(keys), "dim")
    if any(entry.wording != entry.brief for entry in table.entries):
        yield Text(
            f'Without {_LETTERS["gpu"]}: "fails: X" reads "fails: X; the rest not run on a card".', "dim"
        )


def _problem(
    problem: Problem, occurrences: Sequence[Occurrence], out: Path | None, limit: int
) -> Iterator[Text]:
    """Yield a problem in full, with its first `limit` cells."""
    entries = [entry for occurrence in occurrences for entry in occurrence.entries]
    title = one_line(problem.title)
    if all(entry.wording != entry.brief for entry in entries):
        title += "; the rest not run on a card"
    fields = [("cause", problem.sentence), ("fix", problem.fix)]
    for occurrence in occurrences[:limit]:
        log = (
            (out / occurrence.log if occurrence.log else None)
            if out
            else occurrence.entries[0].result.log_file
        )
        fields.append(("cell", one_line(occurrence.title)))
        for detail, cards in list(occurrence.details.items())[:limit]:
            whose = f"{', '.join(cards)}: " if detail and len(occurrence.details) > 1 else ""
            fields.append(("  detail", one_line(whose + detail, 200)))
        fields += [("  log", one_line(str(log or ""))), ("  rerun", one_line(occurrence.rerun, 2000))]
    if len(occurrences) > limit:
        fields.append(("and", pluralize(len(occurrences) - limit, "more cell")))
    yield Text()
    yield Text(title, f"bold {_COLOURS.get(entries[0].state, '')}".rstrip())
    yield from (Text.assemble((f"  {label:<9}", "dim"), value) for label, value in fields if value)


def _causes(grouped: Mapping[Problem, Sequence[Occurrence]]) -> Iterator[Text]:
    """Yield a line for each of the commonest causes of failed checks."""
    cells: dict[str | None, set[str]] = {}
    for problem, occurrences in grouped.items():
        if problem.checks:
            cells.setdefault(problem.cause, set()).update(each.entries[0].cell for each in occurrences)
    if cells:
        yield from (Text(), Text("Why stacks fail, on one card or more", "bold"))
    for cause in sorted(cells, key=lambda cause: -len(cells[cause]))[:MAX_CAUSES]:
        count, meaning = pluralize(len(cells[cause]), "stack"), problems.explain_cause(cause)[0]
        yield Text(f"  {one_line(cause or 'cause not known', 40)}, in {count}. {meaning}".rstrip())


def _failures(table: Table, out: Path | None) -> Iterator[Text]:
    """Yield every failure if they are few. Otherwise only the host's and the project's come in full."""
    grouped = problems.group(table.entries)
    count = sum(map(len, grouped.values()))
    if count <= MAX_FAILURES:
        for problem, occurrences in grouped.items():
            yield from _problem(problem, occurrences, out, count + 1)
        return
    for problem in [each for each in grouped if each.checks in ((), (PROJECT_CHECK,))][:MAX_CAUSES]:
        yield from _problem(problem, grouped[problem], out, 1)
    yield from _causes(grouped)
    yield Text("compatibility.md has the whole table, and each failure's fix, log and rerun command.", "dim")
