"""What a pickle names after `gpumatrix convert`, in place of a GPU backend's classes.

As the pickle loads, each stand-in turns into this Theano's own class for the device in use. So a model that
is saved again is an ordinary pickle of this stack. Users' files hold these names, so none may change.
"""

import importlib

import numpy
import theano

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_GRAPH = getattr(theano, "gof", None) or importlib.import_module("theano.graph.basic")  # or Theano-PyMC's
_OP = (getattr(theano, "gof", None) or importlib.import_module("theano.graph.op")).Op
_AGAIN = "%s was made for another GPU backend. Build that part of the model again from its weights."


def array(values, context=None):
    # type: (Any, Any) -> Any
    return values


class _StandIn(object):
    def _become(self, real, state):
        # type: (Any, dict[str, Any]) -> None
        self.__class__ = type(real)
        self.__dict__.update(vars(real), **state)


class Type(_StandIn):
    def __setstate__(self, state):
        # type: (dict[str, Any]) -> None
        """Take the type that `theano.shared` would choose. The old backend's state has no dtype."""
        pattern, dtype = tuple(state["broadcastable"]), str(state.get("dtype", "float32"))
        self._become(theano.shared(numpy.zeros([1] * len(pattern), dtype), broadcastable=pattern).type, {})


class Shared(_StandIn):
    def __setstate__(self, state):
        # type: (dict[str, Any]) -> None
        storage = state["container"].storage
        real = theano.shared(storage[0], broadcastable=state["type"].broadcastable, borrow=True)
        storage[0] = real.container.storage[0]
        self._become(real, {str(name): value for name, value in state.items()})


class Variable(_StandIn):
    """The result of one of the other backend's ops, or a constant on the card."""

    def __setstate__(self, state):
        # type: (dict[str, Any]) -> None
        real = state["type"]()
        if "data" in state:
            real = state["type"].Constant(state["type"], state["type"].filter(state.pop("data")))
        self._become(real, {str(name): value for name, value in state.items()})


class ToHost(object):
    """Only the node that has it can tell whether a transfer is still needed."""


class Apply(_StandIn):
    def __setstate__(self, state):
        # type: (dict[str, Any]) -> None
        if isinstance(state["op"], ToHost):
            kind = state["inputs"][0].type
            on_host = isinstance(kind, theano.tensor.TensorType)
            state["op"] = (
                theano.compile.ops.view_op if on_host else theano.tensor.as_tensor_variable(kind()).owner.op
            )
        self._become(_GRAPH.Apply.__new__(_GRAPH.Apply), {str(name): value for name, value in state.items()})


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
