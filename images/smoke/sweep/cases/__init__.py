"""The registry of cases. A case is a function that takes a Trial and calls its `compare`."""

import importlib
import re
from collections import OrderedDict
from functools import partial

import theano
import theano.tensor as T

from smoke.checks import GPUARRAY, OLD
from smoke.sweep import inputs

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

FLOATS = ("float16", "float32", "float64")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
# One dtype of each size, for the ops that only move elements.
SIZES = ("int8", "float16", "float32", "int64")
# The sizes cross a warp (32), the blocks that Theano uses (256 to 1,024), and its grids (4,096 and 65,535).
MATRICES = [(1, 1), (3, 31), (33, 5), (5, 257), (3, 1025), (4099, 3), (65539, 2), (0, 3), (3, 0)]
BOTH_ROUTES = (False, True)
RELEASE = tuple(int(part) for part in re.findall(r"\d+", theano.__version__)[:2])

_MODULES = (
    "elementwise",
    "arrays",
    "indexing",
    "reductions",
    "products",
    "convolutions",
    "layers",
    "sampling",
)
_CASES = OrderedDict()  # type: dict[str, Case]


class Case(object):
    def __init__(self, function, dtypes, cudnn, backends):
        # type: (Callable[[Trial], None], Sequence[str], Sequence[bool], Sequence[str]) -> None
        self.function, self.dtypes, self.cudnn, self.backends = function, dtypes, cudnn, backends


def case(dtypes=FLOATS, cudnn=(False,), backends=(GPUARRAY, OLD), since=(0, 8)):
    # type: (Sequence[str], Sequence[bool], Sequence[str], tuple[int, int]) -> Callable[[Any], Any]
    """`cudnn` lists the routes to try: without it, with it or both. The old backend has only float32."""

    def register(function):
        # type: (Any) -> Any
        name = "%s.%s" % (function.__module__.rpartition(".")[2], function.__name__)
        if since <= RELEASE:
            _CASES[name] = Case(function, dtypes, cudnn, backends)
        return function

    return register


def for_backend(name):
    # type: (str) -> dict[str, Case]
    for module in _MODULES:
        importlib.import_module("%s.%s" % (__name__, module))
    return OrderedDict((key, one) for key, one in _CASES.items() if name in one.backends)


def patterned(like):
    # type: (Any) -> Any
    """Return `inputs.pattern` with the shape and the type of a variable."""
    make = partial(inputs.pattern, dtype=like.dtype)
    return theano.compile.ops.as_op([T.lvector], [like.type])(lambda shape: make(shape))(like.shape)


def gradients(y, *xs):
    # type: (Any, *Any) -> list[Any]
    y = T.as_tensor_variable(y)
    return list(theano.grad(None, list(xs), known_grads={y: patterned(y)}))
