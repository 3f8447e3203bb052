"""The smallest case of each fault that the sweep has found in a stock release. They run only on a card.

Each compiles one function, in which any op may stay on the CPU. Theano takes a view on the host where it can,
so a case that needs one on the card doubles its input there, and returns the whole of that too.
"""

import importlib

import numpy as np
import theano
import theano.tensor as T

from smoke import internals, reference
from smoke.comparing import FLOAT32, compare
from smoke.reference import sample

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.backends import Backend  # noqa: F401


def _module(name):
    # type: (str) -> Any
    return importlib.import_module("theano." + name)


def _run(backend, inputs, outputs, *arguments):
    # type: (Backend, list[Any], list[Any], *Any) -> list[Any]
    return list(backend.function(inputs, outputs, None)(*arguments))


def argmax_under_cross_entropy(backend):
    # type: (Backend) -> None
    """Classes 2 and 257 tie, and the later one falls to the earlier thread."""
    x, labels, scores = T.fmatrix(), T.ivector(), np.zeros((1, 258), "float32")
    scores[0, [2, 257]] = 1
    argmax = T.nnet.crossentropy_softmax_argmax_1hot_with_bias(x, T.zeros_like(x[0]), labels)[2]
    compare("The argmax under a cross-entropy", _run(backend, [x, labels], [argmax], scores, [0])[0], [2])


def masked_rows(backend):
    # type: (Backend) -> None
    x, rows = T.fmatrix(), np.array([[-np.inf, -np.inf], [1, np.nan]], "float32")
    maxima, places = _run(backend, [x], list(T.max_and_argmax(x, 1)), rows)
    compare("The argmax of a row of -inf, and of one with NaN", places, [0, 1])
    compare("Whether the maxima of those rows are finite", np.isfinite(maxima), [0, 0])


def reversed_rows(backend):
    # type: (Backend) -> None
    x, rows = T.fmatrix(), sample(27, 2, 3)
    twice = 2 * x
    maxima, _ = _run(backend, [x], [twice[:, ::-1].max(1), twice], rows)
    compare("The maxima of reversed rows", maxima, 2 * rows.max(1))


def negative_index_arrays(backend):
    # type: (Backend) -> None
    x, i, j, values = T.fmatrix(), T.lvector(), T.lvector(), sample(28, 2, 3)
    compare(
        "x[[1], [-1]]", _run(backend, [x, i, j], [(2 * x)[i, j]], values, [1], [-1])[0], 2 * values[1, -1:]
    )


def product_over_no_terms(backend):
    # type: (Backend) -> None
    a, x, y, values = T.fmatrix(), T.fvector(), T.fvector(), sample(29, 3)
    (got,) = _run(backend, [a, x, y], [2 * y + a.dot(x)], sample(0, 3, 0), sample(0, 0), values)
    compare("2y + A.dot(x), where A has no columns", got, 2 * values)


def empty_diagonal(backend):
    # type: (Backend) -> None
    x = T.ftensor3()
    (got,) = _run(backend, [x], [T.diagonal(2 * x, 1, 1, 2)], sample(0, 0, 3, 3))
    compare("The shape of an empty array's diagonal", np.shape(got), [0, 2])


def sparse_blocks_of_a_view(backend):
    # type: (Backend) -> None
    w, x, at = T.ftensor4(), T.ftensor3(), T.lmatrix()
    twice, weights, values = 2 * w, sample(30, 1, 1, 4, 4), sample(31, 1, 1, 2)
    multiply = _module("tensor.nnet.blocksparse").sparse_block_gemv
    y = multiply(T.zeros_like(x), twice[:, :, ::2, ::2], x, at, at)
    got, _ = _run(backend, [w, x, at], [y, twice], weights, values, [[0]])
    compare("A block-sparse product with a view", got, 2 * values.dot(weights[0, 0, ::2, ::2]), FLOAT32)


