"""Takes a check's graph through the GPU optimiser with no device, up to the point of compiling it."""

import theano

from smoke import cases, internals
from smoke.backends import on_device, require_ops

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401

    from smoke.backends import Device  # noqa: F401


class _Optimised(Exception):
    pass


def _keep_constants_on_host():
    # type: () -> None
    """Folding a constant would run an op, and for a GPU op that takes a device."""
    kinds = [internals.find("AnyOp")]
    while kinds:
        kind = kinds.pop()
        kinds += kind.__subclasses__()
        if kind.__name__.startswith(("Gpu", "GPU", "HostFromGpu")):
            kind.do_constant_folding = lambda *arguments: False


def _to_device(operations, variable):
    # type: (Any, Any) -> Any
    if hasattr(operations, "as_cuda_ndarray_variable"):
        return operations.as_cuda_ndarray_variable(variable)
    return operations.as_gpuarray_variable(variable, None)


def nodes_of(name, backend):
    # type: (str, Device) -> list[Any]
    """The device nodes of a check's optimised graph: those of the ops that it expects."""
    _keep_constants_on_host()

    def stop(maker, *arguments, **options):
        # type: (Any, *Any, **Any) -> None
        raise _Optimised(maker.fgraph.toposort())

    def function(inputs, outputs, ops, updates=None):
        # type: (list[Any], list[Any], Sequence[str], list[Any] | None) -> None
        maker = internals.find("FunctionMaker")
        create, maker.create = maker.__dict__["create"], stop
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
        try:
            theano.function(inputs + held, outputs, givens=givens, mode=backend.mode())
        except _Optimised as graph:
            nodes = graph.args[0]
            require_ops(nodes, ops)
            raise _Optimised([node for node in nodes if on_device(node) and type(node.op).__name__ in ops])
        finally:
            maker.create = create

    vars(backend)["function"] = function
    try:
        cases.run(name, backend)
    except _Optimised as graph:
        return list(graph.args[0])
    raise AssertionError("%s compiled no function" % name)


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
