"""Converts a planned cell to the Stack that records hold."""

from gpumatrix.planning.cell import Cell
from gpumatrix.results.records import Stack


def stack_of(cell: Cell) -> Stack:
    pinned = cell.theano.pinned
    return Stack(
        cuda=cell.toolkit.version,
        cudnn=cell.cudnn.version if cell.cudnn else None,
        theano=cell.theano.version,
        backend=cell.backend,
        python=cell.python,
        numpy=cell.numpy,
        scipy=cell.scipy,
        pygpu=cell.pygpu,
        compiler=cell.compiler,
        source=cell.source.name,
        min_driver=cell.toolkit.driver,
        origin=pinned.description if pinned else "",
        patches=cell.theano.patches if pinned else (),
    )