def sparse_blocks_in_float64(backend):
    # type: (Backend) -> None
    w, x, at, values = T.dtensor4(), T.dtensor3(), T.lmatrix(), sample(40, 1, 1, 2).astype("float64")
    gradient = _module("tensor.nnet.blocksparse").sparse_block_outer(w, x, x, at, at)
    (got,) = _run(backend, [w, x, at], [gradient], np.zeros((1, 1, 2, 2)), values, [[0]])
    compare("A block-sparse product's gradient in float64", got[0, 0], np.outer(values, values), FLOAT32)


def empty_batch(backend):
    # type: (Backend) -> None
    x, filters, top = T.ftensor4(), T.ftensor4(), T.ftensor4()
    gradient = theano.grad(None, filters, known_grads={backend.convolve(x, filters): top})
    none = sample(0, 0, 1, 3, 3)
    (got,) = _run(backend, [x, filters, top], [gradient], none, sample(39, 1, 1, 3, 3), none)
    compare("The filters' gradient for an empty batch", got, np.zeros((1, 1, 3, 3)))


def sum_pooling_gradient(backend):
    # type: (Backend) -> None
    x, top, above = T.ftensor4(), T.ftensor4(), sample(32, 1, 2, 1, 1)
    y = _module("tensor.signal.pool").pool_2d(x, (2, 2), True, mode="sum")
    (got,) = _run(
        backend, [x, top], [theano.grad(None, x, known_grads={y: top})], sample(33, 1, 2, 2, 2), above
    )
    compare("The gradient of sum pooling", got, above * np.ones((2, 2)))


def volume_pooling_gradient(backend):
    # type: (Backend) -> None
    """cuDNN does not take a pooling that keeps the border."""
    x, top = [T.TensorType("float32", (False,) * 5)() for _ in range(2)]
    y = _module("tensor.signal.pool").pool_3d(x, (1, 1, 2), False, mode="average_inc_pad")
    volume, above = sample(37, 1, 1, 2, 1, 2), sample(38, 1, 1, 2, 1, 1)
    (got,) = _run(backend, [x, top], [theano.grad(None, x, known_grads={y: top})], volume, above)
    compare("The gradient of 3D average pooling", got, above * np.ones(2) / 2)


def pooling_second_derivative(backend):
    # type: (Backend) -> None
    x = T.ftensor4()
    y = _module("tensor.signal.pool").pool_2d(x, (2, 2), True)
    top = 2 * y
    second = theano.grad(None, top, known_grads={theano.grad(None, x, known_grads={y: top}): x})
    (got,) = _run(backend, [x], [second], np.ones((1, 1, 2, 2), "float32"))
    compare("Max pooling's second derivative at a tie", got, [[[[4]]]])


def batchnorm_of_a_view(backend):
    # type: (Backend) -> None
    x, top, both = T.ftensor4(), T.ftensor4(), T.TensorType("float32", (True, False, True, True))()
    y = _module("tensor.nnet.bn").batch_normalization_train(x, both[:, ::2], both[:, 1::2], "spatial", 1e-4)[
        0
    ]
    images, above, values = sample(34, 4, 2, 1, 1), sample(35, 4, 2, 1, 1), 2 + sample(36, 1, 4, 1, 1)
    (got,) = _run(
        backend, [x, top, both], [theano.grad(None, x, known_grads={y: top})], images, above, values
    )
    wanted = reference.batchnorm_gradients(images, values[:, ::2], 1e-4, above)[0]
    compare("Batch normalisation's gradient, where the scale is a view", got, wanted, FLOAT32)


def no_uniforms(backend):
    # type: (Backend) -> None
    count = T.iscalar()
    uniforms = internals.find("MRG")(seed=1234).uniform((count,), dtype="float32", nstreams=2)
    compare("The shape of no uniforms", np.shape(_run(backend, [count], [uniforms], 0)[0]), [0])


def choice_from_a_view(backend):
    # type: (Backend) -> None
    x, draws, odds = T.fmatrix(), T.fvector(), np.array([[0, 0], [1, 0], [0, 1]], "float32")
    choices = _module("sandbox.multinomial").ChoiceFromUniform("int64")(x.T, draws, 1)
    (got,) = _run(backend, [x, draws], [choices], odds, np.array([0.5, 0.5], "float32"))
    compare("Choices by a transposed matrix of odds", got, [[1], [2]])
