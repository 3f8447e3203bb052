"""After `gpumatrix convert`, a pickle asks `find` for each of Theano's classes. A backend's get stand-ins.

As the pickle loads, each stand-in turns into this Theano's own class for the device in use. So a model that
is saved again is an ordinary pickle of this stack. Users' files name this module and `find`.
"""

import copy
import importlib
import re
import types

import numpy
import theano

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_GRAPH = getattr(theano, "gof", None) or importlib.import_module("theano.graph.basic")  # or Theano-PyMC's
_OP = (getattr(theano, "gof", None) or importlib.import_module("theano.graph.op")).Op
_AGAIN = "%s was made for another backend or release. Build that part of the model again from its weights."


def array(values, context=None):
    # type: (Any, Any) -> Any
    return values


def _settle_transfer(node):
    # type: (Any) -> None
    kind = node.inputs[0].type
    on_host = isinstance(kind, theano.tensor.TensorType)
    node.op = theano.compile.ops.view_op if on_host else theano.tensor.as_tensor_variable(kind()).owner.op


def _become(stand_in, real, state):
    # type: (Any, Any, dict[str, Any]) -> None
    """Python allows this only between classes of one layout, so each stand-in has a base of Theano's."""
    stand_in.__class__ = type(real)
    stand_in.__dict__.update(vars(real))
    stand_in.__dict__.update((str(name), value) for name, value in state.items())
    for node in vars(stand_in).pop("transfers", []):
        _settle_transfer(node)


class Type(theano.tensor.TensorType):  # type: ignore[misc]
    def __setstate__(self, state):
        # type: (dict[str, Any]) -> None
        """Take the type that `theano.shared` would choose. The old backend's state has no dtype."""
        pattern, dtype = tuple(state["broadcastable"]), str(state.get("dtype", "float32"))
        _become(self, theano.shared(numpy.zeros([1] * len(pattern), dtype), broadcastable=pattern).type, {})


class Shared(theano.tensor.TensorVariable):  # type: ignore[misc]
    def __setstate__(self, state):
        # type: (dict[str, Any]) -> None
        storage = state["container"].storage
        real = theano.shared(storage[0], broadcastable=state["type"].broadcastable, borrow=True)
        storage[0] = real.container.storage[0]
        _become(self, real, state)


class Variable(theano.tensor.TensorVariable):  # type: ignore[misc]
    """The result of one of the other backend's ops, or a constant on the card."""

    def __setstate__(self, state):
        # type: (dict[str, Any]) -> None
        real = state["type"]()
        if "data" in state:
            real = state["type"].Constant(state["type"], state["type"].filter(state.pop("data")))
        _become(self, real, state)


class ToHost(object):
    """Only the node that has it can tell whether a transfer is still needed."""


class Apply(_GRAPH.Apply):  # type: ignore[misc, name-defined]
    def __setstate__(self, state):
        # type: (dict[str, Any]) -> None
        _become(self, _GRAPH.Apply.__new__(_GRAPH.Apply), state)
        if isinstance(self.op, ToHost) and hasattr(self.inputs[0], "type"):
            _settle_transfer(self)
        elif isinstance(self.op, ToHost):  # its input is still loading, as when that has a default update
            vars(self.inputs[0]).setdefault("transfers", []).append(self)


class Op(_OP):  # type: ignore[misc, valid-type]
    """An op that only the other backend has. A model often holds one that it will not use again."""

    def __init__(self, *_):
        # type: (*Any) -> None
        pass

    def __setstate__(self, state):
        # type: (Any) -> None
        pass

    def make_node(self, *_):
        # type: (*Any) -> None
        raise RuntimeError(_AGAIN % "An op in this graph")

    perform = make_node


def function(*_):
    # type: (*Any) -> Any
    """Stands for a compiled function."""
    return compiled


def compiled(*_, **__):
    # type: (*Any, **Any) -> None
    raise RuntimeError(_AGAIN % "This compiled function")


_GPU = r"theano\.(gpuarray|sandbox\.(cuda|gpuarray))\b[\w.]* "
_STAND_INS = [
    (_GPU + r"(GpuArray|CudaNdarray)_unpickler", array),
    (_GPU + r"(GpuArray|CudaNdarray)Type", Type),
    (_GPU + r"(GpuArray|CudaNdarray)SharedVariable", Shared),
    (_GPU + r"(GpuArray|CudaNdarray)(Variable|Constant)", Variable),
    (_GPU + r"HostFromGpu", ToHost),
    (_GPU + r"\w+|theano\.sandbox\.\w+ (GPUA?_|Gpu)\w+", Op),
    (r"theano\.(gof\.graph|graph\.basic) Apply", Apply),
    (r"theano\.compile\.[\w.]+ _constructor_Function(Maker)?", function),
]


def _as_new_style(classic):
    # type: (Any) -> type
    """Return a class that loads however Python 2's classic class was saved. Python 3 saves a new one."""
    blank = vars(types)["InstanceType"]  # makes an instance without calling its constructor
    methods = {
        "__new__": staticmethod(lambda _, *given: classic(*given) if given else blank(classic)),
        "__reduce_ex__": lambda self, _: (copy.copy, (blank(classic),), vars(self)),
    }
    return type(classic.__name__, (classic, object), methods)


def find(module, name):
    # type: (str, str) -> Any
    """Return what stands for a name. One that only another release has is taken for an op."""
    for pattern, stand_in in _STAND_INS:
        if re.match("(%s)$" % pattern, module + " " + name):
            return stand_in
    try:
        found = getattr(importlib.import_module(module), name, Op)
    except ImportError:
        if module.startswith(("theano.gof", "theano.graph")):  # which only one of Theano and its fork has
            raise
        return Op
    return _as_new_style(found) if type(found).__name__ == "classobj" else found
