"""Where a check's graph runs: a CPU, Theano's gpuarray backend, or its old CUDA backend."""

import importlib

import numpy as np
import theano

from smoke import cudnn, curand, internals, libraries
from smoke.comparing import FLOAT32, TF32
from smoke.driver import Driver
from smoke.evidence import Failed, Skipped
from smoke.text import decode, native, telling_line

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401

_DEVICE_TYPES = ("GpuArrayType", "CudaNdarrayType")
_COMPUTE_NOTHING = ("Subtensor", "DimShuffle", "Rebroadcast", "DeepCopyOp")
_REFUSALS = (
    ("Device not supported", "arch-mismatch"),
    ("cuDNN is too new", "cudnn-version"),
    ("is too old", "cudnn-version"),
    ("or higher for Volta", "cudnn-version"),
)
_SEED = 1234


def on_device(node):
    # type: (Any) -> bool
    return any(type(variable.type).__name__ in _DEVICE_TYPES for variable in node.inputs + node.outputs)


def _computes_on_host(node):
    # type: (Any) -> bool
    """Work on arrays of floats; sums of shapes and scalars belong on the host."""

    def is_array(variable):
        # type: (Any) -> bool
        kind = variable.type
        return getattr(kind, "dtype", "").startswith("float") and not all(getattr(kind, "broadcastable", ()))

    if type(node.op).__name__ in _COMPUTE_NOTHING:
        return False
    floats = any(getattr(output.type, "dtype", "").startswith("float") for output in node.outputs)
    casts_integers = not any(getattr(given.type, "dtype", "").startswith("float") for given in node.inputs)
    return (
        not on_device(node)
        and floats
        and not casts_integers
        and any(map(is_array, node.inputs + node.outputs))
    )


def nodes_of(function):
    # type: (Any) -> list[Any]
    """Return a compiled function's nodes, with those of its loops."""
    nodes = list(function.maker.fgraph.toposort())
    return nodes + [
        inner for node in nodes if type(node.op).__name__ == "Scan" for inner in nodes_of(node.op.fn)
    ]


def require_ops(nodes, expected):
    # type: (Sequence[Any], Sequence[str]) -> None
    """By exact class name: GpuDnnConvDesc computes nothing, and must not pass for GpuDnnConv."""
    present = {type(node.op).__name__ for node in nodes if on_device(node)}
    missing = sorted(set(expected) - present)
    strays = sorted({type(node.op).__name__ for node in nodes if _computes_on_host(node)})
    faults = ["the compiled graph lacks " + ", ".join(missing)] if missing else []
    faults += ["the CPU runs " + ", ".join(strays)] if strays else []
    if faults:
        print("The graph's ops on the device: " + (", ".join(sorted(present)) or "none"))
        raise Failed("Theano fell back to the CPU: %s." % "; ".join(faults))


class Backend(object):
    """The CPU, and what the device backends share with it."""

    name, title = "cpu", "the CPU"
    generator = "cuRAND's host generator"

    def __init__(self, setup, cudnn=False):
        # type: (dict[str, Any], bool) -> None
        self.setup, self.cudnn = setup, cudnn

    def mode(self):
        # type: () -> Any
        mode = theano.compile.get_mode("FAST_RUN")
        return mode if self.cudnn else mode.excluding("cudnn", "conv_dnn")

    def expected_ops(self, gpuarray, old, cudnn=None, opencl=None, old_cudnn=None):
        # type: (list[str], list[str], list[str] | None, list[str] | None, list[str] | None) -> list[str]
        """Return the list of op names that suits this backend, and whether cuDNN is in use."""
        if self.name == "old":
            return (old_cudnn or cudnn or old) if self.cudnn else old
        if self.name == "opencl":
            return opencl or gpuarray
        return (cudnn or gpuarray) if self.cudnn else gpuarray

    def through_cudnn(self):
        # type: () -> str
        return ", through cuDNN" if self.cudnn else ""

    def convolution_tolerance(self):
        # type: () -> float
        """From cuDNN 8, Ampere and later round to TF32 unless Theano forbids it, as the patched one does."""
        flags = internals.get_flag("nvcc.flags" if self.name == "old" else "gcc.cxxflags")
        forbidden = self.setup["patched"] and "THEANO_ALLOW_TF32" not in flags
        version = self.setup["libraries"].get("cudnn", {}).get("version") or "8"  # unknown: it may round
        return TF32 if self.cudnn and int(version.split(".")[0]) >= 8 and not forbidden else FLOAT32

    def function(self, inputs, outputs, ops, updates=None):
        # type: (list[Any], list[Any], Sequence[str] | None, list[Any] | None) -> Any
        return theano.function(inputs, outputs, updates=updates, mode=self.mode())

    def convolve(self, images, filters):
        # type: (Any, Any) -> Any
        has_half = hasattr(theano.tensor.nnet, "abstract_conv") and internals.get_flag("blas.ldflags")
        if has_half or not theano.__version__.startswith("0."):
            return theano.tensor.nnet.conv2d(images, filters, border_mode="half")
        # Before 1.0, a CPU has "half" only where a BLAS is configured.
        return theano.tensor.nnet.conv2d(images, filters, border_mode="full")[:, :, 1:-1, 1:-1]

    def _generators(self, kinds, count, driver):
        # type: (Sequence[str], int, Driver | None) -> Callable[[], list[Any]]
        library = libraries.load("curand", libraries.folders_for("curand", self.setup))
        generators = [curand.Generator(library, _SEED, driver) for _ in kinds]
        return lambda: [generator.draw(kind, count) for generator, kind in zip(generators, kinds)]

    def curand(self, kinds, count):
        # type: (Sequence[str], int) -> Callable[[], list[Any]]
        """A function that draws from one generator for each of `kinds`, all seeded alike."""
        return self._generators(kinds, count, None)

    def fill_card(self, room):
        # type: (int) -> None
        """Take the card's memory, in the current context, until only `room` bytes are free."""
        free = Driver().fill(room)
        if abs(free - room) > room // 4:
            raise Skipped("The card could not be filled to %d MiB free: %d are." % (room >> 20, free >> 20))


