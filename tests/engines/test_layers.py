"""The order of an image's layers."""

import pytest

from gpumatrix.engines.docker import layers
from gpumatrix.planning import plan
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.util.paths import DEFAULT_MATRIX
from gpumatrix.util.settings import Settings


@pytest.mark.parametrize(
    ("theanos", "built", "order"),
    [
        (["1.0.5", "1.0.5-patched"], [], ["toolchain", "python", "cuda", "cudnn", "theano"]),
        (["1.0.5", "1.0.4"], [], ["toolchain", "cuda", "cudnn", "python", "theano"]),
        (["1.0.5-patched"], ["1.0.5"], ["toolchain", "cuda", "cudnn", "python", "theano"]),
    ],
    ids=["one Python", "two Pythons", "the engine has the other order"],
)
def test_python_lies_where_the_cells_add_the_fewest_bytes(theanos, built, order):
    resolver = LockfileResolver(DEFAULT_MATRIX, Settings(), print)

    def cells(releases):
        names = [f"cuda{cuda}-cudnn8.9-theano{theano}" for cuda in ("11.8", "12.4") for theano in releases]
        return [resolver.resolve(plan.cell_from_id(name)) for name in names]

    def chain(cell, order):
        return layers.plan_layers(cell, "", cell.cell.id, order)

    tags = {layer.tag for cell in cells(built) for layer in chain(cell, layers.ORDERS[0])}
    chosen = layers.cheapest_order(cells(theanos), chain, tags)
    assert [layer.components[-1].kind for layer in chain(cells(theanos)[0], chosen)] == order
