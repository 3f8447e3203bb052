"""`compile` evidence for the old backend: its core module and ops through nvcc.

Theano itself builds each module once. For every further card only the device code is compiled
again, by the same command with that card's architecture.
"""

import ctypes
import importlib
import os
import re
import sys

import theano

from smoke import compiler_cache, dry, fatbin, libraries, settings
from smoke.backends import Old
from smoke.cases.convolution import each_search
from smoke.checks import CUDNN, USUAL
from smoke.evidence import Failed, measurement
from smoke.text import telling_line

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.evidence import Measurement  # noqa: F401

    Build = tuple[list[str], str]  # a command, and its folder

_CORE = "cuda_ndarray.cuda_ndarray"
_REFUSAL = re.compile(r"Unsupported gpu architecture|not defined for option 'gpu-architecture'")


def _record_builds():
    # type: () -> list[Build]
    """A list that gains each nvcc command by which Theano compiles kernels."""
    builds = []  # type: list[Build]
    launcher = compiler_cache.launcher()
    popen = launcher.Popen

    def recording(command, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        if "-shared" in command and "mod.cu" in command:
            with open("mod.cu", "rb") as source:
                if b"__global__" in source.read():
                    builds.append((list(command), os.getcwd()))
        return popen(command, *arguments, **options)

    launcher.Popen = recording
    return builds


def _device_code(build, arch):
    # type: (Build, str) -> str | None
    """nvcc's output if the module's kernels do not compile for `arch`."""
    command, folder = build
    if "-arch=sm_" + arch in command:
        return None
    command = [word for word in command if word != "-shared" and not word.startswith(("-arch=", "-l"))]
    command[command.index("-o") + 1] = "probe.cubin"
    status, output = libraries.output_of(command + ["-cubin", "-arch=sm_" + arch], folder)
    return output if status else None


def _pinned():
    # type: () -> str | None
    """The architecture that nvcc.flags sets for every card."""
    try:
        flags = theano.config.nvcc.flags
    except AttributeError:  # Theano 0.7 defines the flag when its backend is imported
        flags = settings.given("nvcc.flags")
    found = re.search(r"-arch=sm_(\d+)", flags)
    return found.group(1) if found else None


def _stand_in_for_the_card(core):
    # type: (Any) -> None
    core.gpu_init = core.gpu_shutdown = lambda *arguments: None
    core.active_device_number = lambda: 0
    core.device_properties = lambda number: {"major": 5, "minor": 2, "warpSize": 32, "regsPerBlock": 65536}


def _load(setup):
    # type: (dict[str, Any]) -> Any
    """Imports the backend, which builds its core module, and keeps it from noticing that it has no card."""
    dlimport = theano.gof.cmodule.dlimport

    def load_core(path, *arguments):
        # type: (str, *Any) -> Any
        module = dlimport(path, *arguments)
        if module.__name__ == _CORE:
            _stand_in_for_the_card(module)
        return module

    theano.gof.cmodule.dlimport = load_core
    if os.path.exists(_core_file()):
        load_core(_core_file())
    try:
        package = importlib.import_module(Old.package)
    except Exception:
        if not theano.__version__.startswith("0."):
            raise Failed("Theano 1.0 has no theano.sandbox.cuda; use device=cuda.", "backend-removed")
        raise
    if not package.nvcc_compiler.is_nvcc_available():
        raise settings.nvcc_failure(setup["cuda_root"])
    if not package.cuda_available:
        sys.stderr.flush()
        raise Failed("")  # the detail is the compiler's line, which Theano has printed
    return package


def _core_file():
    # type: () -> str
    return os.path.join(theano.config.compiledir, "cuda_ndarray", "cuda_ndarray.so")


def refusals(setup, arches):
    # type: (dict[str, Any], list[str]) -> list[Measurement]
    nvcc = libraries.program("nvcc", [os.path.join(setup["cuda_root"], "bin")])
    refused = []
    for arch in arches if nvcc else []:
        command = [str(nvcc), "--dryrun", "-arch=sm_" + (_pinned() or arch), "-x", "cu", "-c", os.devnull]
        output = libraries.output_of(command, theano.config.compiledir)[1]
        if _REFUSAL.search(output):
            refused.append(_failure("device", arch, output))
    return refused


def _failure(name, arch, output):
    # type: (str, str, str) -> Measurement
    cause = "arch-mismatch" if _REFUSAL.search(output) else None
    return measurement(
        name, "fail", "compile", telling_line(output), arch=arch, cause=cause, output=output[-8000:]
    )


def _device(setup, arches):
    # type: (dict[str, Any], list[str]) -> list[Measurement]
    """Stock Theano builds its core module for nvcc's default card, the patched one for the card in use."""
    results = refusals(setup, arches)
    accepted = [arch for arch in arches if arch not in [entry["arch"] for entry in results]]
    per_card = setup["patched"] and not _pinned()
    if per_card and accepted:
        theano.config.nvcc.flags += " -arch=sm_" + accepted[0]
    builds = _record_builds()
    _load(setup)
    code = fatbin.inspect([_core_file()])
    for arch in accepted:
        output = _device_code(builds[0], arch) if per_card else None
        if output:
            results.append(_failure("device", arch, output))
            continue
        detail = "nvcc builds the core module%s." % (
            " for sm_" + arch if per_card else ", and accepts sm_" + arch
        )
        results.append(measurement("device", "pass", "compile", detail, arch=arch))
        if not per_card or arch == accepted[0]:
            results.append(fatbin.measure("device", "Theano's core module", code, arch, credit=False))
    return results


def pretend(setup, arch, cudnn):
    # type: (dict[str, Any], str, bool) -> Old
    if not cudnn and setup["cudnn_enabled"]:
        theano.config.dnn.enabled = "False"
    if not setup["patched"]:
        _load(setup)  # its core module is built before there is an architecture
    if not _pinned():
        theano.config.nvcc.flags += " -arch=sm_" + arch
    package = _load(setup)
    package.use.device_number = 0
    package.use("gpu", move_shared_float32_to_gpu=False, test_driver=False)
    return Old(setup, cudnn)


def probe(name, route, setup, arches):
    # type: (str, str, dict[str, Any], list[str]) -> list[Measurement]
    if name == "device":
        return _device(setup, arches)
    if route == USUAL:  # of the checks that are compiled here, only `reduce`; it has no cuDNN op to add
        return []
    pinned = _pinned()
    nodes = dry.one_of_each(dry.nodes_of(name, pretend(setup, arches[0], cudnn=route == CUDNN)))
    builds = _record_builds()
    if (
        route == CUDNN
    ):  # importing a cuDNN op's module makes a handle on the card, so only resolve its symbols
        vars(importlib.import_module(Old.package + ".nvcc_compiler"))["dlimport"] = ctypes.CDLL
    for node in nodes:
        dry.build(node)
    results = []
    for arch in arches:
        # The three GEMM convolution ops hold the same kernels, and no other check has a second op with any.
        output = _device_code(builds[0], pinned or arch) if builds else None
        if output:
            results.append(_failure(name, arch, output))
        elif route == CUDNN and int(arch) < 30:
            detail = "Theano refuses cuDNN below capability 3.0."
            results.append(measurement(name, "fail", "compile", detail, arch=arch, cause="arch-mismatch"))
        else:
            detail = "nvcc builds %s for sm_%s." % (dry.names(nodes), pinned or arch)
            results.append(measurement(name, "pass", "compile", detail, arch=arch))
    return results


def precompile(name, setup, arch, cudnn):
    # type: (str, dict[str, Any], str, bool) -> None
    backend = pretend(setup, arch, cudnn)
    backend.module("type").CudaNdarrayType.value_zeros = lambda kind, shape: None  # for a loop's outputs
    if cudnn:
        backend.require_cudnn()  # which links a function, so it cannot wait for the optimiser to ask
    compiler = backend.module("nvcc_compiler")
    dry.precompile(name, backend, compiler)
    if name == "conv-cudnn":  # in this backend the search is part of an op's C
        for _ in each_search():
            dry.precompile(name, backend, compiler)
