"""Runs the old backend's reductions: lockstep.py SCRATCH.

Answers, for each, the lengths of input for which its result differs from NumPy's.
"""

import harness

harness.add_flags("device=gpu0", "force_device=True", "enable_initial_driver_test=False")

import numpy  # noqa: E402
import theano  # noqa: E402
from theano.sandbox import cuda  # noqa: E402

x = cuda.fmatrix()
outputs = {
    "sum": (cuda.basic_ops.GpuCAReduce((1, 1), theano.scalar.add)(x), numpy.sum),
    "maximum": (cuda.basic_ops.GpuCAReduce((1, 1), theano.scalar.maximum)(x), numpy.max),
    "softmax": (cuda.nnet.GpuSoftmax()(x), lambda row: numpy.exp(row) / numpy.exp(row).sum()),
}
wrong = {}
for name, (output, expected) in outputs.items():
    run, wrong[name] = theano.function([x], output), []
    for length in list(range(1, 70)) + [255, 256, 257, 1000, 13000]:  # the last is too long for shared memory
        row = numpy.linspace(1, 2, length).astype("float32")[None]
        if not numpy.allclose(numpy.asarray(run(row)), expected(row), rtol=1e-4):
            wrong[name].append(length)
harness.answer(wrong)
