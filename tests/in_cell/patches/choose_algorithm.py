"""Runs Theano's three convolution ops on a stand-in's rankings: choose_algorithm.py SCRATCH CASES_JSON.

A case is {"free": bytes, "dtype": ..., "ranking": [[algorithm, refused, listed bytes, true bytes], ...]}.
"""

import ctypes
import json
import sys

import stand_ins

cudnn = stand_ins.load(
    "stand_in_cudnn.cpp", "libstandin.so", "-L" + stand_ins.STACK + "/cudnn/lib", "-lcudnn"
)
driver = stand_ins.start_gpuarray("90", "gpuarray.preallocate=-1")  # no cache of freed blocks

import numpy  # noqa: E402
import pygpu  # noqa: E402
import theano  # noqa: E402
from theano.gpuarray import GpuArrayType, dnn, get_context  # noqa: E402

OPS = {"forward": dnn.GpuDnnConv, "inputs": dnn.GpuDnnConvGradI, "weights": dnn.GpuDnnConvGradW}
ranking = (ctypes.c_long * 4 * 16).in_dll(cudnn, "stand_in_ranking")
ran = (ctypes.c_long * 4).in_dll(cudnn, "stand_in_ran")
functions = {}


def function(direction, dtype, how):
    if (direction, dtype, how) not in functions:
        arrays = [GpuArrayType(dtype, (False,) * 4)() for _ in range(3)]
        description = dnn.GpuDnnConvDesc("valid", precision=dtype)(numpy.array([4, 3, 3, 3]))
        output = OPS[direction](algo=how + "_on_shape_change")(*arrays + [description])
        mode = theano.Mode(optimizer=None)
        functions[direction, dtype, how] = theano.function(arrays, theano.Out(output, borrow=True), mode=mode)
    return functions[direction, dtype, how]


def run(direction, batch, case):
    shapes = {"x": (batch, 3, 8, 8), "w": (4, 3, 3, 3), "y": (batch, 4, 6, 6)}
    order = {"forward": "xwy", "inputs": "wyx", "weights": "xyw"}[direction]
    arrays = [pygpu.empty(shapes[name], case["dtype"], context=get_context(None)) for name in order]
    for slot, entry in enumerate(case["ranking"]):
        ranking[slot][:] = entry
    ctypes.c_int.in_dll(cudnn, "stand_in_count").value = len(case["ranking"])
    ctypes.c_size_t.in_dll(driver, "stand_in_free_bytes").value = case["free"]
    try:
        function(direction, case["dtype"], case.get("how", "guess"))(*arrays)
    except RuntimeError as error:
        return {"error": str(error).splitlines()[0]}
    return dict(zip(("algorithm", "bytes", "math", "math_when_ranked"), ran))


# Each case has a batch size of its own, so that none is answered from Theano's cache of choices.
cases = sorted(json.loads(sys.argv[2]).items())
stand_ins.answer(
    {name: {d: run(d, i + 1, case) for d in case.get("only", OPS)} for i, (name, case) in enumerate(cases)}
)
