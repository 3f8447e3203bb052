"""Starts cuDNN, and says what a failure to start means. Theano blames the driver for every one."""

import ctypes

from smoke import libraries
from smoke.driver import Driver
from smoke.evidence import Failed
from smoke.text import decode

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

# By the end of a status's name, since cuDNN 9 changed the numbers.
_CAUSES = {
    "ARCH_MISMATCH": "arch-mismatch",
    "ALLOC_FAILED": "out-of-memory",
    "ALLOCATION_FAILED": "out-of-memory",
    "INCOMPATIBLE_CUDA_DRIVER": "driver-too-old",
    "SUBLIBRARY_LOADING_FAILED": "cudnn-missing",
    "SUBLIBRARY_UNAVAILABLE": "cudnn-missing",
    "RUNTIME_PREREQUISITE_MISSING": "cuda-library-missing",
}


def _library(setup):
    # type: (dict[str, Any]) -> ctypes.CDLL
    return libraries.load("cudnn", libraries.folders_for("cudnn", setup))


def start_failure(setup, status):
    # type: (dict[str, Any], int) -> Failed
    library = _library(setup)
    library.cudnnGetErrorString.restype = ctypes.c_char_p
    name = decode(library.cudnnGetErrorString(status))
    detail = "cuDNN cannot start: cudnnCreate returned %d (%s)." % (status, name)
    cause = next((cause for ending, cause in _CAUSES.items() if name.endswith(ending)), None)
    if cause:
        return Failed(detail, cause, lasting=cause != "out-of-memory")
    built_for = library.cudnnGetCudartVersion() // 1000 if hasattr(library, "cudnnGetCudartVersion") else 0
    supported = Driver().integer("cuDriverGetVersion") // 1000
    if built_for > supported:
        facts = detail, built_for, supported
        return Failed("%s It was built for CUDA %d, and the driver supports %d." % facts, "driver-too-old")
    return Failed(
        detail + " The card works without it, so try another cuDNN.", "cudnn-version", lasting=False
    )


def start(setup):
    # type: (dict[str, Any]) -> None
    """Make a handle in the current context, or raise Failed."""
    status = _library(setup).cudnnCreate(ctypes.byref(ctypes.c_void_p()))
    if status:
        raise start_failure(setup, status)
