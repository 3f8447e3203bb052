"""The cells whose locks come with gpumatrix, so that every host builds the same stack for their ids."""

from contextlib import suppress
from functools import cache

from gpumatrix import catalog
from gpumatrix.planning import plan
from gpumatrix.planning.cell_ids import format_id
from gpumatrix.planning.matrix import NO_CUDNN, parse
from gpumatrix.stacks.components import component_specs
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.locking import SHIPPED, LockfileResolver
from gpumatrix.util.errors import GpumatrixError
from gpumatrix.util.output_folders import STACK_ARCHIVE
from gpumatrix.util.paths import DEFAULT_MATRIX
from gpumatrix.util.settings import Settings
from gpumatrix.util.versions import series


@cache
def _resolver() -> LockfileResolver:
    return LockfileResolver(DEFAULT_MATRIX, Settings(), lambda _: None)


@cache
def shipped_cell(cell_id: str) -> LockedCell | None:
    """Return the cell with its locks, or None if the id is no cell or gpumatrix ships no locks for it."""
    with suppress(GpumatrixError):
        if STACK_ARCHIVE.fullmatch(f"{cell_id}.tar.gz"):
            cell = plan.cell_from_id(cell_id)
            if all((SHIPPED / f"{spec.name}.json").exists() for spec in component_specs(cell)):
                return _resolver().resolve(cell)
    return None


@cache
def _ids_in_the_matrix() -> dict[str, str]:
    ids: dict[str, str] = {}
    for profile in (None, "full"):
        with suppress(GpumatrixError):  # a fork's matrix may have no such profile
            cells = plan.make(parse.load(DEFAULT_MATRIX, catalog.load(), profile), catalog.load()).cells
            ids |= {locked.digest: cell.id for cell in cells if (locked := shipped_cell(cell.id))}
    return ids


def usual_id(locked: LockedCell) -> str:
    """Return one id for all spellings of a cell's versions: the shipped matrix's, if it has the cell."""
    cell = locked.cell
    cudnn = series(cell.cudnn.version) if cell.cudnn else NO_CUDNN
    spelled = format_id(series(cell.toolkit.version), cudnn, cell.theano.version, cell.typed.overrides)
    is_same = (other := shipped_cell(spelled)) and other.digest == locked.digest
    return _ids_in_the_matrix().get(locked.digest) or (spelled if is_same else cell.id)
