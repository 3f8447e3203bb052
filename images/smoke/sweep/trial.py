"""Runs one case's graphs on the card and on the CPU, for one dtype, and notes each difference."""

import importlib
import itertools
import traceback

import numpy as np
import theano
import theano.tensor as T

from smoke.sweep import inputs
from smoke.text import decode, say, telling_line

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator, Sequence  # noqa: F401

    from smoke.backends import Device  # noqa: F401

    Graphs = Callable[..., dict[str, Any]]

# As shares of a value's size plus the array's mean size. The CPU computes in float64.
_TOLERANCES = {"float16": 5e-2, "float32": 1e-4, "float64": 1e-7}


def _listed(outputs):
    # type: (Any) -> list[Any]
    return list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]


def _widened(array):
    # type: (Any) -> Any
    return array.astype("float64") if array.dtype.kind == "f" else array


def _variables(arrays):
    # type: (Sequence[Any]) -> list[Any]
    return [T.TensorType(array.dtype.name, (False,) * array.ndim)() for array in arrays]


def difference(got, wanted, tolerance):
    # type: (Any, Any, float) -> str
    """Return how an output differs from the CPU's, or "". NaN must meet NaN, and an infinity its like."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    if got.shape != wanted.shape:
        return "the shape is %s, and the CPU's is %s" % (got.shape, wanted.shape)
    wanted = wanted.astype(got.dtype)
    same = np.asarray(got == wanted)
    if got.dtype.kind == "f":
        got, wanted = _widened(got), _widened(wanted)
        finite = np.isfinite(wanted)
        margin = tolerance * (np.abs(wanted) + (np.abs(wanted[finite]).mean() if finite.any() else 0))
        same = same | (np.isnan(got) & np.isnan(wanted)) | (finite & (np.abs(got - wanted) <= margin))
    if same.all():
        return ""
    first = int(np.argmin(same))
    facts = (~same).sum(), same.size, first, got.flat[first], wanted.flat[first]
    return "%d of %d values differ; number %d is %s, and the CPU's is %s" % facts


def _attempt(action, *arguments):
    # type: (Callable[..., Any], *Any) -> tuple[Any, str]
    """Return what `action` returns and "", or None and its error."""
    try:
        return action(*arguments), ""
    except Exception as error:
        traceback.print_exc()
        message = decode(str(error)).partition("\nApply node")[0]
        return None, "%s: %s" % (type(error).__name__, telling_line(message))


def _wholly_used(function):
    # type: (Any) -> list[str]
    """Return the ops of which each output goes into the function's result."""
    nodes = function.maker.fgraph.toposort()
    used = set(function.maker.fgraph.outputs).union(*(node.inputs for node in nodes))
    return [type(node.op).__name__ for node in nodes if used.issuperset(node.outputs)]


