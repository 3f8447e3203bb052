"""Renders the table as CSV: a row per cell and GPU."""

import csv
import io
from collections.abc import Sequence

from gpumatrix.report.table import Table, TableEntry
from gpumatrix.results.records import suite_version
from gpumatrix.results.witnesses import measured_by


def _escape_formula(value: str) -> str:
    """Quote a value that starts like a formula, which a spreadsheet would otherwise run."""
    return f"'{value}" if value.lstrip()[:1] in ("=", "+", "-", "@") or value[:1] == "\t" else value


def _fixed_columns(entry: TableEntry) -> dict[str, str]:
    """Return the columns that come before the checks, by heading."""
    result = entry.result
    cuda, cudnn, theano = entry.versions or ("", "", "")
    details = [check.detail for check in entry.failed if check.detail]
    return {
        "cell": result.cell,
        "gpu": result.gpu,
        "card": entry.card,
        "cuda": result.stack.cuda or cuda,
        "cudnn": result.stack.cudnn or cudnn,
        "theano": result.stack.theano or theano,
        "verdict": result.verdict,
        "evidence": entry.evidence or "",
        "outdated": str(result.outdated).lower(),
        "causes": " ".join(dict.fromkeys(check.cause for check in entry.failed if check.cause)),
        "detail": result.failure.message if result.failure else next(iter(details), ""),
        "date": result.date.isoformat() if result.date else "",
        "engine": result.engine,
        "device_name": result.device or "",
        "driver": result.driver or "",
        "min_driver": result.stack.min_driver,
        "log": entry.log or "",
        "rerun": result.rerun,
    }


def _check_columns(entry: TableEntry, first: Sequence[str], later: Sequence[str]) -> list[str]:
    checks = {check.name: (check.status, check.evidence) for check in entry.checks}
    before, after = (
        [value for name in names for value in checks.get(name, ("", ""))] for names in (first, later)
    )
    return [*before, entry.backend, *after]


def _headings(checks: Sequence[str]) -> list[str]:
    return [name for check in checks for name in (check, f"{check} evidence")]


def render(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    # What was added since the first release goes after its columns, so that none of them ever moves.
    first = [name for name in table.checks if suite_version([name]) == 1]
    later = sorted((name for name in table.checks if name not in first), key=lambda n: suite_version([n]))
    if table.entries:
        headings = [*_fixed_columns(table.entries[0]), *_headings(first), "backend", *_headings(later)]
        writer.writerow(map(_escape_formula, [*headings, "measured_by"]))
    for entry in table.entries:
        fixed = map(_escape_formula, _fixed_columns(entry).values())
        writer.writerow([*fixed, *_check_columns(entry, first, later), measured_by(entry.result)])
    return text.getvalue()
