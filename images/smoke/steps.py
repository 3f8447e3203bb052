"""What runs in each step's own process. Theano is imported only here, once its flags are set."""

import inspect

from smoke import settings
from smoke.checks import BY_NAME, GPUARRAY

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.backends import Device  # noqa: F401
    from smoke.evidence import Measurement  # noqa: F401


def start(setup, cache, device, cudnn, pool=False):
    # type: (dict[str, Any], str, str, bool, bool) -> Device
    settings.for_device(cache, setup["backend"], device, cudnn, pool)
    try:
        from smoke import backends, quick
    except EnvironmentError as error:
        if "nvcc was not found" in str(error):
            raise settings.nvcc_failure(setup["cuda_root"])
        raise
    backend = (backends.Old if setup["backend"] == "old" else backends.Gpuarray)(setup, cudnn)
    if device.startswith("opencl"):
        quick.compile_less(numpy_ops=True)
    backend.start(device)
    return backend


def try_import(name):
    # type: (str) -> None
    __import__(name)


def import_for_later_steps(name):
    # type: (str) -> None
    """Import a module in the process from which steps are forked, and fill `inspect`'s index of modules.

    Theano inspects its stack whenever it rejects a rewrite, so each step would otherwise build that index.
    """
    __import__(name)
    inspect.getmodule(inspect.currentframe())


def on_device(name, setup, cache, device, cudnn):
    # type: (str, dict[str, Any], str, str, bool) -> str
    backend = start(setup, cache, device, cudnn, pool=BY_NAME[name].whole_card)
    from smoke import cases, quick

    if setup["backend"] == GPUARRAY and not BY_NAME[name].all_kernels:
        quick.compile_kernels_on_demand()
    return cases.run(name, backend)


def start_cudnn(setup, cache, device):
    # type: (dict[str, Any], str, str) -> bool
    """Start the backend as a user's program would, and return whether Theano then uses cuDNN."""
    backend = start(setup, cache, device, cudnn=True)
    if backend.cudnn_refusal() is not None:
        return False
    backend.start_cudnn()
    return True


def on_cpu(name, setup):
    # type: (str, dict[str, Any]) -> str
    from smoke import backends, cases, quick

    quick.leave_cuda_alone()
    numpy_ops = name != "device"
    quick.compile_less(numpy_ops)
    return cases.run(name, (backends.Unfused if numpy_ops else backends.Backend)(setup))


def _compiler(setup):
    # type: (dict[str, Any]) -> Any
    from smoke import probe_gpuarray, probe_old

    return probe_old if setup["backend"] == "old" else probe_gpuarray


def refusals(setup, cache, arch):
    # type: (dict[str, Any], str, str) -> list[Measurement]
    """Return a failure of `device` if the stack's compiler refuses the architecture, else nothing."""
    settings.for_cpu(cache)
    return list(_compiler(setup).refusals(setup, [arch]))


def probe(name, route, setup, arches):
    # type: (str, str, dict[str, Any], list[str]) -> list[Measurement]
    from smoke import quick

    quick.compile_less(numpy_ops=True)
    return list(_compiler(setup).probe(name, route, setup, arches))


def import_for_precompiling(setup, cache):
    # type: (dict[str, Any], str) -> None
    settings.for_precompiling(cache)
    import_for_later_steps("smoke.backends")


def precompile(name, setup, arch, cudnn):
    # type: (str, dict[str, Any], str, bool) -> None
    _compiler(setup).precompile(name, setup, arch, cudnn)
