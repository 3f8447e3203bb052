"""Generates inputs for `plan` and `report` that are far larger than the real ones."""

import itertools
import sys
from dataclasses import replace
from pathlib import Path

from gpumatrix import catalog, cli
from gpumatrix.catalog import Catalog, Cudnn, Toolkit

_ANY = ("3.0", "9.0")


def write_matrix(path: Path, combinations: int) -> None:
    """Write a matrix with this many combinations of the synthetic catalog's versions."""
    lengths = {"cuda": combinations // 400, "cudnn": 20, "theano": 20}
    path.write_text(
        "".join(f"{axis}: [{', '.join(f'1.{n}' for n in range(count))}]\n" for axis, count in lengths.items())
    )


def write_records(path: Path, count: int) -> None:
    """Write `count` records: the shipped ones, repeated under other cell ids. They are only for timing."""
    from gpumatrix.judging.loading import load
    from gpumatrix.util.paths import SHIPPED_RESULTS

    real = load(SHIPPED_RESULTS)
    planned = {cell.id: cell for cell in real.planned}
    cells, results = {}, []
    for number, result in zip(range(count), itertools.cycle(real.results)):
        name = f"{result.cell}-copy{number // len(real.results)}"
        cells[name] = planned[result.cell].model_copy(update={"id": name})
        results.append(result.model_copy(update={"cell": name}))
    path.write_text(
        real.model_copy(update={"results": results, "planned": list(cells.values())}).model_dump_json()
    )


def main() -> None:
    """Run `gpumatrix plan --json` with a synthetic catalog, in which half of the cuDNN builds fit."""
    synthetic = Catalog.of(
        [Toolkit(f"1.{n}", "500", _ANY, "11", conda="1") for n in range(250)],
        [Cudnn(f"1.{n}", [str(1 + n % 2)], _ANY, conda=True) for n in range(20)],
        [replace(catalog.load().theano["1.0.5"][0], version=f"1.{n}") for n in range(20)],
        catalog.load().gpus,
        {},
    )
    vars(catalog)["load"] = lambda: synthetic
    sys.argv[1:] = ["plan", "--json", "-f", sys.argv[1]]
    cli.main()


if __name__ == "__main__":
    main()