class Trial(object):
    """What a case is given. `ops` gathers the classes of which every output was compared."""

    def __init__(self, backend, dtype, note):
        # type: (Device, str, Callable[[str, str, str], None]) -> None
        self.backend, self.dtype, self._note = backend, dtype, note
        self.old = backend.name == "old"
        self.ops = set()  # type: set[str]
        self.calls = 0

    def gpu(self, path):
        # type: (str) -> Any
        """Return a name of the backend's, such as "basic_ops.GpuEye", or None if this release lacks it."""
        module, _, name = path.partition(".")
        return getattr(self.backend.module(module), name, None)

    def _held(self, variable):
        # type: (Any) -> Any
        """Return an input of the card's for one of the host's, unless Theano keeps such on the host."""
        if self.old and variable.dtype == "float32":
            return self.gpu("type.CudaNdarrayType")(variable.broadcastable)()
        if not self.old and (variable.ndim or variable.dtype == self.dtype):
            return self.gpu("type.GpuArrayType")(variable.dtype, variable.broadcastable)()
        return variable

    def _argument(self, variable, array, layout):
        # type: (Any, Any, str) -> Any
        if isinstance(variable.type, T.TensorType):
            return inputs.laid_out(array, layout, np.asarray, np.transpose)
        if not self.old:
            return inputs.laid_out(array, layout, variable.type.filter, lambda held: held.T)
        core = importlib.import_module("cuda_ndarray.cuda_ndarray")
        backwards = tuple(reversed(range(array.ndim)))
        return inputs.laid_out(array, layout, core.CudaNdarray, lambda held: core.dimshuffle(held, backwards))

    def _sets(self, shapes, kinds, more):
        # type: (Sequence[Any], Sequence[str], Any) -> Iterator[tuple[str, str, list[Any]]]
        for kind, group in itertools.product(kinds, shapes):
            if kind != "NaN" or self.dtype.startswith("float"):
                random = np.random.RandomState(0)
                group = group if group and isinstance(group[0], tuple) else [group]
                arrays = [inputs.values(kind, shape, self.dtype, random) for shape in group]
                label = "%s %s" % (
                    kind if all(a.size for a in arrays) else "empty",
                    " ".join(map(str, group)),
                )
                yield kind, label, [np.asarray(a) for a in (more(random, *arrays) if more else arrays)]

    def compare(
        self,
        graphs,  # type: Graphs
        shapes,  # type: Sequence[Any]
        kinds=inputs.EVERY,  # type: Sequence[str]
        more=None,  # type: Callable[..., Sequence[Any]] | None
        cpu=None,  # type: Graphs | None
        numpy=None,  # type: Graphs | None
        excluding=(),  # type: Sequence[str]
        from_host=False,  # type: bool
    ):
        # type: (...) -> None
        """
        graphs     takes a variable for each argument, and returns outputs or lists of them, by name
        shapes     for each call, its argument's shape or a tuple of several arguments' shapes
        more       takes a RandomState and those arguments, and returns the arguments to use
        cpu        stands in for `graphs` on the CPU. `numpy` does too, but takes and returns arrays
        excluding  optimisations that would replace the op under test
        from_host  whether the arguments start on the host
        """
        sets = list(self._sets(shapes, kinds, more))
        hosted, wide = _variables(sets[0][2]), _variables([_widened(array) for array in sets[0][2]])
        given = hosted if from_host else [self._held(variable) for variable in hosted]
        on_card = graphs(*map(T.as_tensor_variable, given))
        on_cpu = {} if numpy else (cpu or graphs)(*wide)

        def compiled(name):
            # type: (str) -> tuple[Any, Any]
            outputs = [T.as_tensor_variable(output) for output in _listed(on_card[name])]
            mutable = [theano.In(variable, mutable=True) for variable in given]  # or views would be copied
            mode = self.backend.mode().excluding(*excluding)
            run = theano.function(mutable, outputs, mode=mode, on_unused_input="ignore")
            if numpy:
                return run, lambda *arrays: _listed(numpy(*arrays)[name])
            plain = theano.Mode(linker="py", optimizer=None)
            return run, theano.function(wide, _listed(on_cpu[name]), mode=plain, on_unused_input="ignore")

        for name in sorted(on_card):
            say("compiling %s in %s" % (name, self.dtype))
            functions, error = _attempt(compiled, name)
            if error:
                self._note(name, "any", "does not compile: " + error)
                continue
            run, reference = functions
            if sum(self._call(name, run, reference, given, *one) for one in sets):
                self.ops.update(_wholly_used(run))

    def _call(self, name, run, reference, given, kind, label, arrays):
        # type: (str, Any, Any, list[Any], str, str, list[Any]) -> bool
        """Return whether any values were compared. What the CPU refuses, the card must refuse."""
        wanted, refusal = _attempt(reference, *map(_widened, arrays))
        if refusal.startswith("NotImplementedError"):
            return False
        compared = False
        for layout in inputs.LAYOUTS if kind == "distinct" else inputs.LAYOUTS[:1]:
            say("running %s in %s on %s, %s" % (name, self.dtype, label, layout))
            arguments = [self._argument(variable, array, layout) for variable, array in zip(given, arrays)]
            got, error = _attempt(run, *arguments)
            where, self.calls = "%s, %s" % (label, layout), self.calls + 1
            if error and not refusal:
                self._note(name, where, "raises " + error)
            elif refusal and not error:
                self._note(name, where, "answers where the CPU raises " + refusal)
            elif not error:
                compared = True
                for index, (one, other) in enumerate(zip(got, wanted)):
                    floats = [d for d in (self.dtype, one.dtype.name) if d in _TOLERANCES]
                    fault = difference(one, other, max([0.0] + [_TOLERANCES[d] for d in floats]))
                    if fault:
                        self._note(name, where, "output %d: %s" % (index, fault))
        return compared
