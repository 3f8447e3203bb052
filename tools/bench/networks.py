"""networks.py cnn|lstm [STEPS]: trains a small network in a cell, and prints its times as JSON."""

import json
import sys
import time

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

STARTED = time.time()

import numpy  # noqa: E402
import theano  # noqa: E402
import theano.tensor as T  # noqa: E402
from theano.sandbox.rng_mrg import MRG_RandomStreams  # noqa: E402
from theano.tensor.signal.pool import pool_2d  # noqa: E402

RANDOM, ONE = numpy.random.RandomState(0), numpy.float32(1)
WEIGHTS = []  # type: list[Any]


def weights(*shape):
    # type: (*int) -> Any
    WEIGHTS.append(theano.shared(RANDOM.normal(0, 0.1, shape).astype("float32")))
    return WEIGHTS[-1]


def cnn():
    # type: () -> tuple[Any, Any, tuple[int, ...]]
    """Two convolutions with batch normalisation and pooling, and dropout."""
    layer = images = T.ftensor4()
    for before, after in (1, 8), (8, 16):
        layer = T.nnet.conv2d(layer, weights(after, before, 3, 3))
        mean, variance = layer.mean((0, 2, 3), keepdims=True), layer.var((0, 2, 3), keepdims=True)
        scale, shift = (weights(after).dimshuffle("x", 0, "x", "x") for _ in range(2))
        layer = T.nnet.relu((layer - mean) / T.sqrt(variance + numpy.float32(0.001)) * (ONE + scale) + shift)
        layer = pool_2d(layer, (2, 2), ignore_border=True)
    layer = layer.flatten(2)
    kept = MRG_RandomStreams(1).binomial(layer.shape, p=0.5, dtype="float32", nstreams=64)
    return images, T.dot(layer * kept, weights(64, 10)), (16, 1, 14, 14)


def lstm():
    # type: () -> tuple[Any, Any, tuple[int, ...]]
    sequence, inward, recurrent, bias = T.ftensor3(), weights(8, 128), weights(32, 128), weights(128)

    def step(given, hidden, cell):
        # type: (Any, Any, Any) -> tuple[Any, Any]
        gates = given + T.dot(hidden, recurrent)
        write, keep, show = (T.nnet.sigmoid(gates[:, start : start + 32]) for start in (0, 32, 64))
        cell = keep * cell + write * T.tanh(gates[:, 96:])
        return show * T.tanh(cell), cell

    empty = T.zeros((sequence.shape[1], 32), "float32")
    (hidden, _), _ = theano.scan(step, T.dot(sequence, inward) + bias, [empty, empty])
    return sequence, T.dot(hidden[-1], weights(32, 10)), (12, 16, 8)


def adam(loss):
    # type: (Any) -> list[tuple[Any, Any]]
    count, first, second = theano.shared(ONE), numpy.float32(0.9), numpy.float32(0.999)
    rate, updates = (
        numpy.float32(0.01) * T.sqrt(ONE - second**count) / (ONE - first**count),
        [(count, count + ONE)],
    )
    for weight, gradient in zip(WEIGHTS, T.grad(loss, WEIGHTS)):
        mean, square = (theano.shared(weight.get_value() * 0) for _ in range(2))
        new_mean = first * mean + (ONE - first) * gradient
        new_square = second * square + (ONE - second) * gradient**2
        change = rate * new_mean / (T.sqrt(new_square) + numpy.float32(1e-8))
        updates += [(mean, new_mean), (square, new_square), (weight, weight - T.cast(change, "float32"))]
    return updates


def main(name, steps="3"):
    # type: (str, str) -> None
    data, scores, shape = {"cnn": cnn, "lstm": lstm}[name]()
    labels = T.ivector()
    loss = T.nnet.categorical_crossentropy(T.nnet.softmax(scores + weights(10)), labels).mean()
    train = theano.function([data, labels], loss, updates=adam(loss))
    compiled = time.time() - STARTED
    batch = RANDOM.normal(size=shape).astype("float32"), RANDOM.randint(10, size=16).astype("int32")
    losses, times = [], []
    for _ in range(int(steps)):
        before = time.time()
        losses.append(float(train(*batch)))
        times.append(time.time() - before)
    print(json.dumps({"compiled": compiled, "step": min(times or [0]), "losses": losses[:20]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
