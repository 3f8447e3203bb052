"""Renders the table as CSV: a row per cell and GPU."""

import csv
import io

from gpumatrix.catalog.checks import rule
from gpumatrix.report.table import Table, TableEntry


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
        "device": result.device or "",
        "driver": result.driver or "",
        "min_driver": result.stack.min_driver,
        "log": entry.log or "",
        "rerun": result.rerun,
    }


def render(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    # Checks of later editions go last, so that no column ever moves.
    columns = sorted(table.checks, key=lambda name: rule.edition([name]))
    if table.entries:
        names = [name for check in columns for name in (check, f"{check} evidence")]
        writer.writerow(map(_escape_formula, [*_fixed_columns(table.entries[0]), *names]))
    for entry in table.entries:
        row = [_escape_formula(value) for value in _fixed_columns(entry).values()]
        checks = {check.name: (check.status, check.evidence) for check in entry.result.checks}
        for name in columns:
            row += checks.get(name, ("", ""))
        writer.writerow(row)
    return text.getvalue()
