"""Theano's scalar ops, casts, and broadcasting."""

from functools import partial

import numpy as np
import theano.tensor as T
from theano import scalar

from smoke.checks import GPUARRAY
from smoke.sweep.cases import FLOATS, INTEGERS, MATRICES, case
from smoke.sweep.inputs import EVERY, FINITE

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

_ONE, _TWO = [(37, 41)], [((37, 41), (37, 41))]


def _apart(names, *arguments):
    # type: (str, *Any) -> dict[str, Any]
    return {name: getattr(T, name)(*arguments) for name in names.split()}


def _fused(trial, names, shapes, kinds=EVERY, more=None):
    # type: (Trial, str, Any, Any, Any) -> None
    """Put the ops into one kernel, as Theano's fusion does, which spares a module for each."""

    def apart(*arguments):
        # type: (*Any) -> dict[str, Any]
        return {names: [getattr(T, name)(*arguments) for name in names.split()]}

    def together(*arguments):
        # type: (*Any) -> dict[str, Any]
        scalars, chosen = [scalar.Scalar(x.dtype)() for x in arguments], scalar.Scalar(trial.dtype)()
        ops = [y.owner.op.scalar_op for y in apart(*arguments)[names]]
        result = scalars[0]
        for number, op in enumerate(ops):
            result = scalar.switch(scalar.eq(chosen, np.int8(number)), op(*scalars), result)
        numbers = T.constant(np.arange(len(ops), dtype=trial.dtype)[:, None, None])
        stacked = T.Elemwise(scalar.Composite([chosen] + scalars, [result]))(numbers, *arguments)
        return {names: [stacked[number] for number in range(len(ops))]}

    trial.compare(together, shapes, kinds, more, apart)


def _no_zero_divisor(_, x, y):
    # type: (Any, Any, Any) -> list[Any]
    return [x, np.where(y == 0, 3, y).astype(y.dtype)]


@case()
def arithmetic(trial):
    # type: (Trial) -> None
    _fused(trial, "add sub mul true_div pow maximum minimum arctan2 lt le gt ge eq neq", _TWO)
    _fused(trial, "neg abs_ sgn sqr inv sqrt isnan isinf", _ONE)
    _fused(trial, "ceil floor trunc", _ONE)
    trial.compare(partial(_apart, "int_div mod"), _TWO, ["ties"], _no_zero_divisor)
    trial.compare(partial(_apart, "round_half_to_even round_half_away_from_zero"), _ONE)
    trial.compare(lambda x, y: {"switch": T.switch(x, x, y), "clip": T.clip(x, -1, 1), "pow": x**y}, _TWO)


@case()
def functions(trial):
    # type: (Trial) -> None
    _fused(trial, "exp exp2 expm1 log log2 log10 log1p sinh cosh tanh", _ONE)
    _fused(trial, "sin cos tan arcsin arccos arctan arcsinh arccosh arctanh", _ONE)


@case()
def special(trial):
    # type: (Trial) -> None
    if scalar.basic_scipy.imported_scipy_special:  # the CPU's answers are SciPy's, which an archive lacks
        trial.compare(partial(_apart, "erf erfc erfcx"), _ONE)
        trial.compare(partial(_apart, "erfinv erfcinv"), _ONE, FINITE, lambda _, x: [abs(x) / 2])
        trial.compare(partial(_apart, "gamma gammaln psi"), _ONE, FINITE, lambda _, x: [abs(x) + 1])
    trial.compare(
        lambda x: {"sigmoid": T.nnet.sigmoid(x), "softplus": T.nnet.softplus(x)},
        _ONE,
        more=lambda _, x: [60 * x],
    )


@case(INTEGERS, backends=[GPUARRAY])
def integers(trial):
    # type: (Trial) -> None
    _fused(trial, "add sub mul maximum minimum lt eq and_ or_ xor", _TWO)
    _fused(trial, "int_div mod", _TWO, FINITE, _no_zero_divisor)


@case(FLOATS + ("bool", "int8", "uint64"), backends=[GPUARRAY])
def casts(trial):
    # type: (Trial) -> None
    """C leaves the cast of a negative float to an unsigned type undefined."""
    more = (lambda _, x: [x % np.uint64(200)]) if trial.dtype == "uint64" else None
    targets = ("bool", "float16", "float32", "int64") + ("uint8",) * (trial.dtype not in FLOATS)
    trial.compare(lambda x: {to: T.cast(x, to) for to in targets if to != trial.dtype}, _ONE, FINITE, more)


@case()
def broadcasting(trial):
    # type: (Trial) -> None
    trial.compare(lambda x: {"sizes": 2 * x + 1}, MATRICES, FINITE[:1])
    trial.compare(
        lambda x, row, column, one: {"matrix": x * row - column[:, None] * one},
        [((m, n), (n,), (m,), ()) for m, n in MATRICES],
        FINITE[:1],
    )
    trial.compare(
        lambda x, y: {"five axes": x * y.dimshuffle("x", 1, "x", 0, "x")},
        [((2, 3, 5, 33, 7), (33, 3))],
        FINITE[:1],
    )
