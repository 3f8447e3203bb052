"""Writes, as Markdown, what contributed files would change in a table, and what in them is refused."""

from collections.abc import Iterator, Sequence

from gpumatrix.advice.candidates import gpu_of
from gpumatrix.report.markdown import as_table, code, escape
from gpumatrix.report.table import Table, TableEntry, standing
from gpumatrix.results.identity import key_of
from gpumatrix.results.merging import merge
from gpumatrix.results.records import FAILED, Result, Results
from gpumatrix.results.witnesses import disagreement
from gpumatrix.util.text import pluralize


def _shown(table: Table, record: Result) -> str:
    cell, card = key_of(record)
    entry = table.rows.get(cell, {}).get(card)
    if not entry:
        return "nothing"
    return escape(f"{entry.wording} ({entry.basis})" if entry.basis else entry.wording)


def _remarks(records: Sequence[Result], before: Table, after: Table) -> Iterator[str]:
    for gpu in dict.fromkeys(map(gpu_of, records)):
        for backend in ("gpuarray", "old"):
            was, now = (table.ranking.card(gpu).best(backend) for table in (before, after))
            if now and (not was or (was.result.cell, standing(was)) != (now.result.cell, standing(now))):
                yield f"The {gpu.name}'s best {backend} stack becomes {now.result.cell}: {standing(now)}."
    for record in records:
        cell, card = key_of(record)
        notes = [*record.notes, *filter(None, [disagreement(after.rows[cell][card].result)])]
        if any(plan.id == cell and plan.digest not in ("", record.digest) for plan in after.merged.planned):
            notes.append("The table is of earlier locks or patches, so this shows after its next run.")
        failed = (check for check in record.checks if check.status in FAILED)
        notes += (
            f"`{check.name}` would be published with: {check.detail} {check.output}" for check in failed
        )
        yield from (f"{cell} on the {card}: {note}" for note in notes)


def render(table: Results, records: Sequence[Result], refusals: Sequence[str]) -> str:
    """Return the review of files that gave these records and refusals."""
    lines = ["# Contributed results", ""]
    if refusals:
        lines += ["## Refused", "", *(f"- {escape(refusal)}" for refusal in refusals), ""]
    if records:
        before, after = Table.of(merge([table])), Table.of(merge([table, Results(results=list(records))]))
        rows = (
            [
                code(record.cell),
                escape(f"{record.device}, driver {record.driver}"),
                escape(TableEntry(record).wording),
                _shown(before, record),
                _shown(after, record),
            ]
            for record in records
        )
        lines += [f"## What {pluralize(len(records), 'run')} would change", ""]
        lines += as_table(
            ["Cell", "Card", "Judged from the raw report", "The table has", "It would have"], rows
        )
        lines += [f"- {escape(remark)}" for remark in dict.fromkeys(_remarks(records, before, after))]
    return "\n".join(lines).rstrip() + "\n"
