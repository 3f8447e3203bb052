"""What runs in each of the sweep's own processes. Theano is imported only here, once its flags are set."""

import warnings
from functools import partial

from smoke import settings, steps

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.backends import Device  # noqa: F401


class Start(object):
    """How to start the backend."""

    def __init__(self, setup, cache, device, cudnn):
        # type: (dict[str, Any], str, str, bool) -> None
        self.setup, self.cache, self.device, self.cudnn = setup, cache, device, cudnn

    def __call__(self):
        # type: () -> Device
        settings.add_flags({"cmodule.remove_gxx_opt": "True"})  # the host's code, not the kernels
        backend = steps.start(self.setup, self.cache, self.device, self.cudnn)
        from smoke import quick

        quick.compile_less(numpy_ops=True)
        if backend.name != "old":
            quick.compile_kernels_on_demand()
        return backend


def observe(cache):
    # type: (str) -> dict[str, Any]
    settings.for_cpu(cache)
    return settings.observe("")


def survey(start):
    # type: (Start) -> tuple[list[str], list[str]]
    """Return the backend's ops, and the cases for it. A cuDNN that is wanted must start."""
    backend = start()
    if start.cudnn:
        backend.require_cudnn()
    from smoke.sweep import cases, ops

    return ops.listed(backend), list(cases.for_backend(backend.name))


def run_case(name, start):
    # type: (str, Start) -> dict[str, Any]
    """Return the ops covered, the number of calls, and one finding for each output and kind of input."""
    backend, findings, trials = start(), {}, []  # type: tuple[Device, dict[Any, str], list[Any]]
    import numpy

    from smoke.sweep import cases
    from smoke.sweep.trial import Trial

    numpy.seterr(all="ignore")
    warnings.simplefilter("ignore")

    def note(title, graph, where, what):
        # type: (str, str, str, str) -> None
        key = title, graph, where.split()[0], what.partition(":")[0]
        findings.setdefault(key, "%s, %s [%s] %s" % (title, graph, where, what))

    case = cases.for_backend(backend.name)[name]
    for backend.cudnn in [cudnn for cudnn in case.cudnn if start.cudnn or not cudnn]:
        for dtype in ["float32"] if backend.name == "old" else case.dtypes:
            trials.append(
                Trial(backend, dtype, partial(note, "%s %s%s" % (name, dtype, " cuDNN" * backend.cudnn)))
            )
            case.function(trials[-1])
    ops = sorted({op for trial in trials for op in trial.ops})
    return {"ops": ops, "calls": sum(trial.calls for trial in trials), "findings": sorted(findings.values())}
