"""Runs topk's kernels with no lockstep, on the CPU: topk.py SCRATCH."""

import ctypes
import os
import re

import stand_ins

stand_ins.start_gpuarray("90", "dnn.enabled=False")

import numpy  # noqa: E402
from theano.gpuarray import GpuArrayType, sort  # noqa: E402

PRELUDE = r"""
#include "%s/one_thread_at_a_time.h"
#include <cassert>
#define __CUDACC_VER_MAJOR__ 12
#define __shared__ static
#define __popc __builtin_popcount
#define local_barrier __syncthreads
#define GA_WARP_SIZE warpSize
typedef unsigned short ga_ushort;
typedef signed char ga_byte;
typedef unsigned char ga_ubyte;
typedef int ga_int;
typedef long long ga_long;
struct ga_half { ga_ushort data; };
float ga_half2float(ga_half), __int_as_float(int);
ga_half ga_float2half(float);
int __float_as_int(float);
long long __double_as_longlong(double);
double __longlong_as_double(long long);
template <typename T> void atomicAdd(T *sum, T term) { *sum += term; }
"""
CALL = r"""
extern "C" void run(int threads, int n, int k, int *x, int *z) {
  launch(threads, [=] { %s(z, 0, 4, k, x, 0, 4, n); });
}
"""
# What each line of inline PTX does.
ASSEMBLY = {
    "laneid": "id = threadIdx.x % 32;",
    "lanemask_lt": "mask = (1u << threadIdx.x % 32) - 1;",
    "bfe.u32": "ret = val >> pos & ((1u << len) - 1);",
    "bfi.b32": "ret = val & ~(((1u << len) - 1) << pos) | toInsert << pos;",
}


def in_plain_c(match):
    return next((code for word, code in ASSEMBLY.items() if word in match.group(0)), "abort();")


def for_the_cpu(kernel):
    code = re.sub(r"asm\(.*?\);", in_plain_c, kernel.code, flags=re.S)
    code = code.replace("#include <cluda.h>", PRELUDE % stand_ins.HERE).replace("\\\\", "\\")
    path = os.path.join(stand_ins.SCRATCH, kernel.name + ".cpp")
    with open(path, "w") as file:
        file.write(code + CALL % kernel.name)
    return ctypes.CDLL(stand_ins.build(path, kernel.name + ".so", "-O1", "-w"), os.RTLD_LAZY)


op = sort.GpuTopKOp(sorted=False, return_indices=False)
short, long_ = map(for_the_cpu, op.gpu_kernels(op.make_node(GpuArrayType("int32", (False,))(), 1), "a")[:2])
random, results = numpy.random.RandomState(0), {}
for kernel, threads, length in [(short, 64, 50), (long_, 64, 128), (long_, 64, 129), (long_, 64, 300)]:
    for k, distinct in [(1, 1000), (40, 1000), (-7, 1000), (20, 5)]:
        x, z = random.randint(distinct, size=length).astype("int32"), numpy.zeros(abs(k), "int32")
        kernel.run(threads, length, k, ctypes.c_void_p(x.ctypes.data), ctypes.c_void_p(z.ctypes.data))
        expected = sorted(x)[-k:] if k > 0 else sorted(x)[:-k]
        results["top %d of %d" % (k, length)] = "right" if sorted(z) == expected else "wrong"
stand_ins.answer(results)
