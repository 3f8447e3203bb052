"""Loaded into every Python that a project's command starts: notes whether its functions hold GPU ops."""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_builtins = sys.modules["builtins" if sys.version_info[0] > 2 else "__builtin__"]  # type: Any
_import = _builtins.__import__
_noted = set()  # type: set[str]


def _computes_on_device(node):
    # type: (Any) -> bool
    on_device = any(type(out.type).__name__ in ("GpuArrayType", "CudaNdarrayType") for out in node.outputs)
    return on_device and type(node.op).__name__ != "GpuFromHost"


def _is_self_test():
    # type: () -> bool
    """The old backend sums on the card as it starts, which says nothing about the project."""
    frame = sys._getframe()  # type: Any
    while frame and frame.f_code.co_name != "test_nvidia_driver1":
        frame = frame.f_back
    return frame is not None


def _watch(maker):
    # type: (Any) -> None
    create = maker.__dict__["create"]

    def noting(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        place = "device" if any(map(_computes_on_device, self.fgraph.apply_nodes)) else "host"
        if place not in _noted and not _is_self_test():
            _noted.add(place)
            with open(_NOTES, "a") as notes:
                notes.write(place + "\n")
        return create(self, *arguments, **options)

    maker.create = noting


def _importing(*arguments, **options):
    # type: (*Any, **Any) -> Any
    module = _import(*arguments, **options)
    home = sys.modules.get("theano.compile.function_module") or sys.modules.get(
        "theano.compile.function.types"
    )
    maker = getattr(home, "FunctionMaker", None)  # the second is Theano-PyMC's
    if maker and not hasattr(maker, "gpumatrix_watched"):
        maker.gpumatrix_watched = True
        _watch(maker)
        if _builtins.__import__ is _importing:
            _builtins.__import__ = _import
    return module


def _run_shadowed():
    # type: () -> None
    """The installation's own sitecustomize, which this one hides."""
    here = os.path.dirname(os.path.abspath(__file__))
    for folder in sys.path:
        path = os.path.join(folder, "sitecustomize.py")
        if os.path.abspath(folder) != here and os.path.isfile(path):
            with open(path, "rb") as source:
                exec(compile(source.read(), path, "exec"), {"__name__": "sitecustomize", "__file__": path})
            return


_NOTES = os.environ.get("GPUMATRIX_FUNCTIONS", "")
if _NOTES:
    _builtins.__import__ = _importing
_run_shadowed()
