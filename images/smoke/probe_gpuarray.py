"""`compile` evidence for the gpuarray backend: kernels through NVRTC, cuDNN's ops through g++."""

import ctypes

import theano

from smoke import dry, libraries
from smoke.backends import Gpuarray
from smoke.evidence import Failed, measurement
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


def pretend(setup, cudnn):
    # type: (dict[str, Any], bool) -> Gpuarray
    if not cudnn:
        theano.config.dnn.enabled = "False"
    backend = Gpuarray(setup, cudnn)
    package = backend.load()
    backend.context = package.type._context_reg[None] = Placeholder()
    package.use("", move_shared_to_gpu=False)
    return backend


class _Reached(Exception):
    pass


def _start_up(setup):
    # type: (dict[str, Any]) -> None
    """Theano's own tests of pygpu and libgpuarray, up to where it would open a device."""

    def reached(*arguments, **options):
        # type: (*Any, **Any) -> None
        raise _Reached

    theano.config.dnn.enabled = "False"
    package = Gpuarray(setup).load()
    package.pygpu.init = reached
    try:
        package.init_dev("cuda")
    except _Reached:
        libraries.load("cublas")  # start-up ends with a small GEMM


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


def _kernels(name, nodes, options):
    # type: (str, list[Any], list[tuple[str, str]]) -> list[Measurement]
    compiler = Nvrtc()
    if compiler.header is None:  # libgpuarray 0.6 builds its preamble another way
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


def _cudnn(backend, nodes, options):
    # type: (Gpuarray, list[Any], list[tuple[str, str]]) -> list[Measurement]
    descriptor = nodes[0].inputs[3].owner
    for node in dry.one_of_each(nodes + [descriptor]):
        dry.build(node)
    results = []
    for arch, option in options:
        backend.context.bin_id = option.encode()
        try:
            backend.require_cudnn()
            detail = "The C of %s compiles and links against this cuDNN." % dry.names(nodes)
            results.append(measurement("conv-cudnn", "pass", "compile", detail, arch=arch))
        except Failed as fault:
            results.append(
                measurement("conv-cudnn", "fail", "compile", fault.detail, arch=arch, cause=fault.cause)
            )
    return results


def probe(name, setup, arches):
    # type: (str, dict[str, Any], list[str]) -> list[Measurement]
    options = [(arch, architecture(arch, setup["patched"])) for arch in arches]
    if name == "device":
        _start_up(setup)
        compiler = Nvrtc()
        return [_device(compiler, arch, option) for arch, option in options]
    backend = pretend(setup, cudnn=name == "conv-cudnn")
    nodes = dry.nodes_of(name, backend)
    return _cudnn(backend, nodes, options) if backend.cudnn else _kernels(name, nodes, options)
