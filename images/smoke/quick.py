"""Spares the compilers: every module costs a good part of a second, and every kernel a tenth."""

import importlib
import re

import theano

from smoke import internals

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_COMPILED = ("ConvOp", "mrg_uniform", "Gpu", "GPU", "HostFromGpu")


def leave_cuda_alone():
    # type: () -> None
    """Before 1.0, importing MRG builds the old backend's core module, unless device=cpu is forced."""
    if theano.__version__.startswith("0."):
        internals.force_flag("force_device", True)


def _has_numpy_form(op):
    # type: (Any) -> bool
    owner = next(kind for kind in type(op).__mro__ if "perform" in vars(kind))
    is_stub = owner is internals.find("AnyOp") or owner.__name__.startswith("_NoPython")
    return not is_stub and not type(op).__name__.startswith(_COMPILED)


def compile_less(numpy_ops):
    # type: (bool) -> None
    """With `numpy_ops`, a host op that has a NumPy form uses it. Convolutions are still compiled."""
    internals.set_flag("gcc.cxxflags", internals.get_flag("gcc.cxxflags") + " -g0")
    internals.find("cmodule").GCC_compiler.march_flags = []  # or each process probes the processor
    if not numpy_ops:
        return
    op_class = internals.find("COp")
    name = "make_c_thunk" if "make_c_thunk" in vars(op_class) else "make_thunk"
    make = vars(op_class)[name]

    def make_unless_numpy(op, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        if _has_numpy_form(op):
            if name == "make_c_thunk":
                raise NotImplementedError  # Theano's sign for "use perform"
            op._op_use_c_code = False  # the same in Theano 0.7
        return make(op, *arguments, **options)

    setattr(op_class, name, make_unless_numpy)


def compile_kernels_on_demand():
    # type: () -> None
    """Have libgpuarray compile an elementwise op's strided kernels only when it launches one.

    Given the number of dimensions it compiles two for each in advance, and a check launches one at most.
    The patched releases do this themselves.
    """
    elemwise = importlib.import_module("theano.gpuarray.elemwise").GpuElemwise
    write = elemwise.c_init_code_struct

    def with_no_dimensions(op, *arguments, **options):
        # type: (Any, *Any, **Any) -> str
        return re.sub(r"(?<=, args, )\d+(?=, GE_CONVERT_F16)", "0", write(op, *arguments, **options))

    elemwise.c_init_code_struct = with_no_dimensions