class Unfused(Backend):
    """The CPU, where ops use their NumPy forms. A fused op's is a loop in Python over its elements."""

    def mode(self):
        # type: () -> Any
        return Backend.mode(self).excluding("fusion")


class Device(Backend):
    package = ""

    def start(self, device):
        # type: (str) -> None
        raise NotImplementedError

    def cudnn_refusal(self):
        # type: () -> str | None
        """Return Theano's reason for not using cuDNN, or None if it uses it."""
        raise NotImplementedError

    def start_cudnn(self):
        # type: () -> None
        """Raise Failed unless cuDNN can make a handle on the card."""

    def module(self, name):
        # type: (str) -> Any
        return importlib.import_module(self.package + "." + name)

    def function(self, inputs, outputs, ops, updates=None):
        # type: (list[Any], list[Any], Sequence[str] | None, list[Any] | None) -> Any
        run = Backend.function(self, inputs, outputs, ops, updates)
        if ops is not None:
            require_ops(nodes_of(run), ops)
        return run

    def require_cudnn(self):
        # type: () -> None
        refusal = self.cudnn_refusal()
        if refusal is not None:
            print(native(decode(refusal)))
            cause = next((cause for words, cause in _REFUSALS if words in refusal), None)
            raise Failed("Theano cannot use cuDNN: " + telling_line(decode(refusal)), cause)

    def convolve(self, images, filters):
        # type: (Any, Any) -> Any
        if self.cudnn:
            self.require_cudnn()
            return self.module("dnn").dnn_conv(images, filters, border_mode=(1, 1))
        if hasattr(theano.tensor.nnet, "abstract_conv"):
            return theano.tensor.nnet.conv2d(images, filters, border_mode="half")
        contiguous = self.module("basic_ops").gpu_contiguous  # Theano 0.7's conv2d has no padding
        correlate = self.module("blas").GpuCorrMM(pad=(1, 1))
        return correlate(contiguous(images), contiguous(filters[:, :, ::-1, ::-1]))


class Gpuarray(Device):
    name, package = "gpuarray", "theano.gpuarray"
    generator = "cuRAND on the card"

    def load(self):
        # type: () -> Any
        try:
            importlib.import_module("pygpu.gpuarray")  # Theano would call any fault here "too old"
        except Exception as error:
            reason = "%s: %s" % (type(error).__name__, decode(str(error)))
            raise Failed("pygpu cannot be imported: " + reason, "pygpu-version")
        try:
            return importlib.import_module(self.package)
        except ImportError as error:
            if "gpuarray" not in str(error):
                raise
            raise Failed("This Theano has no theano.gpuarray; use device=gpu.", "backend-removed")

    def start(self, device):
        # type: (str) -> None
        """Started by hand: under device=cuda, Theano logs a failure and goes on with the CPU."""
        backend = self.load()
        try:
            backend.use(device, force=True)
        except RuntimeError as error:
            if "Error creating cudnn handle" in str(error):
                raise cudnn.start_failure(self.setup, error.args[1])
            raise
        self.context = backend.get_context(None)
        self.title = decode(self.context.devname)
        if device.startswith("opencl"):
            self.name = "opencl"

    def cudnn_refusal(self):
        # type: () -> str | None
        available = self.module("dnn").dnn_available
        return None if available(None) else str(available.msg)

    def curand(self, kinds, count):
        # type: (Sequence[str], int) -> Callable[[], list[Any]]
        self.context.__enter__()  # cuRAND works in the current context; it stays so until the check ends
        return self._generators(kinds, count, Driver())


class Old(Device):
    name, package = "old", "theano.sandbox.cuda"
    generator = "Theano's cuRAND ops"

    def start(self, device):
        # type: (str) -> None
        """Importing Theano under device=gpu and force_device has started it, or raised."""
        self.title = decode(importlib.import_module(self.package).active_device_name())

    def cudnn_refusal(self):
        # type: () -> str | None
        available = self.module("dnn").dnn_available
        return None if available() else str(available.msg)

    def start_cudnn(self):
        # type: () -> None
        cudnn.start(self.setup)  # here each op makes a handle of its own, and none has run yet

    def curand(self, kinds, count):
        # type: (Sequence[str], int) -> Callable[[], list[Any]]
        # The seed is part of an op's C, so generators that share one share a compiled module.
        streams = self.module("rng_curand").CURAND_RandomStreams
        outputs = [getattr(streams(_SEED), kind[:-1])((count,), dtype="float32") for kind in kinds]
        run = self.function([], outputs, ["CURAND_" + kind[:-1].title() for kind in kinds])

        def draw():
            # type: () -> list[Any]
            try:
                return [np.array(values) for values in run()]
            except RuntimeError as error:
                raise curand.decoded(error)

        return draw
