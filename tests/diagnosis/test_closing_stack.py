"""The stack that a diagnosis ends with, from the shipped record."""

from pathlib import Path

import pytest

from gpumatrix import catalog
from gpumatrix.advice import candidates, diagnosis_output, recommend
from gpumatrix.advice.fit import Requirements
from gpumatrix.advice.suggestions import suggest_stacks
from gpumatrix.diagnosis import diagnose
from gpumatrix.util.versions import is_older, parts

LOGS = Path(__file__).with_name("logs")
OLD = "ERROR (theano.sandbox.cuda): Failed to compile cuda_ndarray.cu: libcublas.so.8.0: cannot open shared"
NEW = 'pygpu.gpuarray.GpuArrayException: Could not load "libnvrtc.so"'
GPU_AS_CUDA = "WARNING (theano): gpu is a device of the old GPU back-end, which this Theano lacks."
WRONG_SUM = "Exception: The nvidia driver version does not give good results for reduction."


@pytest.fixture(scope="module")
def records():
    return candidates.load_results()


@pytest.fixture
def closing(records):
    def first(log, **given):
        [advice] = suggest_stacks(diagnose(log, given), records)
        return advice.stacks[0]

    return first


def read(name):
    return (LOGS / name).read_text()


@pytest.mark.parametrize(("log", "backend"), [(OLD, "old"), (NEW, "gpuarray")])
@pytest.mark.parametrize(("gpu", "driver"), [("GTX 980", "390.87"), ("RTX 3090", "550.54.14")])
def test_it_is_recommends_first_for_the_logs_driver_and_backend(closing, records, log, backend, gpu, driver):
    wanted = Requirements(catalog.load().gpus.find(gpu), driver, backend)
    best = closing(f"I have a {gpu} and the driver is {driver}\n{log}").result
    assert (best.cell, best.stack.backend) == (
        recommend.advise(records, wanted).stacks[0].result.cell,
        backend,
    )


def test_the_driver_counts_where_the_log_names_no_card(records):
    suggestions = suggest_stacks(diagnose(f"driver is 396.26\n{NEW}"), records)
    stacks = [advice.stacks[0].result.stack for advice in suggestions if advice.stacks]
    assert stacks
    assert not any(is_older("396.26", stack.min_driver) for stack in stacks)


@pytest.mark.parametrize(
    ("log", "given", "suits"),
    [
        ("ImportError: cannot import name downsample", {"gpu": "T4"}, lambda s: s.theano.startswith("0.8")),
        (read("advice/pylearn2-compat-six.log"), {}, lambda s: s.theano.startswith("0.")),
        (read("advice/keras1-ifelse.log"), {"gpu": "A100"}, lambda s: s.theano.startswith("0.")),
        (read("advice/rtx3050-theano-pymc-init.log"), {}, lambda s: s.theano == "1.1.2-patched"),
        (read("device-gpu-on-1-0.log"), {"gpu": "T4"}, lambda s: s.theano == "1.0.5-patched"),
        (f"{GPU_AS_CUDA}\n{NEW}", {"gpu": "T4"}, lambda s: s.theano == "1.0.5-patched"),
        (WRONG_SUM, {"gpu": "K80"}, lambda s: (s.backend, s.cuda[0]) == ("old", "8")),
        (WRONG_SUM, {"gpu": "GTX 980"}, lambda s: (s.backend, s.cuda[0]) == ("old", "8")),
        (WRONG_SUM, {"gpu": "T4"}, lambda s: s.theano == "0.9.0-patched"),
        (
            WRONG_SUM,
            {"gpu": "T4", "driver": "440.33"},
            lambda s: s.backend == "gpuarray" or "patched" in s.theano,
        ),
        (WRONG_SUM, {"gpu": "T4", "theano": "0.9.0-patched"}, lambda s: s.backend == "gpuarray"),
        (
            "pygpu.gpuarray.GpuArrayException: GPU is too old for CUDA version",
            {"gpu": "sm_21"},
            lambda s: s.backend == "old",
        ),
        (
            "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
            {"gpu": "A100", "cuda": "11.8"},
            lambda s: parts(s.cuda) < (11, 8),
        ),
        ("No module named 'theano.graph'", {"gpu": "A100"}, lambda s: s.theano == "1.1.2-patched"),
        (
            "Theano-PyMC 1.1.2\nNo module named 'theano.gof'",
            {"gpu": "A100"},
            lambda s: s.theano.startswith("1.0"),
        ),
    ],
    ids=lambda value: value.strip()[-30:] if isinstance(value, str) else "",
)
def test_it_would_not_fail_in_the_same_way(closing, log, given, suits):
    stack = closing(log, **given).result.stack
    assert suits(stack), stack


def test_it_is_not_the_stack_whose_kernel_faulted(closing):
    first = closing(NEW, gpu="A100").result
    given = {"gpu": "A100", "cuda": first.stack.cuda, "theano": first.stack.theano}
    assert closing(NEW, **given).result.cell == first.cell  # installed soundly, the same versions will do
    other = closing("CUDA_ERROR_ILLEGAL_ADDRESS", **given).result.stack
    assert (other.cuda, other.theano) != (first.stack.cuda, first.stack.theano)


@pytest.mark.parametrize("name", ["keras-h5py3.log", "scipy-imread.log", "lasagne-downsample-py39.log"])
def test_there_is_none_where_the_fix_is_in_a_package(records, name):
    found = diagnose(read(f"advice/{name}"), {"gpu": "T4"})
    assert suggest_stacks(found, records) == []
    assert "the fix is in the Python packages" in list(diagnosis_output.as_text(found, []))[-1]


def test_it_says_where_it_departs_from_the_log(closing):
    assert "set device=gpu" in " ".join(closing(read("advice/pylearn2-compat-six.log")).cautions)
    log = "Python 2.7.18\nNo module named theano.graph"
    assert "It has Python 3.8, and the log 2.7" in " ".join(closing(log, gpu="T4").cautions)


def test_windows_is_told_that_the_stacks_are_for_linux(records):
    found = diagnose(read("nvrtc64-70-dll-cuda10.log"))
    assert "WSL 2" in "\n".join(diagnosis_output.as_text(found, suggest_stacks(found, records)))
