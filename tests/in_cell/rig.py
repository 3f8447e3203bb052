"""Asks the simulated card for one thing, by name: rig.py NAME. Prints what came back."""

import ctypes
import os
import sys

import numpy as np
import pygpu

from smoke import libraries
from smoke.driver import Driver

context = pygpu.init("cuda0")


def run(body, threads=64):
    """Runs one block in which each thread sets `out` from its number, `t`."""
    source = (
        'extern "C" __global__ void k(int *all) { int t = threadIdx.x, out = -1; %s; all[t] = out; }' % body
    )
    result = pygpu.zeros((threads,), "int32", context=context)
    kernel = pygpu.gpuarray.GpuKernel(source, "k", [pygpu.gpuarray.GpuArray], context=context)
    kernel(result, gs=1, ls=threads)
    return np.asarray(result).tolist()


def warps():
    return [
        run("out = t; for (int d = 16; d; d /= 2) out += __shfl_down_sync(~0u, out, d)")[::32],
        run("out = __shfl_up_sync(~0u, t, 2, 4)")[:8],
        run("out = __shfl_xor_sync(~0u, t, 1)")[32:36],
        run("out = __shfl_sync(~0u, t, 1, 16)")[::16],
        run("if (t % 32 < 4) out = __ballot_sync(15, t % 2); out += 16 * __any_sync(~0u, t == 40)")[::32],
    ]


def lockstep():
    source = "__shared__ volatile int s[2]; s[t] = t; __syncthreads(); s[t] += 10; %s out = s[1 - t]"
    return [run(source % wait, 2) for wait in ("", "__syncwarp(3);")]


def no_context():
    return ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(8))


def fork():
    if os.fork():
        os.wait()
        os._exit(0)
    return ctypes.CDLL("libcuda.so.1").cuInit(0)


def instruction():
    return run('asm("match.any.sync.b32 %0, %1, 0xffffffff;" : "=r"(out) : "r"(t))')


def modifier():
    return run('asm("add.sat.s32 %0, %1, %1;" : "=r"(out) : "r"(t))')


def deadlock():
    return run("if (t == 0) __syncwarp(); else __syncthreads()")


def driver():
    return Driver().call("cuIpcGetMemHandle")


def runtime():
    return libraries.load("cudart").cudaStreamCreate(ctypes.byref(ctypes.c_void_p()))


def _with_handle(name, create):
    library, handle = libraries.load(name), ctypes.c_void_p()
    getattr(library, create)(ctypes.byref(handle))
    return library, handle


def cublas():
    library, handle = _with_handle("cublas", "cublasCreate_v2")
    return library.cublasSetMathMode(handle, 0)


def cudnn():
    library, handle = _with_handle("cudnn", "cudnnCreate")
    return library.cudnnDropoutGetStatesSize(handle, ctypes.byref(ctypes.c_size_t()))


print(globals()[sys.argv[1]]())
