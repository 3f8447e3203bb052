"""For the scripts here. Each runs on the simulated card, takes a scratch folder and prints JSON last."""

import json
import os
import sys

SCRATCH = sys.argv[1]
STACK = os.environ["GPUMATRIX_STACK"]


def add_flags(*flags):
    """Call this before Theano is imported. Host code is not optimised, since it is barely run."""
    common = ("base_compiledir=" + SCRATCH, "cmodule.remove_gxx_opt=True", "on_opt_error=raise")
    os.environ["LC_ALL"] = "C"  # Theano cannot report a compiler's error that has curly quotes
    os.environ["THEANO_FLAGS"] = ",".join(common + flags)


def start_gpuarray(*flags):
    add_flags("device=cpu", "force_device=False", "gpuarray.cache_path=", *flags)
    import theano.gpuarray

    theano.gpuarray.use("cuda0")


def link(node):
    """Compile one node's module and load it, which resolves every symbol. Returns the file."""
    from theano import gof

    inputs = [variable.type() for variable in node.inputs]
    graph = gof.FunctionGraph(inputs, node.clone_with_new_inputs(inputs).outputs)
    linker = gof.CLinker().accept(graph)
    return gof.cc.get_module_cache().module_from_key(linker.cmodule_key(), linker).__file__


def optimised(outputs):
    """The nodes that Theano's optimiser makes of these expressions."""
    import theano

    inputs = [v for v in theano.gof.graph.inputs(outputs) if not isinstance(v, theano.gof.Constant)]
    graph = theano.gof.FunctionGraph(inputs, outputs)
    # Folding would compile and run ops that nothing here asks about.
    theano.gof.Op.do_constant_folding = lambda op, node: not type(op).__name__.startswith("Gpu")
    theano.compile.get_mode("FAST_RUN").excluding("inplace").optimizer.optimize(graph)
    return graph.toposort()


def answer(value):
    print("\n" + json.dumps(value))
