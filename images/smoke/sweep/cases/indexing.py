"""Slices and index arrays: reading, setting and adding."""

import numpy as np
import theano.tensor as T

from smoke.checks import GPUARRAY
from smoke.sweep.cases import FLOATS, MATRICES, SIZES, case

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

_PLAIN = ["distinct"]
_ROWS = [shape for shape in MATRICES if shape[0]]
_ADDED = FLOATS + ("int8", "int32", "int64", "uint32")


def _three_ways(name, x, index, y=None):
    # type: (str, Any, Any, Any) -> dict[str, Any]
    """What is written depends on the index alone, so a repeated index has one answer."""
    y = x[index] * 2 if y is None else y
    return {
        "read " + name: x[index],
        "set " + name: T.set_subtensor(x[index], y),
        "add " + name: T.inc_subtensor(x[index], y),
    }


def _indices(random, length, count):
    # type: (Any, int, int) -> Any
    """With repeats, and from the end."""
    return random.randint(-length, length, count).astype("int64")


@case(SIZES)
def slices(trial):
    # type: (Trial) -> None
    indices = {
        "steps": np.s_[1::2, ::-3],
        "row": np.s_[-1],
        "beyond": np.s_[-70000:70000, 9:2],
        "cell": (0, -1),
    }
    for name, index in sorted(indices.items()):
        trial.compare(lambda x, name=name, index=index: _three_ways(name, x, index), MATRICES, _PLAIN)
    trial.compare(
        lambda x, y: _three_ways("broadcast", x, np.s_[::-2], y),
        [((m, n), (n,)) for m, n in MATRICES],
        _PLAIN,
    )
    trial.compare(lambda x: _three_ways("overlap", x, np.s_[1:], x[:-1]), MATRICES, _PLAIN)


def _rows(trial, graphs, cpu=None):
    # type: (Trial, Any, Any) -> None
    def given(random, x, y):
        # type: (Any, Any, Any) -> list[Any]
        rows = _indices(random, len(x), len(y))
        return [x, y, rows, random.permutation(max(len(x), len(y)))[: len(y)] % len(x)]

    counts = [(shape, (min(shape[0], 4099),) + shape[1:]) for shape in _ROWS] + [((3, 5), (0, 5))]
    trial.compare(graphs, counts, ["distinct", "ties"], given, cpu)


@case(_ADDED)
def rows(trial):
    # type: (Trial) -> None
    def graphs(x, y, repeated, different):
        # type: (Any, Any, Any, Any) -> dict[str, Any]
        return {
            "read": x[repeated],
            "add": T.inc_subtensor(x[repeated], y),
            "add a row": T.inc_subtensor(x[repeated], 2 * x[0]),
            "set": T.set_subtensor(x[different], y),
        }

    _rows(trial, graphs)
    for shape in (33,), (5, 3, 33):
        trial.compare(
            lambda x, at: _three_ways("%d axes" % x.ndim, x, at),
            [shape],
            ["ties"],
            lambda random, x: [x, _indices(random, len(x), 40)],
        )


@case(["float32", "int64"])
def rows_without_atomics(trial):
    # type: (Trial) -> None
    """Theano takes this op where the other does not apply."""
    op = trial.gpu(
        "basic_ops.GpuAdvancedIncSubtensor1" if trial.old else "subtensor.GpuAdvancedIncSubtensor1"
    )
    trial.compare(
        lambda x, y, at: {"add": op()(x, y, at)},
        [((5, 33), (9, 33)), ((5, 33), (0, 33))],
        _PLAIN,
        lambda random, x, y: [x, y, _indices(random, len(x), len(y))],
        lambda x, y, at: {"add": T.inc_subtensor(x[at], y)},
    )


@case(["float32"])
def rows_out_of_range(trial):
    # type: (Trial) -> None
    for row in 5, -6:
        trial.compare(
            lambda x, at, row=row: _three_ways("row %d" % row, x, at, T.ones((2, 3), x.dtype)),
            [(5, 3)],
            ["ties"],
            lambda _, x, row=row: [x, np.array([0, row], "int64")],
        )


@case(["float16", "float32", "int64"], backends=[GPUARRAY])
def index_arrays(trial):
    # type: (Trial) -> None
    def graphs(x, i, j):
        # type: (Any, Any, Any) -> dict[str, Any]
        indices = {
            "pairs": (i, j),
            "last two": (slice(None), j, i),
            "apart": (i, slice(None, None, -1), j),
            "grid": (i[:, None], j[None, :]),
            "new axis": (None, i, 1),
            "after a number": (1, slice(None), j),
        }
        return {name: x[index] for name, index in indices.items()}

    for count in 40, 0:
        trial.compare(
            graphs,
            [(5, 7, 33)],
            ["ties"] + _PLAIN * (trial.dtype != "float16"),
            lambda random, x, count=count: [x, _indices(random, 5, count), _indices(random, 7, count)],
        )


@case(["float32"], backends=[GPUARRAY])
def index_arrays_out_of_range(trial):
    # type: (Trial) -> None
    trial.compare(
        lambda x, i, j: {"pairs": x[i, j]},
        [(5, 3)],
        ["ties"],
        lambda _, x: [x, np.array([0, 1]), np.array([0, 3])],
    )


@case(["float32", "int64"], backends=[GPUARRAY])
def masks(trial):
    # type: (Trial) -> None
    trial.compare(lambda x: {"elements": x[x > 0], "rows": x[x[:, 0] > 0]}, MATRICES[:5], _PLAIN)


@case(["float32", "int64"], backends=[GPUARRAY])
def adding_by_index_arrays(trial):
    # type: (Trial) -> None
    """Theano leaves this to the CPU, unless a program asks for these ops."""
    pairs = trial.gpu("subtensor.GpuAdvancedIncSubtensor")
    mask = trial.gpu("subtensor.GpuAdvancedBooleanIncSubtensor") or pairs
    trial.compare(
        lambda x, y, i, j, chosen: {"pairs": pairs()(x, y, i, j), "mask": mask()(x, y[0], chosen)},
        [((5, 7), (40,))],
        _PLAIN,
        lambda random, x, y: [x, y, _indices(random, 5, 40), _indices(random, 7, 40), x > 0],
        lambda x, y, i, j, chosen: {"pairs": T.inc_subtensor(x[i, j], y), "mask": x + chosen * y[0]},
    )
