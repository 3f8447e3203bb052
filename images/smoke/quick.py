"""Spares the C compiler where no card is involved: every module costs a good part of a second."""

import theano

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_COMPILED = ("ConvOp", "mrg_uniform", "Gpu", "GPU", "HostFromGpu")


def leave_cuda_alone():
    # type: () -> None
    """Before 1.0, importing MRG builds the old backend's core module, unless device=cpu is forced."""
    vars(type(theano.config))["force_device"].val = True


def compile_less(numpy_ops):
    # type: (bool) -> None
    """With `numpy_ops`, a host op that has a NumPy implementation uses it. Convolutions are still compiled."""
    theano.config.gcc.cxxflags += " -g0"
    theano.gof.cmodule.GCC_compiler.march_flags = []  # or Theano probes the processor in every process
    if not numpy_ops:
        return
    op_class = theano.gof.op.Op
    compiled = op_class.__dict__.get("make_c_thunk")
    if compiled is None:  # Theano 0.7
        return

    def make_c_thunk(op, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        owner = next(kind for kind in type(op).__mro__ if "perform" in vars(kind))
        if owner is not theano.gof.op.PureOp and not type(op).__name__.startswith(_COMPILED):
            raise NotImplementedError  # Theano's sign for "use perform"
        return compiled(op, *arguments, **options)

    op_class.make_c_thunk = make_c_thunk
