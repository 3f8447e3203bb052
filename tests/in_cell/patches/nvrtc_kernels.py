"""Builds Theano's kernels with the cell's real NVRTC: nvrtc_kernels.py SCRATCH DTYPE [OP...].

Where the cell has ptxas, it then assembles each, as the driver would.
"""

import ctypes
import os
import subprocess
import sys

import harness

card, dtype, wanted = os.environ["SIM_CAPABILITY"], sys.argv[2], sys.argv[3:]
harness.start_gpuarray("dnn.enabled=False")

import pygpu  # noqa: E402
import theano  # noqa: E402
from theano import tensor  # noqa: E402
from theano.gpuarray import get_context  # noqa: E402
from theano.gpuarray.basic_ops import GpuKernelBase  # noqa: E402
from theano.sandbox import multinomial, rng_mrg  # noqa: E402
from theano.tensor import nnet  # noqa: E402
from theano.tensor.nnet.neighbours import images2neibs  # noqa: E402
from theano.tensor.signal.pool import pool_2d  # noqa: E402

PTXAS = os.path.join(harness.STACK, "cuda", "bin", "ptxas")


def array(ndim, dtype=dtype):
    return tensor.TensorType(dtype, (False,) * ndim)()


def expressions():
    v, m, x, volume, labels = array(1), array(2), array(4), array(5), array(1, "int64")
    loss = nnet.crossentropy_softmax_argmax_1hot_with_bias(m, v, labels)[0]
    pooled = [pool_2d(x, (2, 2), True, mode=mode) for mode in ("max", "average_inc_pad")]
    return pooled + [
        nnet.conv2d(x, array(4)),
        nnet.conv3d(volume, array(5)),
        nnet.softmax(array(2)),
        nnet.softmax(array(2) + v),
        theano.grad(loss.sum(), m),
        theano.grad(sum(p.sum() for p in pooled), x),
        x.sum((0, 2, 3)),
        x.max(1),
        tensor.topk(m, 3, sorted=False),
        tensor.cumsum(array(2, "float32"), 0),
        tensor.inc_subtensor(m[labels], array(2)),
        tensor.eye(labels[0], dtype=dtype) * m,
        tensor.tri(labels[0], dtype=dtype) * m,
        images2neibs(x * 2, (2, 2)) * 2,
        multinomial.MultinomialFromUniform("auto")(m * 2, v),
        rng_mrg.mrg_uniform.new(
            theano.gpuarray.as_gpuarray_variable(array(2, "int32"), None), 1, dtype, labels[:1]
        )[1],
    ]


def build(kernel):
    source = kernel.code.replace("\\\\", "\\")  # Theano passes it through a C string
    pygpu.gpuarray.GpuKernel(source, kernel.name, [], context=get_context(None), **kernel.flags)
    ptx = ctypes.c_char_p.in_dll(ctypes.CDLL("libcuda.so.1"), "sim_last_ptx").value
    assert (".target sm_%s" % card).encode() in ptx
    if os.path.exists(PTXAS):
        path = os.path.join(harness.SCRATCH, "kernel.ptx")
        with open(path, "wb") as file:
            file.write(ptx)
        command = [PTXAS, "-O0", "-arch=sm_" + card, path, "-o", os.devnull]
        done = subprocess.run(command, stderr=subprocess.PIPE, universal_newlines=True)
        if done.returncode:
            raise RuntimeError(done.stderr)


results = {}
for node in harness.optimised(expressions()):
    name = type(node.op).__name__
    if isinstance(node.op, GpuKernelBase) and name not in results and name in (wanted or [name]):
        try:
            for kernel in node.op.gpu_kernels(node, "node"):
                build(kernel)
            results[name] = "built"
        except Exception as error:
            results[name] = "\n".join(
                line for line in str(error).splitlines() if "error" in line.lower() and not line[0].isdigit()
            )
harness.answer(results)
