"""Expands a matrix into cells, and filters, orders and shards them. It uses no engine, network or files."""

import fnmatch
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gpumatrix import catalog as catalogs
from gpumatrix.catalog import Catalog
from gpumatrix.planning.cell import Cell, UnavailableError, resolve
from gpumatrix.planning.cell_ids import CellId, format_id, parse_id
from gpumatrix.planning.matrix import AXES, NO_CUDNN, Combinations, Matrix, values
from gpumatrix.util.errors import InputError, suggest
from gpumatrix.util.versions import matches, parts


@dataclass(frozen=True)
class Plan:
    """The cells of a matrix, the combinations that are left out, and the target GPUs."""

    cells: list[Cell]
    excluded: dict[str, str]  # each id with its reason
    gpus: tuple[str, ...]
    unfetched: frozenset[str] = field(default_factory=frozenset)  # those left out for want of their Theano

    @property
    def failures(self) -> list[str]:
        """Return why each Theano that a selected cell needs could not be fetched."""
        return list(dict.fromkeys(why for name, why in self.excluded.items() if name in self.unfetched))


def _excludes(rule: Combinations, cell: Cell) -> bool:
    """Whether an item of `exclude` matches the cell."""
    is_meant = {
        "cuda": lambda typed: matches(typed, cell.toolkit.version),
        "cudnn": lambda typed: matches(typed, cell.cudnn.version if cell.cudnn else NO_CUDNN),
        "theano": cell.theano.is_meant_by,
    }
    return all(any(map(is_meant[axis], versions)) for axis, versions in rule.versions.items())


def make(matrix: Matrix, catalog: Catalog, missing: Mapping[str, str] | None = None) -> Plan:
    """Resolve every combination of the matrix. `exclude` does not apply to the items of `include`.

    The catalog has the matrix's own Theanos, but for those of which `missing` says why not.
    """
    unfetched: set[str] = set()
    cells: dict[str, Cell] = {}
    excluded: dict[str, str] = {}
    grid = Combinations({"cuda": matrix.cuda, "cudnn": matrix.cudnn, "theano": matrix.theano})
    for combinations in (grid, *matrix.include):
        for cuda, cudnn, theano in itertools.product(*(combinations.versions[axis] for axis in AXES)):
            typed = CellId(cuda, cudnn, theano, combinations.overrides)
            if missing and theano in missing:
                unfetched.add(name := format_id(*typed))
                excluded[name] = missing[theano]
                continue
            try:
                cell = resolve(typed, matrix.overrides, catalog)
            except UnavailableError as reason:
                excluded[format_id(*typed)] = str(reason)
                continue
            if combinations is grid and (
                rule := next((rule for rule in matrix.exclude if _excludes(rule, cell)), None)
            ):
                excluded[cell.id] = rule.reason
            else:
                cells[cell.id] = cell
                excluded.pop(cell.id, None)
    return Plan(list(cells.values()), excluded, matrix.gpus, frozenset(unfetched))


def only(plan: Plan, globs: Sequence[str]) -> Plan:
    """Return the part of the plan whose ids match a glob. Raise InputError if a glob matches no cell."""
    patterns = [re.compile(fnmatch.translate(glob)) for glob in globs]
    errors = []
    for glob, pattern in zip(globs, patterns, strict=True):
        if not any(map(pattern.match, [*(cell.id for cell in plan.cells), *plan.unfetched])):
            left_out = [
                f"{name} is left out: {why}" for name, why in plan.excluded.items() if pattern.match(name)
            ]
            hint = left_out[0] if left_out else suggest(glob, [cell.id for cell in plan.cells[:500]])
            errors.append(f"--only {glob!r} matches no cell. {hint}")
    if errors:
        raise InputError("\n".join(errors))

    def is_selected(name: str) -> bool:
        return any(pattern.match(name) for pattern in patterns)

    excluded = {name: why for name, why in plan.excluded.items() if is_selected(name)}
    return Plan([cell for cell in plan.cells if is_selected(cell.id)], excluded, plan.gpus, plan.unfetched)


def cell_from_id(
    name: str, overrides: Mapping[str, str] | None = None, catalog: Catalog | None = None
) -> Cell:
    """Return the cell for an id, whether or not a matrix lists it. Raise InputError if it cannot be built."""
    if not (parsed := parse_id(name)):
        raise InputError(
            f"{name!r} is not a cell. Ids look like cuda11.8-cudnn8.9-theano1.0.5; see `gpumatrix plan`."
        )
    catalog = catalog or catalogs.load()
    if parsed.theano.startswith("-") and parsed.theano not in catalog.theano:
        raise InputError(f"{name} has a Theano of your own. Give the matrix that lists it, with -f.")
    cuda, cudnn, theano = (
        values.version(axis, text, catalog) for axis, text in zip(AXES, parsed[:3], strict=True)
    )
    id_overrides = {key: values.override(key, text) for key, text in parsed.overrides.items()}
    try:
        return resolve(CellId(cuda, cudnn, theano, id_overrides), overrides or {}, catalog)
    except UnavailableError as reason:
        raise InputError(f"{name} is left out: {reason}") from None


def in_layer_order(cells: Sequence[Cell]) -> list[Cell]:
    """Return the cells sorted so that those which share lower layers are adjacent."""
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
    """Return shard `index` of `count`, counting from 1.

    Each shard is a consecutive slice in layer order, and their sizes differ by at most one cell.
    """
    ordered = in_layer_order(cells)
    return ordered[(index - 1) * len(ordered) // count : index * len(ordered) // count]
