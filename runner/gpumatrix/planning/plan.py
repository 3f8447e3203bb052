"""From a matrix to its cells. Pure: no engine, no network, no files."""

import fnmatch
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpumatrix import catalog as catalogs
from gpumatrix.catalog import Catalog
from gpumatrix.planning.cell import Cell, LeftOut, resolve
from gpumatrix.planning.cell_ids import format_id, parse_id
from gpumatrix.planning.matrix import AXES, NO_CUDNN, Combinations, Matrix, values
from gpumatrix.util.errors import InputError, suggest
from gpumatrix.util.versions import matches, parts


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    excluded: dict[str, str]  # each id with its reason
    gpus: tuple[str, ...]


def _excludes(entry: Combinations, cell: Cell) -> bool:
    releases = {
        "cuda": cell.toolkit.version,
        "cudnn": cell.cudnn.version if cell.cudnn else NO_CUDNN,
        "theano": cell.theano.version,
    }
    return all(
        any(matches(typed, releases[axis]) for typed in given) for axis, given in entry.versions.items()
    )


def make(matrix: Matrix, catalog: Catalog) -> Plan:
    cells: dict[str, Cell] = {}
    excluded: dict[str, str] = {}
    grid = Combinations({"cuda": matrix.cuda, "cudnn": matrix.cudnn, "theano": matrix.theano})
    for entry in (grid, *matrix.include):
        overrides = {**matrix.overrides, **entry.overrides}
        for cuda, cudnn, theano in itertools.product(*(entry.versions[axis] for axis in AXES)):
            name = format_id(cuda, cudnn, theano, entry.overrides)
            try:
                cell = resolve(name, cuda, cudnn, theano, overrides, catalog)
            except LeftOut as reason:
                excluded[name] = str(reason)
                continue
            if entry is grid and (
                rule := next((rule for rule in matrix.exclude if _excludes(rule, cell)), None)
            ):
                excluded[name] = rule.reason
            else:
                cells[name] = cell
                excluded.pop(name, None)
    return Plan(list(cells.values()), excluded, matrix.gpus)


def only(plan: Plan, globs: Sequence[str]) -> Plan:
    patterns = [re.compile(fnmatch.translate(glob)) for glob in globs]
    mistakes = []
    for glob, pattern in zip(globs, patterns, strict=True):
        if not any(pattern.match(cell.id) for cell in plan.cells):
            left_out = [
                f"{name} is left out: {why}" for name, why in plan.excluded.items() if pattern.match(name)
            ]
            hint = left_out[0] if left_out else suggest(glob, [cell.id for cell in plan.cells[:500]])
            mistakes.append(f"--only {glob!r} matches no cell. {hint}")
    if mistakes:
        raise InputError("\n".join(mistakes))

    def chosen(name: str) -> bool:
        return any(pattern.match(name) for pattern in patterns)

    excluded = {name: why for name, why in plan.excluded.items() if chosen(name)}
    return Plan([cell for cell in plan.cells if chosen(cell.id)], excluded, plan.gpus)


def cell_from_id(name: str, overrides: Mapping[str, str] | None = None) -> Cell:
    """Any cell that the catalog allows, whether or not a matrix lists it."""
    if not (found := parse_id(name)):
        raise InputError(
            f"{name!r} is not a cell. Ids look like cuda11.8-cudnn8.9-theano1.0.5; see `gpumatrix plan`."
        )
    catalog = catalogs.load()
    cuda, cudnn, theano = (
        values.version(axis, text, catalog) for axis, text in zip(AXES, found[:3], strict=True)
    )
    own = {key: values.override(key, text) for key, text in found[3].items()}
    try:
        return resolve(name, cuda, cudnn, theano, {**(overrides or {}), **own}, catalog)
    except LeftOut as reason:
        raise InputError(f"{name} is left out: {reason}") from None


def in_layer_order(cells: Sequence[Cell]) -> list[Cell]:
    """Sorted so that cells which share lower layers are neighbours."""
    return sorted(
        cells,
        key=lambda cell: (
            cell.base or "",
            cell.compiler,
            cell.source.name,
            parts(cell.toolkit.version),
            parts(cell.cudnn.version) if cell.cudnn else (),
            cell.python,
            cell.numpy,
            cell.id,
        ),
    )


def shard(cells: Sequence[Cell], index: int, count: int) -> list[Cell]:
    """Shard `index` of `count`, from 1: a run of neighbours, within one cell of the others in size."""
    ordered = in_layer_order(cells)
    return ordered[(index - 1) * len(ordered) // count : index * len(ordered) // count]
