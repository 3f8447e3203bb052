"""Lists a backend's op classes, from its code."""

import glob
import importlib
import os
import re

import theano

from smoke import internals, isolate

MYPY = False
if MYPY:
    from smoke.backends import Device  # noqa: F401

# The old backend's samplers lie beside their CPU forms.
_ELSEWHERE = ("theano.sandbox.multinomial", "theano.sandbox.rng_mrg")
_ABSTRACT = re.compile("Base|^(Gpu|Blas|ScikitsCuda)Op$")


def listed(backend):
    # type: (Device) -> list[str]
    """Return the name of each op class that the backend's modules define, but for bases and scalar ops."""
    package = importlib.import_module(backend.package)
    for path in glob.glob(os.path.join(package.__path__[0], "*.py")):
        if "\nclass " in isolate.read(path) and not path.endswith("__init__.py"):
            backend.module(os.path.basename(path)[: -len(".py")])
    for name in _ELSEWHERE:
        importlib.import_module(name)
    base, names, kinds = getattr(package, "GpuOp", ()), set(), [internals.find("AnyOp")]
    while kinds:
        kind = kinds.pop()
        kinds += kind.__subclasses__()
        is_abstract = kind.__subclasses__() and _ABSTRACT.search(kind.__name__)
        is_ours = kind.__module__.startswith(backend.package) or issubclass(kind, base)
        if is_ours and not is_abstract and not issubclass(kind, theano.scalar.ScalarOp):
            names.add(kind.__name__)
    return sorted(names)
