"""Runs topk, whose kernels vote across a warp: topk.py SCRATCH."""

import harness

harness.start_gpuarray("dnn.enabled=False")

import numpy  # noqa: E402
import theano  # noqa: E402
from theano.gpuarray import GpuArrayType, sort  # noqa: E402

x, k = GpuArrayType("int32", (False,))(), theano.tensor.lscalar()
top = theano.function([x, k], sort.GpuTopKOp(sorted=False, return_indices=False)(x, k))
random, results = numpy.random.RandomState(0), {}
for length in (50, 1024, 1025, 2048, 3000):  # from 1025 on, another kernel loops over the row
    for count, distinct in [(1, 10000), (40, 10000), (-7, 10000), (20, 5)]:
        values = random.randint(distinct, size=length).astype("int32")
        expected = sorted(values)[-count:] if count > 0 else sorted(values)[:-count]
        right = sorted(numpy.asarray(top(values, count))) == expected
        results["top %d of %d" % (count, length)] = "right" if right else "wrong"
harness.answer(results)
