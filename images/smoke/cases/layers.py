"""The layers that Theano gives to cuDNN unasked, with their gradients."""

import importlib

import numpy as np
import theano
import theano.tensor as T

from smoke import reference
from smoke.comparing import FLOAT32, compare
from smoke.evidence import NotApplicable
from smoke.reference import sample

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401

    from smoke.backends import Backend  # noqa: F401

_EPSILON, _MOMENTUM = 1e-4, 0.25


def _optional(module, function):
    # type: (str, str) -> Any
    """Return a function of Theano's, or None if this release lacks it."""
    try:
        return getattr(importlib.import_module("theano.tensor." + module), function, None)
    except ImportError:
        return None


def _compare_all(names, results, expected):
    # type: (Sequence[str], Sequence[Any], Sequence[Any]) -> None
    for name, got, wanted in zip(names, results, expected):
        compare(name, got, wanted, FLOAT32)


def pool(backend):
    # type: (Backend) -> str
    pool_2d, x = _optional("signal.pool", "pool_2d"), T.ftensor4()
    layers = {"max": (pool_2d or _optional("signal.downsample", "max_pool_2d"))(x, (2, 2), True)}
    if pool_2d and (backend.name != "old" or backend.cudnn):  # the old backend's own kernels only take maxima
        layers["average"] = pool_2d(x, (3, 3), True, (2, 2), (1, 1), "average_inc_pad")
    top, outputs, expected = T.ftensor4(), [], []  # type: tuple[Any, list[Any], list[Any]]
    images, above = sample(14, 3, 5, 18, 26), sample(15, 3, 5, 9, 13)
    for kind, y in sorted(layers.items()):
        outputs += [y, theano.grad(None, x, known_grads={y: top})]
        size, pad = (2, 0) if kind == "max" else (3, 1)
        expected += reference.pool(images, size, 2, pad, kind, above)
    ops = backend.expected_ops(
        cudnn=["GpuDnnPool", "GpuDnnPoolGrad"],
        gpuarray=["GpuPool", "GpuMaxPoolGrad", "GpuAveragePoolGrad"],
        old=["GpuDownsampleFactorMax", "GpuDownsampleFactorMaxGrad"],
    )
    names = [
        name % kind for kind in sorted(layers) for name in ("The %s pooling", "The %s pooling's gradient")
    ]
    _compare_all(names, backend.function([x, top], outputs, ops)(images, above), expected)
    kinds = " and ".join(sorted(layers, reverse=True)).capitalize()
    return "%s pooling, with gradients, matched NumPy's%s." % (kinds, backend.through_cudnn())


def softmax(backend):
    # type: (Backend) -> str
    """Under a cross-entropy, Theano has kernels of its own for both ways. Any other gradient needs cuDNN."""
    x, y, top, labels = T.fmatrix(), T.fmatrix(), T.fmatrix(), T.ivector()
    shares, losses = T.nnet.softmax(x), T.nnet.categorical_crossentropy(T.nnet.softmax(y), labels)
    outputs = [shares, losses, theano.grad(losses.sum(), y)]
    ops = ["GpuCrossentropySoftmaxArgmax1HotWithBias", "GpuCrossentropySoftmax1HotWithBiasDx"]
    ops += backend.expected_ops(["GpuSoftmax"], ["GpuSoftmax"], cudnn=["GpuDnnSoftmax", "GpuDnnSoftmaxGrad"])
    if backend.cudnn:
        outputs.append(theano.grad(None, x, known_grads={shares: top}))
    run = backend.function([x, y, labels] + ([top] if backend.cudnn else []), outputs, ops)
    for rows, classes in (33, 10), (5, 1000):
        scores = 100 + 4 * sample(16, rows, classes)  # these overflow unless the largest is taken off first
        answers = np.random.RandomState(17).randint(classes, size=rows).astype("int32")
        above = sample(18, rows, classes)
        expected = (reference.softmax(scores),) + reference.cross_entropy(scores, answers)
        names = "The softmax", "The cross-entropy", "The cross-entropy's gradient", "The softmax's gradient"
        _compare_all(
            ["%s over %d classes" % (name, classes) for name in names],
            run(scores, scores, answers, *([above] if backend.cudnn else [])),
            expected + (reference.softmax_gradient(scores, above),),
        )
    return "Softmax and cross-entropy, with gradients, matched NumPy's%s." % backend.through_cudnn()


def batchnorm(backend):
    # type: (Backend) -> str
    training, testing = [_optional("nnet.bn", "batch_normalization_" + phase) for phase in ("train", "test")]
    if not training:
        raise NotApplicable("Theano has batch normalisation as an op from 0.9 on.")
    x, top = T.ftensor4(), T.ftensor4()
    parameters = [T.TensorType("float32", (True, False, True, True))() for _ in range(4)]
    scale, shift, mean, variance = parameters
    y, _, _, new_mean, new_variance = training(
        x, scale, shift, "spatial", _EPSILON, _MOMENTUM, mean, variance
    )
    outputs = [y, new_mean, new_variance, testing(x, scale, shift, mean, variance, "spatial", _EPSILON)]
    outputs += theano.grad(None, [x, scale, shift], known_grads={y: top})
    ops = backend.expected_ops(
        cudnn=["GpuDnnBatchNorm", "GpuDnnBatchNormGrad", "GpuDnnBatchNormInference"],
        gpuarray=["GpuElemwise", "GpuCAReduceCuda"],
        old=["GpuElemwise", "GpuCAReduce"],
    )
    run = backend.function([x, top] + parameters, outputs, ops)

    images, above = 1 + 2 * sample(19, 4, 6, 5, 7), sample(20, 4, 6, 5, 7)
    values = [2 + sample(seed, 1, 6, 1, 1) for seed in range(21, 25)]
    scale, shift, mean, variance = values
    batch_mean, batch_variance = reference.channel_statistics(images)
    count = images[:, 0].size
    expected = (
        reference.normalise(images, scale, shift, batch_mean, batch_variance, _EPSILON),
        (1 - _MOMENTUM) * mean + _MOMENTUM * batch_mean,
        (1 - _MOMENTUM) * variance + _MOMENTUM * batch_variance * count / (count - 1),
        reference.normalise(images, scale, shift, mean, variance, _EPSILON),
    ) + reference.batchnorm_gradients(images, scale, _EPSILON, above)
    names = ["The normalised batch", "The running mean", "The running variance", "The batch at test time"]
    names += ["The gradient by " + name for name in ("images", "scale", "shift")]
    _compare_all(names, run(images, above, *values), expected)
    return (
        "Batch normalisation, with gradients and at test time, matched NumPy's%s." % backend.through_cudnn()
    )
