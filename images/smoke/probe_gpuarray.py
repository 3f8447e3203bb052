"""`compile` evidence for the gpuarray backend: kernels through NVRTC, cuDNN's ops through g++."""

import ctypes

from smoke import dry, internals, libraries, quick
from smoke.backends import Gpuarray
from smoke.checks import BY_NAME, OWN, USUAL
from smoke.evidence import Failed, Skipped, measurement
from smoke.nvrtc import Nvrtc, architecture
from smoke.text import telling_line

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.evidence import Measurement  # noqa: F401

_KERNEL = '#include "cluda.h"\nextern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }\n'


class Placeholder(object):
    """As much of a pygpu context as building and optimising a graph asks for."""

    kind = b"cuda"
    bin_id = b"compute_60"
    cudnn_handle = ctypes.c_void_p(1)

    def __enter__(self):
        # type: () -> None
        raise Skipped("It calls the library itself, with no graph.")


def pretend(setup, cudnn):
    # type: (dict[str, Any], bool) -> Gpuarray
    if not cudnn:
        internals.set_flag("dnn.enabled", "False")
    backend = Gpuarray(setup, cudnn)
    package = backend.load()
    backend.context = package.type._context_reg[None] = Placeholder()
    package.use("", move_shared_to_gpu=False)
    return backend


class _Reached(Exception):
    pass


def _start_up(setup):
    # type: (dict[str, Any]) -> None
    """Theano's own tests of pygpu and libgpuarray, and all of its start-up but opening a device."""

    def reached(*arguments, **options):
        # type: (*Any, **Any) -> None
        raise _Reached

    internals.set_flag("dnn.enabled", "False")
    package = Gpuarray(setup).load()
    package.pygpu.init = reached
    try:
        package.init_dev("cuda")
    except _Reached:
        libraries.load("cublas")  # start-up ends with a small GEMM
    package.use("", move_shared_to_gpu=False)  # and then turns the GPU optimisations on


def _device(compiler, arch, option):
    # type: (Nvrtc, str, str) -> Measurement
    log, refused = compiler.compile(_KERNEL, option)
    if log is None:
        return measurement("device", "pass", "compile", "NVRTC compiles for %s." % option, arch=arch)
    asked = (
        option if option.endswith(arch) else "%s, which is how libgpuarray cuts compute_%s" % (option, arch)
    )
    detail = "NVRTC %s %s: %s" % ("refuses" if refused else "fails for", asked, telling_line(log))
    cause = "arch-mismatch" if refused else None
    return measurement("device", "fail", "compile", detail, arch=arch, cause=cause, output=log)


def _kernels(name, compiler, nodes, options):
    # type: (str, Nvrtc, list[Any], list[tuple[str, str]]) -> list[Measurement]
    nodes = [node for node in nodes if hasattr(node.op, "gpu_kernels")]
    if not nodes or compiler.header is None:  # libgpuarray 0.6 builds its preamble another way
        return []
    kernels = [kernel for node in nodes for kernel in node.op.gpu_kernels(node, "probe")]
    # Kernels are kept as the text of C string literals.
    sources = sorted({kernel.code.replace("\\\\", "\\") for kernel in kernels})
    results = []
    for arch, option in options:
        log = next((log for log, _ in (compiler.compile(source, option) for source in sources) if log), None)
        if log:
            results.append(measurement(name, "fail", "compile", telling_line(log), arch=arch, output=log))
        else:
            detail = "NVRTC compiles the kernels of %s for %s." % (dry.names(nodes), option)
            results.append(measurement(name, "pass", "compile", detail, arch=arch))
    return results


def _cudnn(name, route, backend, nodes, options):
    # type: (str, str, Gpuarray, list[Any], list[tuple[str, str]]) -> list[Measurement]
    ops = [node for node in nodes if type(node.op).__name__.startswith("GpuDnn")]
    makers = [given.owner for node in ops for given in node.inputs if given.owner]
    for node in dry.one_of_each(
        ops + [node for node in makers if type(node.op).__name__ == "GpuDnnConvDesc"]
    ):
        dry.build(node)
    detail = "The C of %s compiles and links against this cuDNN." % dry.names(ops)
    results = []
    for arch, option in options:
        backend.context.bin_id = option.encode()
        try:
            backend.require_cudnn()
            results.append(measurement(name, "pass", "compile", detail, arch=arch))
            results[-1]["through_cudnn"] = True
        except Failed as fault:
            if route != USUAL:  # or else Theano takes its own kernels on this card
                results.append(
                    measurement(name, "fail", "compile", fault.detail, arch=arch, cause=fault.cause)
                )
    return results


def _options(setup, arches):
    # type: (dict[str, Any], list[str]) -> list[tuple[str, str]]
    return [(arch, architecture(arch, setup["patched"])) for arch in arches]


def refusals(setup, arches):
    # type: (dict[str, Any], list[str]) -> list[Measurement]
    compiler = Nvrtc()
    entries = [_device(compiler, arch, option) for arch, option in _options(setup, arches)]
    return [entry for entry in entries if entry["cause"] == "arch-mismatch"]


def probe(name, route, setup, arches):
    # type: (str, str, dict[str, Any], list[str]) -> list[Measurement]
    options = _options(setup, arches)
    if name == "device":
        _start_up(setup)
        compiler = Nvrtc()
        return [_device(compiler, arch, option) for arch, option in options]
    backend = pretend(setup, cudnn=route != OWN)
    if route == USUAL:
        backend.cudnn = backend.cudnn_refusal() is None
    nodes = dry.nodes_of(name, backend)
    through_cudnn = _cudnn(name, route, backend, nodes, options) if backend.cudnn else []
    return through_cudnn + _kernels(name, Nvrtc(setup.get("kernels")), nodes, options)


def precompile(name, setup, arch, cudnn):
    # type: (str, dict[str, Any], str, bool) -> None
    backend = pretend(setup, cudnn)
    backend.context.bin_id = architecture(arch, setup["patched"]).encode()
    types = backend.module("type")
    types.GpuContextType.filter = lambda kind, context, *rest, **options: context
    types.GpuArrayType.value_zeros = lambda kind, shape: None  # for a loop's outputs
    if cudnn:
        backend.require_cudnn()
    if not BY_NAME[name].all_kernels:
        quick.compile_kernels_on_demand()
    dry.precompile(name, backend, internals.find("cmodule"))
