"""Softmax, cross-entropy, pooling, patches and batch normalisation."""

import importlib
from functools import partial

import numpy as np
import theano
import theano.tensor as T
from theano.tensor.nnet import neighbours
from theano.tensor.signal import pool

from smoke.sweep.cases import BOTH_ROUTES, MATRICES, RELEASE, case, gradients, patterned
from smoke.sweep.inputs import FINITE, NO_NAN

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

_SCORES = MATRICES[:-1] + [(2, 20001)]  # a row that does not fit in shared memory
_IMAGES = [(2, 3, 9, 35), (1, 1, 3, 3), (33, 2, 4, 7), (1, 2, 3, 1031), (0, 3, 5, 5)]


def _masked(random, scores):
    # type: (Any, Any) -> Any
    """Large scores, of which some in each row are masked with -inf. The last never is."""
    scores = (100 + 4 * scores).astype(scores.dtype)
    scores[:, :-1][random.uniform(size=scores[:, :-1].shape) < 0.3] = -np.inf
    return scores


@case(cudnn=BOTH_ROUTES)
def softmax(trial):
    # type: (Trial) -> None
    def graphs(x, bias):
        # type: (Any, Any) -> dict[str, Any]
        return {
            "softmax": T.nnet.softmax(x),
            "with a bias": T.nnet.softmax_with_bias(x, bias),
            "logarithm": T.nnet.logsoftmax(x),
            "gradient": gradients(T.nnet.softmax(x), x),
        }

    shapes = [(shape, shape[1:]) for shape in _SCORES]
    trial.compare(graphs, shapes, FINITE, lambda random, x, bias: [_masked(random, x), bias])
    trial.compare(lambda x: {"undefined": T.nnet.softmax(x)}, MATRICES[1:5], ["infinities", "NaN"])


@case()
def cross_entropy(trial):
    # type: (Trial) -> None
    def graphs(x, bias, labels):
        # type: (Any, Any, Any) -> dict[str, Any]
        outputs = T.nnet.crossentropy_softmax_argmax_1hot_with_bias(x, bias, labels)
        shares = T.nnet.softmax(x)
        dx = T.nnet.crossentropy_softmax_1hot_with_bias_dx
        return {"loss, softmax and argmax": outputs, "gradient": dx(patterned(x[:, 0]), shares, labels)}

    def given(random, x, bias):
        # type: (Any, Any, Any) -> list[Any]
        scores = _masked(random, x)
        labels = np.argmax(np.isfinite(scores) * random.uniform(1, 2, x.shape), 1)
        return [scores, np.round(bias), labels]

    trial.compare(graphs, [(shape, shape[1:]) for shape in _SCORES], FINITE, given)
    trial.compare(
        lambda x, bias, labels: {"label out of range": graphs(x, bias, labels)["loss, softmax and argmax"]},
        [((2, 3), (3,))],
        FINITE[1:],
        lambda _, x, bias: [x, bias, np.array([0, 3])],
    )


def _pooling(trial, function, shapes, variants):
    # type: (Trial, Any, Any, list[Any]) -> None
    """The CPU is no judge of NaN, where its C and its NumPy form differ, nor of ties beside padding."""
    for variant in variants:

        def graphs(x, variant=variant):
            # type: (Any, Any) -> dict[str, Any]
            y, name = function(x, *variant), " ".join(map(str, variant))
            return {name: y, name + ", gradient": gradients(y, x)}

        padded_max = variant[-1] == "max" and any(variant[-2])
        trial.compare(graphs, shapes, FINITE[:1] if padded_max else NO_NAN)


@case(cudnn=BOTH_ROUTES)
def pooling(trial):
    # type: (Trial) -> None
    variants = [((2, 3), True, None, (0, 0), "max"), ((2, 3), False, None, (0, 0), "max")]  # type: list[Any]
    modes = ["max", "average_inc_pad", "average_exc_pad", "sum"]
    variants += [((3, 3), True, (2, 1), (1, 2), mode) for mode in modes]
    variants += [((2, 2), False, (3, 3), (0, 0), mode) for mode in modes[:2]]
    _pooling(trial, pool.pool_2d, _IMAGES, variants if trial.dtype == "float32" else variants[:4:3])


@case(["float32"], BOTH_ROUTES, since=(0, 9))
def pooling_of_volumes(trial):
    # type: (Trial) -> None
    variants = [((2, 3, 2), True, (1, 2, 2), (1, 1, 0), mode) for mode in ("max", "average_inc_pad", "sum")]
    _pooling(trial, pool.pool_3d, [(2, 2, 4, 5, 35)], variants)


@case(["float32", "float64"])
def pooling_twice_differentiated(trial):
    # type: (Trial) -> None
    def graphs(x):
        # type: (Any) -> dict[str, Any]
        y = pool.pool_2d(x, (2, 3), True)
        top = 2 * y
        return {"second": gradients(theano.grad(None, x, known_grads={y: top}), top)}

    trial.compare(graphs, _IMAGES, FINITE)
    if not trial.old:
        op, contiguous = trial.gpu("pool.GpuMaxPoolRop")(True), trial.gpu("basic_ops.gpu_contiguous")
        trial.compare(
            lambda x: {"forward": op(contiguous(x), contiguous(patterned(x)), (2, 3))},
            _IMAGES,
            FINITE[:1],
            cpu=lambda x: {"forward": T.Rop(pool.pool_2d(x, (2, 3), True), x, patterned(x))},
        )


@case(("float16", "float32", "int64"))
def patches(trial):
    # type: (Trial) -> None
    trial.backend.module("neighbours")  # in the old backend, this registers the op
    modes = ["valid", "ignore_borders", "wrap_centered"] + ["half", "full"] * (RELEASE >= (1,))
    trial.compare(
        lambda x: {mode: neighbours.images2neibs(x, (3, 3), (1, 2), mode) for mode in modes},
        [(2, 3, 9, 35), (1, 1, 3, 3), (65, 2, 40, 7), (0, 3, 5, 5)],
        FINITE[:1],
    )


def _normalised(mode, x, *given):
    # type: (str, Any, *Any) -> dict[str, Any]
    bn = importlib.import_module("theano.tensor.nnet.bn")
    axes = (0, 2, 3) if mode == "spatial" else (0,)
    scale, shift, mean, variance = [T.addbroadcast(parameter, *axes) for parameter in given]
    trained = bn.batch_normalization_train(x, scale, shift, mode, 1e-2, 0.25, mean, variance)
    return {
        mode + " training": trained,
        mode + " gradients": gradients(trained[0], x, scale, shift),
        mode + " inference": bn.batch_normalization_test(x, scale, shift, mean, variance, mode, 1e-2),
    }


@case(cudnn=[True], since=(0, 9))
def batch_normalisation(trial):
    # type: (Trial) -> None
    for mode in "spatial", "per-activation":
        shapes = []
        for shape in (4, 3, 5, 7), (33, 2, 1, 1), (3, 257, 2, 1):
            shapes.append((shape,) + ((1, shape[1]) + ((1, 1) if mode == "spatial" else shape[2:]),) * 4)
        trial.compare(
            partial(_normalised, mode),
            shapes,
            ["distinct", "NaN"],
            lambda _, *given: given[:-1] + (abs(given[-1]),),
        )
