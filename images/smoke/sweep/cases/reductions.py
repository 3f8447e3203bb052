"""Sums, extremes, running sums and the largest k."""

import itertools
from functools import partial

import numpy as np
import theano.tensor as T

from smoke.checks import GPUARRAY
from smoke.sweep.cases import BOTH_ROUTES, FLOATS, MATRICES, case
from smoke.sweep.inputs import FINITE, NO_NAN

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

_AXES = 0, 1, None
_ALL = FLOATS + ("int8", "uint8", "int32", "int64")


def _small(trial, shapes):
    # type: (Trial, list[Any]) -> list[Any]
    """float16 cannot hold the sums of the largest."""
    return [shape for shape in shapes if trial.dtype != "float16" or max(shape) < 5000]


def _nearly_one(_, x):
    # type: (Any, Any) -> list[Any]
    """Factors whose product neither overflows nor vanishes, in any order."""
    return [np.where(np.isfinite(x) & (abs(x) < 3), np.where(x < -1.9, -1, 1), x).astype(x.dtype)]


@case(_ALL, BOTH_ROUTES)
def sums(trial):
    # type: (Trial) -> None
    """cuDNN takes a float32 sum only if it is accumulated in float32."""
    wide = {"float16": "float32"}.get(trial.dtype, trial.dtype) if trial.backend.cudnn else None
    if wide and wide not in FLOATS:
        return
    trial.compare(
        lambda x: {"sum %s" % axis: x.sum(axis, acc_dtype=wide) for axis in _AXES},
        _small(trial, MATRICES),
        more=lambda _, x: [x + np.asarray(1, x.dtype)],  # or they cancel
        cpu=lambda x: {"sum %s" % axis: x.sum(axis) for axis in _AXES},
    )
    trial.compare(
        lambda x: {"product": x.prod(1, acc_dtype=wide)},
        MATRICES[:3] + MATRICES[-2:],
        ["ties", "NaN"],
        _nearly_one,
        lambda x: {"product": x.prod(1)},
    )
    if trial.dtype in FLOATS:
        trial.compare(
            lambda x: {"squares": T.sqr(x).sum(1, acc_dtype=wide), "sizes": abs(x).sum(0, acc_dtype=wide)},
            _small(trial, MATRICES),
            cpu=lambda x: {"squares": T.sqr(x).sum(1), "sizes": abs(x).sum(0)},
        )


@case(["float32"])
def every_set_of_axes(trial):
    # type: (Trial) -> None
    """Each set has a kernel of its own."""
    for shapes in (
        [(33, 5, 7), (3, 257, 2), (2, 3, 1025), (2, 0, 3)],
        [(5, 3, 33, 7), (33, 2, 3, 257), (2, 35, 9, 1)],
    ):
        axes = range(len(shapes[0]))
        sets = [chosen for count in axes for chosen in itertools.combinations(axes, count + 1)]
        trial.compare(
            lambda x, sets=sets: {"sum %s of %d" % (s, x.ndim): x.sum(list(s)) for s in sets},
            shapes,
            FINITE[:1],
            lambda _, x: [x + 1],
        )


def _maxima(axis, x):
    # type: (int | None, Any) -> dict[str, Any]
    return {"max %s" % axis: x.max(axis)}


@case(_ALL, BOTH_ROUTES)
def extremes(trial):
    # type: (Trial) -> None
    if trial.backend.cudnn and (trial.old or trial.dtype not in FLOATS):
        return
    for axis in _AXES:
        maxima = partial(_maxima, axis)
        trial.compare(maxima, MATRICES, numpy=maxima)
    trial.compare(lambda x: {"min": x.min(1)}, MATRICES[:5], numpy=lambda x: {"min": x.min(1)})
    if trial.dtype in FLOATS:
        trial.compare(lambda x: {"largest size": abs(x).max(0)}, MATRICES[:5])
    trial.compare(lambda x: {"max of a cube": x.max([0, 2])}, [(5, 33, 7), (1, 3, 1)])


@case(_ALL, BOTH_ROUTES, backends=[GPUARRAY])
def argmax(trial):
    # type: (Trial) -> None
    if trial.backend.cudnn and trial.dtype not in FLOATS:
        return
    trial.compare(lambda x: {"both %s" % axis: T.max_and_argmax(x, axis) for axis in _AXES}, MATRICES)
    trial.compare(lambda x: {"argmax": T.argmax(x, 1), "argmin": T.argmin(x, 0)}, MATRICES[:5])
    trial.compare(lambda x: {"of a cube": T.max_and_argmax(x, [0, 2])}, [(5, 33, 7), (1, 3, 1)])


@case(["float32", "int8", "bool"], backends=[GPUARRAY])
def logic(trial):
    # type: (Trial) -> None
    trial.compare(lambda x: {"all": T.all(x, 1), "any": T.any(x, 0), "count": (x > 0).sum()}, MATRICES)


@case(["float32"])
def running(trial):
    # type: (Trial) -> None
    """The card has these only in float32."""
    trial.compare(
        lambda x: {"of a vector": T.cumsum(x)},
        [(1,), (2,), (33,), (1025,), (4099,), (65539,), (0,)],
        more=lambda _, x: [x + 1],
    )
    trial.compare(
        lambda x: {"sum %s" % axis: T.cumsum(x, axis) for axis in _AXES}, MATRICES, more=lambda _, x: [x + 1]
    )
    trial.compare(
        lambda x: {"of a cube %d" % axis: T.cumsum(x, axis) for axis in (0, 1, -1)},
        [(5, 33, 7), (2, 3, 1027)],
    )
    trial.compare(lambda x: {"product": T.cumprod(x, 1)}, MATRICES[:5], ["ties", "NaN"], _nearly_one)


@case(FLOATS + ("int8", "uint8", "int32", "int64"), backends=[GPUARRAY])
def topk(trial):
    # type: (Trial) -> None
    """The order of its outputs is not defined, nor which of equal values it takes."""

    def graphs(x, k):
        # type: (Any, Any) -> dict[str, Any]
        values, places = T.topk_and_argtopk(x, k, 1, sorted=False)
        return {"topk": [T.sort(values), T.sort(x[T.arange(x.shape[0])[:, None], places])]}

    for k in 1, 3, -2:
        shapes = [(3, 31), (33, 5), (5, 257), (2, 1025), (2, 4099), (0, 3)]
        trial.compare(graphs, shapes, NO_NAN, lambda _, x, k=k: [x, np.int64(k)])
