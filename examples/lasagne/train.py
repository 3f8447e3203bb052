"""A small Lasagne network that learns to tell horizontal bars from vertical ones, by cuDNN on a card."""

from __future__ import print_function

import sys

import numpy as np
import theano
import theano.tensor as T
from lasagne import layers, nonlinearities, objectives

if theano.config.device.startswith("gpu"):
    from lasagne.layers.dnn import Conv2DDNNLayer as Convolution
    from lasagne.layers.dnn import MaxPool2DDNNLayer as Pooling
else:
    from lasagne.layers import Conv2DLayer as Convolution
    from lasagne.layers import MaxPool2DLayer as Pooling

SIDE = 12


def bars(count):
    # type: (int) -> tuple
    images = np.random.normal(0, 0.1, (count, 1, SIDE, SIDE)).astype("float32")
    labels = np.random.randint(0, 2, (count, 1)).astype("float32")
    for image, vertical in zip(images, labels):
        view = image[0].T if vertical else image[0]
        view[np.random.randint(1, SIDE - 1)] += 1
    return images, labels


def main():
    # type: () -> int
    np.random.seed(0)
    images, labels = T.ftensor4(), T.fmatrix()
    network = layers.InputLayer((None, 1, SIDE, SIDE), images)
    network = Convolution(network, 4, 3)
    network = Pooling(network, 5)
    network = layers.DenseLayer(network, 1, nonlinearity=nonlinearities.sigmoid)
    guesses = layers.get_output(network)
    loss = objectives.binary_crossentropy(guesses, labels).mean()
    updates = [(weights, weights - 0.5 * T.grad(loss, weights)) for weights in layers.get_all_params(network)]
    step = theano.function([images, labels], guesses, updates=updates)
    for _ in range(200):
        batch, truth = bars(64)
        accuracy = np.mean((step(batch, truth) > 0.5) == truth)
    print("accuracy with %s, on the last new batch: %.2f" % (Convolution.__name__, accuracy))
    return 0 if accuracy > 0.9 else 1


if __name__ == "__main__":
    sys.exit(main())
