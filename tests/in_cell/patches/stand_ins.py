"""Builds and loads the stand-ins for a card. Scripts here take a scratch folder and print JSON last."""

import ctypes
import json
import os
import subprocess
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
SCRATCH = sys.argv[1]
STACK = os.environ["GPUMATRIX_STACK"]


def build(source, library, *flags):
    output = os.path.join(SCRATCH, library)
    language = "c" if source.endswith(".c") else "c++"
    includes = ["-I" + os.path.join(STACK, part, "include") for part in ("cuda", "cudnn")]
    command = ["g++", "-shared", "-fPIC", "-x", language, os.path.join(HERE, source), "-o", output]
    subprocess.check_call(command + includes + list(flags))
    return output


def load(source, library, *flags):
    """The library's name is its soname, so a later dlopen of that name finds it loaded."""
    return ctypes.CDLL(build(source, library, "-Wl,-soname," + library, *flags), ctypes.RTLD_GLOBAL)


def add_flags(*flags):
    """Call this before Theano is imported. Host code is not optimised, since it is barely run."""
    common = ("base_compiledir=" + SCRATCH, "cmodule.remove_gxx_opt=True", "on_opt_error=raise")
    os.environ["LC_ALL"] = "C"  # Theano cannot report a compiler's error that has curly quotes
    os.environ["THEANO_FLAGS"] = ",".join(common + flags)


def start_gpuarray(cards, *flags):
    """Start the real pygpu, libgpuarray and NVRTC on a stand-in card. Returns the driver."""
    os.environ["STAND_IN_CARDS"] = cards
    driver = load("stand_in_driver.c", "libcuda.so")
    load("stand_in_driver.c", "libcublas.so")
    add_flags("device=cpu", "force_device=False", "gpuarray.cache_path=", *flags)
    import theano.gpuarray

    theano.gpuarray.dnn._make_handle = lambda context: ctypes.c_void_p(1)
    theano.gpuarray.use("cuda0")
    return driver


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
    # Folding would run GPU ops, which needs a card.
    theano.gof.Op.do_constant_folding = lambda op, node: not type(op).__name__.startswith("Gpu")
    theano.compile.get_mode("FAST_RUN").excluding("inplace").optimizer.optimize(graph)
    return graph.toposort()


def answer(value):
    print("\n" + json.dumps(value))
    sys.stdout.flush()
    os._exit(0)  # or real libraries would free the stand-ins' handles
