"""`gpumatrix plan`: lists the cells of a matrix."""

import json
from dataclasses import asdict

import click

from gpumatrix.cli.options import selection_options
from gpumatrix.planning.cautions import cautions
from gpumatrix.planning.cell import Cell
from gpumatrix.run.selection import Selection
from gpumatrix.util.console import paragraph


def _describe(cell: Cell) -> dict[str, str | None]:
    return {
        "id": cell.id,
        "cuda": cell.toolkit.version,
        "cudnn": cell.cudnn.version if cell.cudnn else None,
        "theano": cell.theano.version,
        "python": cell.python,
        "backend": cell.backend,
        "source": cell.source.name,
    }


@click.command()
@selection_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(selection: Selection, as_json: bool) -> None:
    """List the cells, and what is left out and why. Needs no engine and no network."""
    plan = selection.plan(selection.matrix(), "read")
    cells = [_describe(cell) for cell in plan.cells]
    if as_json:
        excluded = [{"id": name, "reason": reason} for name, reason in plan.excluded.items()]
        warnings = list(map(asdict, cautions(plan)))
        click.echo(
            json.dumps({"cells": cells, "excluded": excluded, "gpus": plan.gpus, "warnings": warnings})
        )
        return
    noun = "cell" if len(cells) == 1 else "cells"
    lines = [f"{len(cells)} {noun}, judged for {', '.join(plan.gpus)}"]
    if cells:
        rows = [["cell", "CUDA", "cuDNN", "Theano", "Python", "backend", "source"]]
        rows += [[value or "none" for value in fields.values()] for fields in cells]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    by_reason: dict[str, list[str]] = {}
    for name, reason in plan.excluded.items():
        by_reason.setdefault(reason, []).append(name)
    if by_reason:
        lines.append(f"\n{len(plan.excluded)} left out")
    for reason, names in by_reason.items():
        lines += [f"  {reason}", *(f"    {name}" for name in names)]
    if warnings_text := [paragraph(caution.message, "warning: ") for caution in cautions(plan)]:
        lines += ["", *warnings_text]
    click.echo("\n".join(lines))
