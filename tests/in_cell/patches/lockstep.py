"""Runs the old backend's reduction kernels with no lockstep, on the CPU: lockstep.py SCRATCH.

Answers, for each kernel, the lengths of input for which its result differs from NumPy's.
"""

import ctypes
import os

import stand_ins

stand_ins.add_flags("device=cpu", "cuda.enabled=False")

import numpy  # noqa: E402
from theano import scalar  # noqa: E402
from theano.sandbox.cuda import basic_ops, nnet  # noqa: E402

CALLS = r"""
float buf[4096];
#define CALL(name, kernel) \
  extern "C" void name(int n, float *x, float *z) { launch(std::min(n, 256), [=] { kernel; }); }
CALL(sum, kernel_reduce_ccontig_sum(n, x, z))
CALL(maximum, kernel_reduce_ccontig_max(n, x, z))
CALL(softmax, kSoftmax_a(1, n, x, n, 1, z, n, 1))
CALL(long_softmax, kSoftmax_fixed_shareda(1, n, x, n, 1, z, n, 1))
"""


def source(op, ndim, name):
    node = op.make_node(basic_ops.CudaNdarrayType((False,) * ndim)())
    return op.c_support_code_apply(node, name)


def softmax(x):
    return numpy.exp(x) / numpy.exp(x).sum()


path = os.path.join(stand_ins.SCRATCH, "kernels.cpp")
with open(path, "w") as file:
    file.write('#include "%s/one_thread_at_a_time.h"\n#define __shared__\n' % stand_ins.HERE)
    file.write("extern float buf[];\n")
    file.write(source(basic_ops.GpuCAReduce((1,), scalar.add), 1, "sum"))
    file.write(source(basic_ops.GpuCAReduce((1,), scalar.maximum), 1, "max"))
    file.write(source(nnet.GpuSoftmax(), 2, "a") + CALLS)
kernels = stand_ins.load(path, "libkernels.so", "-Dnpy_float32=float")

wrong = {}
for name, expected in (
    ("sum", numpy.sum),
    ("maximum", numpy.max),
    ("softmax", softmax),
    ("long_softmax", softmax),
):
    wrong[name] = []
    for length in list(range(1, 70)) + [255, 256, 257, 1000]:
        x = numpy.linspace(1, 2, length).astype("float32")
        z = numpy.zeros(numpy.size(expected(x)), "float32")
        getattr(kernels, name)(length, ctypes.c_void_p(x.ctypes.data), ctypes.c_void_p(z.ctypes.data))
        if not numpy.allclose(z, expected(x), rtol=1e-5):
            wrong[name].append(length)
stand_ins.answer(wrong)
