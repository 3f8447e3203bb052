"""Pickles a model whose weights are on the card, with each protocol: save_model.py SCRATCH [FLAG...]"""

import collections
import os
import pickle
import sys

import harness

harness.add_flags(*sys.argv[2:])

import numpy  # noqa: E402
import theano  # noqa: E402


class Layer(object):
    def __init__(self):
        self.W = theano.shared(numpy.arange(6, dtype="float32").reshape(2, 3), name="W")
        self.output = theano.tensor.fmatrix().dot(self.W)


layer = Layer()
bias = theano.shared(numpy.float32([7, 8, 9])).get_value(return_internal_type=True)
model = {"layers": [layer], "extras": collections.OrderedDict(bias=bias), "epoch": 3}
files = [os.path.join(harness.SCRATCH, "model%d.pkl" % n) for n in range(pickle.HIGHEST_PROTOCOL + 1)]
for protocol, name in enumerate(files):
    with open(name, "wb") as file:
        pickle.dump(model, file, protocol)
harness.answer({"files": files, "types": [type(layer.W.container.data).__name__, type(bias).__name__]})
