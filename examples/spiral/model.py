"""A network with one hidden layer."""

import numpy
import theano
from theano import tensor


class Model(object):
    def __init__(self):
        random = numpy.random.RandomState(0)
        shapes = [(2, 64), (64,), (64, 3), (3,)]
        self.weights = [theano.shared(random.normal(0, 0.5, shape).astype("float32")) for shape in shapes]
        self.losses = []

    def probabilities(self, inputs):
        first, bias, second, offset = self.weights
        return tensor.nnet.softmax(tensor.tanh(inputs.dot(first) + bias).dot(second) + offset)
