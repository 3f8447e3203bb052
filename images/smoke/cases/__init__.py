"""What each check does. A case builds graphs, which a backend runs on a device or a CPU, or only compiles."""

import importlib

import theano

from smoke.checks import BY_NAME, GPUARRAY

MYPY = False
if MYPY:
    from typing import Any, Callable

    from smoke.backends import Backend

    Case = Callable[[Backend], Any]


def _named(path):
    # type: (str) -> Any
    module, function = path.split(".")
    return getattr(importlib.import_module("smoke.cases." + module), function)


def of(name):
    # type: (str) -> Case
    """Return a check's case, which returns its sentence on what passed."""
    case = _named(BY_NAME[name].case)  # type: Case
    return case


def faults_of(name, backend):
    # type: (str, Backend) -> list[Case]
    """Return the cases of known faults that follow a check's own, for the releases that the sweep covers."""
    if not theano.__version__.startswith("1." if backend.name == GPUARRAY else ("0.8", "0.9")):
        return []
    return [_named("faults." + fault) for fault, backends in BY_NAME[name].faults if backend.name in backends]


def run(name, backend):
    # type: (str, Backend) -> str
    """Run a check's cases, and return its sentence on what passed."""
    sentence = str(of(name)(backend))
    for fault in faults_of(name, backend):
        fault(backend)
    return sentence
