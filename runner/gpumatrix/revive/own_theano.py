"""Puts a project's own Theano into the stack that suits it best, and judges whether a card can use it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from gpumatrix.advice import fit
from gpumatrix.advice.candidates import predict_result
from gpumatrix.advice.fit import Requirements
from gpumatrix.advice.recommend import advise
from gpumatrix.catalog import Theano
from gpumatrix.planning.cell import Cell, UnavailableError, changed
from gpumatrix.planning.plan import cell_from_id
from gpumatrix.project.analysis.scan import Analysis
from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import Result
from gpumatrix.revive import choosing
from gpumatrix.util.errors import InputError


def obstacles(result: Result, requirements: Requirements) -> list[str]:
    """Return why the card cannot use a stack. Theano convolves through any cuDNN that it finds."""
    needs = requirements.needs | ({"conv-cudnn"} if result.stack.cudnn else set())
    found = [each.message for each in fit.obstacles(result, replace(requirements, theano=None, needs=needs))]
    return [*found, *filter(None, [fit.wrong_sums(result.stack, requirements.gpu)])]


def _cells(theano: Theano, results: Sequence[Result], wanted: Requirements) -> Iterator[Cell]:
    for item in advise(results, replace(wanted, theano=None, backend=theano.backend)).stacks:
        with suppress(InputError):  # a record's cell that its id does not describe
            yield changed(cell_from_id(item.result.cell), theano, python="", numpy="", scipy="")


def best_cell(theano: Theano, results: Sequence[Result], given: Requirements, analysis: Analysis) -> Cell:
    """Return the card's best stack with this Theano in it. Raise UnavailableError if there is none."""
    wanted = choosing.add_needs(given, analysis)

    def doubts(cell: Cell) -> int:
        return len(obstacles(predict_result(cell.id, stack_of(cell), given.gpu), wanted))

    if not (cell := min(_cells(theano, results, wanted), key=doubts, default=None)):
        raise UnavailableError(f"No stack with its backend suits the {given.gpu.name}.")
    return choosing.fitted(cell, analysis)
