"""Starts the old backend on the card and builds ops with the cell's real nvcc.

old_backend.py SCRATCH FLAGS [OP...]; the op "all" stands for every GPU op in the graph.
"""

import os
import re
import subprocess
import sys

import harness

flags, wanted = sys.argv[2], sys.argv[3:]
harness.add_flags("device=gpu0", "force_device=False", "enable_initial_driver_test=False", flags)

import theano  # noqa: E402
from theano import tensor  # noqa: E402
from theano.sandbox import cuda  # noqa: E402
from theano.sandbox.cuda.nnet import GpuSoftmax  # noqa: E402
from theano.tensor import nnet  # noqa: E402
from theano.tensor.signal.pool import pool_2d  # noqa: E402


def architectures(library):
    with open(library, "rb") as stream:
        if b".nv_fatbin" not in stream.read():
            return []
    listing = subprocess.check_output(["cuobjdump", "--list-elf", library]).decode()
    return sorted(set(re.findall(r"sm_\d+", listing)))


def expressions():
    v, m, x, w, labels = (
        tensor.fvector(),
        tensor.fmatrix(),
        tensor.ftensor4(),
        tensor.ftensor4(),
        tensor.lvector(),
    )
    convolved = nnet.conv2d(x, w)
    loss = nnet.crossentropy_softmax_argmax_1hot_with_bias(m, v, labels)[0]
    draws = [
        op(cuda.CudaNdarrayType((False,)), seed=1, destructive=False)(theano.gof.generic(), tensor.ivector())[
            1
        ]
        for op in (cuda.rng_curand.CURAND_Normal, cuda.rng_curand.CURAND_Uniform)
    ]
    return (
        draws
        + theano.grad((convolved**2).sum(), [x, w])
        + [
            theano.grad(loss.sum(), m),
            theano.grad((pool_2d(x, (2, 2), True) ** 2).sum(), x),
            nnet.softmax(m * m),
            nnet.softmax(m.dot(m) + v),
            tensor.inc_subtensor((m * 2)[labels], m),
            tensor.batched_dot(x[0], w[0]),
            (x * x).sum((0, 2, 3)),
        ]
    )


result = {
    "core": architectures(cuda.cuda_ndarray_so),
    "core_built_at": os.stat(cuda.cuda_ndarray_so).st_mtime,
    "started": cuda.cuda_enabled,
    "ops": {},
}
if wanted:
    nodes = [node for node in harness.optimised(expressions()) if isinstance(node.op, cuda.GpuOp)]
    result["graph"] = sorted({type(node.op).__name__ for node in nodes})
    legacy = cuda.blas.GpuConv("valid", imshp=(3, 8, 8), kshp=(3, 3), max_threads_dim0=1024)
    # With cuDNN, the optimiser chooses neither of these.
    nodes += [legacy.make_node(cuda.ftensor4(), cuda.ftensor4()), GpuSoftmax().make_node(cuda.fmatrix())]
    for node in nodes:
        name = type(node.op).__name__
        if name not in result["ops"] and (name in wanted or wanted == ["all"]):
            result["ops"][name] = architectures(harness.link(node))
harness.answer(result)
