"""What each check does. A case builds graphs, which a backend runs on a device or a CPU, or only compiles."""

import importlib

from smoke.checks import BY_NAME

MYPY = False
if MYPY:
    from smoke.backends import Backend  # noqa: F401


def run(name, backend):
    # type: (str, Backend) -> str
    """Run a check's case, and return its sentence on what passed."""
    module, function = BY_NAME[name].case.split(".")
    return str(getattr(importlib.import_module("smoke.cases." + module), function)(backend))
