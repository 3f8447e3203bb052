"""Runs the three convolution ops on rankings given to the card: choose_algorithm.py SCRATCH CASES_JSON.

A case is {"free": bytes, "dtype": ..., "ranking": [[algorithm, refused, listed bytes, true bytes], ...]}.
"""

import ctypes
import json
import sys

import harness

harness.start_gpuarray("gpuarray.preallocate=-1")  # no cache of freed blocks

import numpy  # noqa: E402
import pygpu  # noqa: E402
import theano  # noqa: E402
from theano.gpuarray import GpuArrayType, dnn, get_context  # noqa: E402

from smoke.driver import Driver  # noqa: E402

card, driver = ctypes.CDLL("libcuda.so.1"), Driver()
NAMED = {"forward": "small", "inputs": "deterministic", "weights": "deterministic"}  # each is algorithm 1
OPS = {"forward": dnn.GpuDnnConv, "inputs": dnn.GpuDnnConvGradI, "weights": dnn.GpuDnnConvGradW}
ranking = (ctypes.c_long * 4 * 16).in_dll(card, "sim_ranking")
ran = (ctypes.c_long * 4).in_dll(card, "sim_ran")
functions = {}


def function(direction, dtype, how):
    if (direction, dtype, how) not in functions:
        arrays = [GpuArrayType(dtype, (False,) * 4)() for _ in range(3)]
        description = dnn.GpuDnnConvDesc("valid", precision=dtype)(numpy.array([4, 3, 3, 3]))
        output = OPS[direction](algo=NAMED[direction] if how == "named" else how + "_on_shape_change")(
            *arrays + [description]
        )
        mode = theano.Mode(optimizer=None)
        functions[direction, dtype, how] = theano.function(arrays, theano.Out(output, borrow=True), mode=mode)
    return functions[direction, dtype, how]


def run(direction, batch, case):
    shapes = {"x": (batch, 3, 8, 8), "w": (4, 3, 3, 3), "y": (batch, 4, 6, 6)}
    order = {"forward": "xwy", "inputs": "wyx", "weights": "xyw"}[direction]
    arrays = [pygpu.empty(shapes[name], case["dtype"], context=get_context(None)) for name in order]
    for slot, entry in enumerate(case["ranking"]):
        ranking[slot][:] = entry
    ctypes.c_int.in_dll(card, "sim_ranking_length").value = len(case["ranking"])
    with get_context(None):
        ballast = driver.allocate(driver.memory()[0] - case["free"])
        try:
            function(direction, case["dtype"], case.get("how", "guess"))(*arrays)
        except RuntimeError as error:
            return {"error": str(error).splitlines()[0]}
        finally:
            driver.call("cuMemFree_v2", ballast)
    return dict(zip(("algorithm", "bytes", "math", "math_when_ranked"), ran))


# Each case has a batch size of its own, so that none is answered from Theano's cache of choices.
cases = sorted(json.loads(sys.argv[2]).items())
harness.answer(
    {name: {d: run(d, i + 1, case) for d in case.get("only", OPS)} for i, (name, case) in enumerate(cases)}
)
