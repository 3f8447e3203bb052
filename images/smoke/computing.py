"""The watcher's eye on Theano: whether a process called functions of its own, and what came of them.

It adds these events:
    called    it called such a function, on the "device" or the "host"
    finite    a "call" or a training "step" gave numbers, and not only NaN
    steps     it has taken this many training steps. At GPUMATRIX_STEPS it notes `enough`, and exits
    diverged  the loss of its last step was not finite
    caught    it caught this error, as `error` has one, and computed nothing afterwards
"""

import json
import os
import sys

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

_EVENTS = os.environ["GPUMATRIX_EVENTS"]
_MAX_STEPS = int(os.environ.get("GPUMATRIX_STEPS") or 0)
_HOMES = ("theano.compile.function_module", "theano.compile.function.types")  # the second is Theano-PyMC's
_os_exit = os._exit


class Seen(object):
    steps = {}  # type: dict[int, int]
    once = set()  # type: set[tuple[str, str]]
    caught = None  # type: list[str] | None
    is_diverged = is_ending = False


def note(kind, value=None):
    # type: (str, Any) -> None
    descriptor = os.open(_EVENTS, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    os.write(descriptor, (json.dumps([os.getpid(), kind, value]) + "\n").encode())
    os.close(descriptor)


def _is_first(kind, value):
    # type: (str, str) -> bool
    is_new = (kind, value) not in Seen.once
    Seen.once.add((kind, value))
    return is_new


def finish():
    # type: () -> None
    note("steps", Seen.steps.get(os.getpid(), 0))  # by process, since a forked one inherits the count
    if Seen.is_diverged:
        note("diverged")
    if Seen.caught:
        note("caught", Seen.caught)


def _computes_on_device(node):
    # type: (Any) -> bool
    on_device = any(type(out.type).__name__ in ("GpuArrayType", "CudaNdarrayType") for out in node.outputs)
    return on_device and type(node.op).__name__ != "GpuFromHost"


def _follows_a_gradient(updates):
    # type: (list[Any]) -> bool
    """Whether a gradient leads to one of these variables, in their graph or in that of a scan in it."""
    pending, seen = list(updates), set()
    while pending:
        variable = pending.pop()
        if getattr(getattr(variable, "tag", None), "gpumatrix_gradient", False):
            return True
        node = getattr(variable, "owner", None)
        if node is not None and id(node) not in seen:
            seen.add(id(node))
            pending += node.inputs + (list(node.op.outputs) if type(node.op).__name__ == "Scan" else [])
    return False


def _floats(values):
    # type: (Any) -> list[Any]
    """Return those of a function's results that are floating-point numbers, as arrays on the host."""
    values = list(values.values()) if isinstance(values, dict) else values
    listed = values if isinstance(values, (list, tuple)) else [values]
    dense = (value for value in listed if hasattr(value, "__array__"))
    return [
        array for array in map(sys.modules["numpy"].asarray, dense) if array.dtype.kind == "f" and array.size
    ]


def _loss_is_finite(result):
    # type: (Any) -> bool
    """The loss is taken to be the first result that is one number."""
    listed = result if isinstance(result, (list, tuple)) else [result]
    losses = _floats([value for value in listed if getattr(value, "size", 0) == 1])
    return not losses or bool(sys.modules["numpy"].isfinite(losses[0]).all())


def _after_step(function, result):
    # type: (Any, Any) -> None
    Seen.is_diverged = not _loss_is_finite(result)
    if not Seen.is_diverged and ("finite", "step") not in Seen.once:
        inputs = zip(function.maker.expanded_inputs, function.input_storage)
        # A random stream updates itself. The old backend keeps its integers in a float32 array, as any bits.
        trained = [pair for pair in inputs if not hasattr(pair[0].variable, "default_update")]
        weights = _floats([held.storage[0] for given, held in trained if given.update is not None])
        if all((array == array).all() for array in weights) and _is_first("finite", "step"):
            note("finite", "step")
    steps = Seen.steps[os.getpid()] = Seen.steps.get(os.getpid(), 0) + 1
    if steps == _MAX_STEPS:
        sys.stdout.flush()
        finish()
        note("enough")
        _os_exit(0)


def _after_call(function, result):
    # type: (Any, Any) -> None
    place, trains = getattr(function, "gpumatrix_seen", ("host", False))
    Seen.caught, Seen.is_ending = None, False  # the program has gone on
    if _is_first("called", place):
        note("called", place)
    if trains:
        _after_step(function, result)
    elif ("finite", "call") not in Seen.once:
        arrays = _floats(result)
        if (not arrays or any((array == array).any() for array in arrays)) and _is_first("finite", "call"):
            note("finite", "call")


def _watch_functions(maker, function, describe):
    # type: (Any, Any, Callable[[], list[str]]) -> None
    create, call = maker.__dict__["create"], function.__dict__["__call__"]

    def creating(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        place = "device" if any(map(_computes_on_device, self.fgraph.apply_nodes)) else "host"
        created = create(self, *arguments, **options)
        updates = [given.update for given in self.inputs if given.update is not None]
        created.gpumatrix_seen = place, _follows_a_gradient(updates)
        return created

    def calling(*arguments, **options):  # no `self`, which an input may be named
        # type: (*Any, **Any) -> Any
        caller = sys._getframe(1)  # type: Any
        while caller.f_code.co_name == "eval" and caller.f_back:
            caller = caller.f_back
        if (
            str(caller.f_globals.get("__name__")).partition(".")[0] == "theano"
        ):  # it tests itself as it starts
            return call(*arguments, **options)
        try:
            result = call(*arguments, **options)
        except Exception:
            Seen.caught = describe()
            raise
        _after_call(arguments[0], result)
        return result

    maker.create, function.__call__ = creating, calling


def _watch_gradients(module):
    # type: (Any) -> None
    """Mark each gradient. A variable's tag goes with it when a graph is cloned or pickled."""
    derive = module._populate_grad_dict

    def deriving(*arguments, **options):
        # type: (*Any, **Any) -> Any
        gradients = derive(*arguments, **options)
        for gradient in gradients:
            if gradient.owner:  # a constant may be shared with other graphs
                gradient.tag.gpumatrix_gradient = True
        return gradients

    module._populate_grad_dict = deriving


def watch_what_is_loaded(describe):
    # type: (Callable[[], list[str]]) -> None
    """Begin to watch each part of Theano that is there by now. `describe` gives the error being handled."""
    for home in map(sys.modules.get, _HOMES):
        if home and hasattr(home, "FunctionMaker") and _is_first("watching", "functions"):
            _watch_functions(home.FunctionMaker, home.Function, describe)
    module = sys.modules.get("theano.gradient")
    if hasattr(module, "_populate_grad_dict") and _is_first("watching", "gradients"):
        _watch_gradients(module)
