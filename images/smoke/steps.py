"""What runs in each check's own process. Theano is imported only here, once its flags are set."""

from smoke import settings

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def on_device(name, setup, cache, device, cudnn):
    # type: (str, dict[str, Any], str, str, bool) -> str
    """The `device` check starts the backend as a user's program would, with cuDNN if there is one."""
    settings.for_device(cache, setup["backend"], device, cudnn, pool=name == "curand-pressure")
    try:
        from smoke import backends, cases, quick
    except EnvironmentError as error:
        if "nvcc was not found" in str(error):
            raise settings.nvcc_failure(setup["cuda_root"])
        raise
    backend = (backends.Old if setup["backend"] == "old" else backends.Gpuarray)(setup, cudnn)
    if device.startswith("opencl"):
        quick.compile_less(numpy_ops=True)
    backend.start(device)
    return cases.CASES[name](backend)


def on_cpu(name, setup):
    # type: (str, dict[str, Any]) -> str
    from smoke import backends, cases, quick

    quick.leave_cuda_alone()
    quick.compile_less(numpy_ops=name != "device")
    return cases.CASES[name](backends.Backend(setup))


def probe(name, setup, arches):
    # type: (str, dict[str, Any], list[str]) -> list[dict[str, Any]]
    from smoke import probe_gpuarray, probe_old, quick

    quick.compile_less(numpy_ops=True)
    return (probe_old.probe if setup["backend"] == "old" else probe_gpuarray.probe)(name, setup, arches)
