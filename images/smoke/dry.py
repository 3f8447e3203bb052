"""Takes a check's graph through the GPU optimiser with no device, up to the point of compiling it."""

import contextlib
from functools import partial

import theano

from smoke import cases, internals
from smoke.backends import on_device, require_ops

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator, Sequence  # noqa: F401

    from smoke.backends import Device  # noqa: F401

_DEVICE_OPS = ("Gpu", "GPU", "HostFromGpu")


class _Optimised(Exception):
    pass


class _Built(Exception):
    pass


def _keep_constants_on_host():
    # type: () -> None
    """Folding a constant would run an op, and for a GPU op that takes a device."""
    kinds = [internals.find("AnyOp")]
    while kinds:
        kind = kinds.pop()
        kinds += kind.__subclasses__()
        if kind.__name__.startswith(_DEVICE_OPS):
            kind.do_constant_folding = lambda *arguments: False


def _to_device(operations, variable):
    # type: (Any, Any) -> Any
    if hasattr(operations, "as_cuda_ndarray_variable"):
        return operations.as_cuda_ndarray_variable(variable)
    return operations.as_gpuarray_variable(variable, None)


@contextlib.contextmanager
def _replaced(holder, name, value):
    # type: (Any, str, Any) -> Iterator[None]
    original = vars(holder)[name]
    setattr(holder, name, value)
    try:
        yield
    finally:
        setattr(holder, name, original)


def _optimised(action):
    # type: (Callable[[], Any]) -> list[Any]
    """Stop `action` where it would link a function, and return that function's nodes."""

    def stop(maker, *arguments, **options):
        # type: (Any, *Any, **Any) -> None
        if theano.__version__.startswith("0."):  # then the C of a node says whether it may reuse an output
            for variable in maker.linker.no_recycling:
                variable.tag.no_recycling = True
        raise _Optimised(maker.fgraph.toposort())

    try:
        with _replaced(internals.find("FunctionMaker"), "create", stop):
            action()
    except _Optimised as graph:
        return list(graph.args[0])
    return []


def graph_of(case, backend):
    # type: (Callable[[Device], Any], Device) -> tuple[list[Any], Sequence[str]]
    """Return the nodes of a case's first function, optimised, and the ops that the case expects."""
    _keep_constants_on_host()

    def function(inputs, outputs, ops, updates=None):
        # type: (list[Any], list[Any], Sequence[str], list[Any] | None) -> None
        # With no device to hold them, shared arrays become inputs and outputs of the device's type.
        operations = backend.module("basic_ops")
        outputs = outputs + [_to_device(operations, value) for _, value in updates or []]
        shared = [
            v
            for v in internals.find("graph_inputs")(outputs)
            if hasattr(v, "get_value") and hasattr(v, "ndim")
        ]
        held = [_to_device(operations, variable).type() for variable in shared]
        givens = list(zip(shared, map(operations.host_from_gpu, held)))
        updated = [variable for variable, _ in updates or []]
        stand_ins = [
            theano.In(stand_in, mutable=variable in updated or hasattr(variable, "default_update"))
            for variable, stand_in in zip(shared, held)
        ]
        make = partial(theano.function, inputs + stand_ins, outputs, givens=givens, mode=backend.mode())
        raise _Optimised(_optimised(make), ops)

    vars(backend)["function"] = function
    try:
        case(backend)
    except _Optimised as graph:
        return graph.args[0], graph.args[1]
    raise AssertionError("%s compiled no function" % case.__name__)


def nodes_of(name, backend):
    # type: (str, Device) -> list[Any]
    """The device nodes of a check's optimised graph: those of the ops that it expects."""
    nodes, ops = graph_of(cases.of(name), backend)
    require_ops(nodes, ops)
    return [node for node in nodes if on_device(node) and type(node.op).__name__ in ops]


def one_of_each(nodes):
    # type: (Sequence[Any]) -> list[Any]
    by_class = {type(node.op).__name__: node for node in reversed(nodes)}
    return [by_class[name] for name in sorted(by_class)]


def names(nodes):
    # type: (Sequence[Any]) -> str
    return ", ".join(type(node.op).__name__ for node in one_of_each(nodes))


def build(node):
    # type: (Any) -> None
    """Compiles, links and loads the module that Theano generates for a node, by Theano's own commands."""
    inputs = [variable.type() for variable in node.inputs]
    alone = node.clone_with_new_inputs(inputs)
    graph = internals.find("FunctionGraph")(inputs, alone.outputs)
    internals.find("CLinker")().accept(graph).compile_cmodule()


def precompile(name, backend, compilers):
    # type: (str, Device, Any) -> None
    for case in [cases.of(name)] + cases.faults_of(name, backend):
        build_unloaded(graph_of(case, backend)[0], compilers)


def build_unloaded(nodes, compilers):
    # type: (Sequence[Any], Any) -> None
    """Compile each node's module as linking a function would. `compilers` is the module that loads them.

    A device's module is not loaded, since that may take the device.
    """

    def refuse(*arguments):
        # type: (*Any) -> None
        raise _Built

    for node in nodes:
        variables = node.inputs + node.outputs
        storage = {variable: [getattr(variable, "data", None)] for variable in variables}
        computed = {variable: [False] for variable in variables}
        fresh = [variable for variable in variables if hasattr(variable.tag, "no_recycling")]
        link = partial(node.op.make_thunk, node, storage, computed, fresh)
        if type(node.op).__name__ == "Scan":
            build_unloaded(_optimised(link), compilers)
            internals.find("scan_loop")  # its import compiles it
        elif on_device(node) or type(node.op).__name__.startswith(_DEVICE_OPS):
            getattr(node, "run_params", list)()  # wrapping cuDNN's handle takes a module that must load
            try:
                with _replaced(compilers, "dlimport", refuse):
                    link()
            except _Built:
                pass
        else:
            link()
