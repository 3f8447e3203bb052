"""The ops that make, copy and rearrange arrays."""

import numpy as np
import theano.tensor as T

from smoke.checks import GPUARRAY, OLD
from smoke.sweep.cases import MATRICES, SIZES, case

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

_PLAIN = ["distinct"]
_CUBES = [(2, 33, 5), (3, 5, 257), (4099, 1, 3), (2, 0, 3)]


@case(SIZES + ("float64", "bool"))
def transfers(trial):
    # type: (Trial) -> None
    contiguous = trial.gpu("basic_ops.gpu_contiguous")
    for shapes in MATRICES, [()], [(3, 2, 33, 5)], [(2, 3, 2, 5, 33)]:
        for from_host in False, True:
            trial.compare(
                lambda x: {"copy": contiguous(x)}, shapes, cpu=lambda x: {"copy": x}, from_host=from_host
            )


@case(["float32"], backends=[GPUARRAY])
def between_contexts(trial):
    # type: (Trial) -> None
    """The second context is on the same card."""
    backend = trial.backend.module("type")
    backend.reg_context("other", backend.get_context(None))
    move = trial.gpu("basic_ops.GpuToGpu")("other")
    held = trial.gpu("basic_ops.as_gpuarray_variable")
    trial.compare(
        lambda x: {"move": move(held(x, None))},
        MATRICES,
        _PLAIN,
        cpu=lambda x: {"move": x},
        excluding=["fast_run"],
    )


@case(SIZES)
def shapes(trial):
    # type: (Trial) -> None
    def graphs(x):
        # type: (Any) -> dict[str, Any]
        return {
            "dimshuffle": x.dimshuffle(2, "x", 0, 1),
            "reshape": x.reshape((x.shape[2], x.shape[0] * x.shape[1])),
            "flatten": x.flatten(2),
        }

    trial.compare(graphs, _CUBES, _PLAIN)
    trial.compare(lambda x: {"unknown length": x.reshape((-1, x.shape[2]))}, _CUBES, _PLAIN)


@case(backends=[OLD])
def old_helpers(trial):
    # type: (Trial) -> None
    """Ops that only libraries apply, or that the optimiser makes needless."""

    def graphs(x):
        # type: (Any) -> dict[str, Any]
        held = trial.gpu("basic_ops.as_cuda_ndarray_variable")(x)
        return {
            "shape": trial.gpu("basic_ops.gpu_shape")(held),
            "copy": trial.gpu("basic_ops.CopyOnNegativeStrides")()(held),
        }

    trial.compare(
        graphs,
        _CUBES,
        _PLAIN,
        cpu=lambda x: {"shape": x.shape, "copy": x},
        excluding=["fast_run"],
    )


@case(SIZES)
def allocation(trial):
    # type: (Trial) -> None
    def graphs(x, row, scalar):
        # type: (Any, Any, Any) -> dict[str, Any]
        m, n = x.shape[0], x.shape[1]
        empty = T.AllocEmpty(x.dtype)(2, m, n)
        return {
            "rows": T.alloc(row, m, n),
            "scalar": T.set_subtensor(T.alloc(scalar, 2, m, n)[0], x),
            "zeros": T.set_subtensor(T.zeros((2, m, n), x.dtype)[0], x),
            "empty": T.set_subtensor(empty[:], x.dimshuffle("x", 0, 1)[:, ::-1]),
        }

    trial.compare(graphs, [((m, n), (n,), ()) for m, n in MATRICES], _PLAIN)


@case(SIZES)
def joining(trial):
    # type: (Trial) -> None
    def graphs(x, y):
        # type: (Any, Any) -> dict[str, Any]
        outputs = {}
        for axis in 0, 1, -1:
            first = x.shape[axis] // 3
            outputs["join %d" % axis] = T.concatenate([x, y, x], axis)
            outputs["split %d" % axis] = T.split(x, T.stack([first, x.shape[axis] - first]), 2, axis)
        return outputs

    trial.compare(graphs, [(shape, shape) for shape in MATRICES], _PLAIN)


@case(SIZES)
def triangles(trial):
    # type: (Trial) -> None
    def graphs(x, k):
        # type: (Any, Any) -> dict[str, Any]
        m, n = x.shape[0], x.shape[1]
        return {
            "eye": T.eye(m, n, 0, x.dtype) + x,
            "shifted eye": T.eye(m, n, k, x.dtype) + x,
            "tri": T.tri(m, n, k, x.dtype) + x,
        }

    for k in 0, 2, -2, 40, -40:
        trial.compare(graphs, MATRICES[:5] + MATRICES[-2:], ["ties"], lambda _, x, k=k: [x, np.int64(k)])


@case(SIZES, backends=[GPUARRAY])
def diagonals(trial):
    # type: (Trial) -> None
    offsets = 0, 2, -2, 40
    trial.compare(lambda x: {"of a matrix, %d" % k: T.diagonal(x, k) for k in offsets}, MATRICES, _PLAIN)
    trial.compare(lambda x: {"of a cube, %d" % k: T.diagonal(x, k, 2, 0) for k in offsets}, _CUBES, _PLAIN)
    trial.compare(lambda x: {"made, %d" % k: T.AllocDiag(k)(x) for k in offsets}, [(1,), (33,), (0,)], _PLAIN)
    trial.compare(lambda x: {"made in a cube": T.AllocDiag(1, 2, 0)(x)}, [(3, 33)], _PLAIN)
