"""Runs whenever an environment's Python starts, 2.7 included. It settles what differs from host to host."""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_NO_CARD = "No card is here for this environment, so Theano's device is the CPU.\n"


def _choose_the_device():
    # type: () -> None
    """An environment is often made on one host and used on another, such as a cluster's node."""
    cpu = ":%s/theanorc-cpu" % os.environ["GPUMATRIX_STACK"]
    for name, choice in (
        ("GPUMATRIX_PRESETS", ",cpu"),
        ("THEANORC", cpu),
    ):  # that of a parent, maybe elsewhere
        os.environ[name] = os.environ.get(name, "").replace(choice, "")
    if (
        "device=" not in os.environ.get("THEANO_FLAGS", "")
        and not sys.modules["gpumatrix_startup"].has_card()
    ):
        os.environ["GPUMATRIX_PRESETS"] += ",cpu"
        sys.stderr.write(_NO_CARD)


def _choose_where_plots_go():
    # type: () -> None
    """A program that a notebook starts inherits a backend which only a kernel can use."""
    backend = os.environ.get("MPLBACKEND", "")
    is_a_kernels = "inline" in backend and "ipykernel" not in sys.modules
    if is_a_kernels or not (backend or os.environ.get("DISPLAY")):
        os.environ["MPLBACKEND"] = "agg"


class _BeforeImports(object):
    steps = {"theano": _choose_the_device, "matplotlib": _choose_where_plots_go}

    def find_spec(self, name, *_):
        # type: (str, *Any) -> None
        if name in self.steps:
            self.steps.pop(name)()

    find_module = find_spec  # its name on Python 2


if os.environ.get("GPUMATRIX_STACK"):  # so that editors, pip's scripts and kernels start the script too
    sys.executable = os.path.join(os.path.dirname(os.environ["GPUMATRIX_STACK"]), "bin", "python")
    finder = _BeforeImports()  # type: Any
    sys.meta_path.insert(0, finder)
