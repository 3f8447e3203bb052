"""Compiles a function of several modules while it is being imported, as many projects do, and checks it."""

import numpy
import theano
import theano.tensor as T

NAMES = ["exp", "sin", "cos", "tanh", "sqrt"]
given, x = numpy.linspace(0.1, 1, 6).astype("float32").reshape(2, 3), T.fmatrix()
function = theano.function([x], [getattr(T, name)(x) for name in NAMES] + [x.sum(0), x.T.reshape((6,))])
expected = [getattr(numpy, name)(given) for name in NAMES] + [given.sum(0), given.T.reshape(6)]
assert all(numpy.allclose(got, wanted) for got, wanted in zip(function(given), expected))
print("right, with %d GPU ops" % sum("Gpu" in str(node.op) for node in function.maker.fgraph.apply_nodes))
