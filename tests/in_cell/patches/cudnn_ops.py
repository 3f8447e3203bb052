"""Compiles and links cuDNN ops against the cell's real cuDNN: cudnn_ops.py SCRATCH [OP...]."""

import sys
import warnings

import harness

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    harness.start_gpuarray("gcc.cxxflags=-Werror=return-type")

import theano
from theano import tensor
from theano.gpuarray import GpuArrayType, dnn


def array(ndim, dtype="float32"):
    return GpuArrayType(dtype, (False,) * ndim)()


def with_gradient(output, *inputs):
    return [output] + theano.grad(None, list(inputs), known_grads={output: output.type()})


def expressions():
    x, w, scale, theta = array(4), array(4), array(4), array(3)
    normalised = dnn.GpuDnnBatchNorm("spatial")(x, scale, w)[0]
    return (
        with_gradient(dnn.dnn_conv(x, w), x, w)
        + with_gradient(dnn.dnn_pool(x, (2, 2)), x)
        + with_gradient(dnn.GpuDnnSoftmax("accurate", "channel")(x), x)
        + with_gradient(normalised, x)
        + with_gradient(dnn.dnn_spatialtf(x, theta), x, theta)
        + [
            dnn.GpuDnnBatchNormInference("spatial")(x, scale, w, w, w),
            dnn.GpuDnnReduction("maximum", (1,), "float32", "float32", True)(x)[0],
            dnn.GpuDnnPoolDesc()(),
            dnn._DropoutDescriptor(None)(0.5, 1, None)[0],
        ]
    )


def recurrent():
    handle = theano.gof.type.CDataType("void *").make_value(1)  # any capsule will do: nothing is run
    described = dnn._RNNDescriptor(None)(8, 1, handle, "linear", "unidirectional", "lstm", "float32")
    w, x, state = array(1), array(3), array(3)
    output = dnn.GpuDnnRNNOp("lstm", "unidirectional")(described, w, x, state, state)[1]
    shape = tensor.lvector()
    return with_gradient(output, w, x) + [
        dnn._RNNParamSize(None)(handle, shape, 11),
        dnn._RNNSplitParams("lstm")(w, handle, 0, shape, 11)[0],
    ]


def dropout():
    dnn.GpuDnnDropoutOp()
    return []


outputs, refused, ops = expressions(), {}, {}
for make in recurrent, dropout:
    try:
        outputs += make()
    except RuntimeError as error:
        refused[make.__name__] = str(error)

for node in theano.gof.graph.io_toposort(theano.gof.graph.inputs(outputs), outputs):
    name = type(node.op).__name__
    if type(node.op).__module__ == dnn.__name__ and name not in ops and name in (sys.argv[2:] or [name]):
        try:
            harness.link(node)
            ops[name] = "linked"
        except Exception as error:
            ops[name] = str(error)
warned = [str(warning.message) for warning in caught if "cuDNN" in str(warning.message)]
harness.answer({"ops": ops, "refused": refused, "warnings": warned})
