"""saved_model.py save FOLDER pickles a model with each protocol. saved_model.py FILE... uses each."""

import json
import pickle
import sys

import numpy
import theano
from theano import tensor
from theano.sandbox import rng_mrg

RandomStreams = getattr(rng_mrg, "MRG_RandomStreams", None) or rng_mrg.MRG_RandomStream  # 1.1 renamed it


class Model(object):
    """A class of the main script, with weights, a graph, a random stream and a compiled function."""

    def __init__(self):
        self.W = theano.shared(numpy.arange(6, dtype="float32").reshape(2, 3), name="W")
        self.b = theano.shared(numpy.ones((1, 3), "float32"), broadcastable=(True, False))
        self.x = tensor.fmatrix()
        self.output = self.x.dot(self.W) + self.b
        self.stream = RandomStreams(1)
        self.noise = self.stream.uniform((2,), dtype="float32", nstreams=2)
        self.raw = self.W.get_value(return_internal_type=True)
        self.compiled = theano.function([], self.W)


def use(path):
    with open(path, "rb") as file:
        model = pickle.load(file, **({"encoding": "latin1"} if sys.version_info[0] > 2 else {}))
    update = (model.W, model.W - theano.grad(model.output.sum(), model.W))
    step = theano.function([model.x], model.output, updates=[update])
    outputs = [step(numpy.float32([[1, 2]])).tolist() for _ in range(2)]
    try:
        model.compiled()
    except RuntimeError as error:
        outputs.append(str(error).split(" was ")[0])
    again = pickle.loads(pickle.dumps([model.W, model.output], 2))[0]
    return [type(again).__name__, model.W.name, again.get_value().tolist(), model.raw.tolist(), outputs]


sys.setrecursionlimit(10000)
if sys.argv[1] == "save":
    model = Model()
    for protocol in {0, 2, pickle.HIGHEST_PROTOCOL}:
        with open("%s/%d.pkl" % (sys.argv[2], protocol), "wb") as file:
            pickle.dump(model, file, protocol)
    print(type(model.W).__name__)
else:
    print(json.dumps(list(map(use, sys.argv[1:]))))
