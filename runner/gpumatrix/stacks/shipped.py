"""The cells whose locks come with gpumatrix, so that every host builds the same stack for their ids."""

from contextlib import suppress
from functools import cache

from gpumatrix.planning import plan
from gpumatrix.stacks.components import component_specs
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.locking import SHIPPED, LockfileResolver
from gpumatrix.util.errors import GpumatrixError
from gpumatrix.util.output_folders import STACK_ARCHIVE
from gpumatrix.util.paths import DEFAULT_MATRIX
from gpumatrix.util.settings import Settings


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
