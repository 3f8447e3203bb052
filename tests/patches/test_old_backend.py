"""Theano 0.9.0's old backend, built by real nvcc and run on the simulated card."""

import pytest

pytestmark = pytest.mark.stack

CELL = "cuda12.4-cudnn9.10-theano0.9.0-patched"
OPS = {op: ["sm_90"] for op in ("GpuConv", "GpuCAReduce", "GpuSoftmax")}
OPS |= {"CURAND_Normal": [], "CURAND_Uniform": []}  # their kernels are in the library


@pytest.fixture(scope="module")
def on_hopper(ask):
    return ask(CELL, "old_backend.py", "", *OPS)


def test_the_core_module_and_the_ops_are_built_for_the_card(on_hopper):
    answer, _ = on_hopper
    assert answer["started"]
    assert answer["core"] == ["sm_90"]
    assert answer["ops"] == OPS


def test_with_cudnn_9_theano_chooses_its_ops_and_gives_no_warning(on_hopper):
    answer, log = on_hopper
    chosen = {"GpuDnnConv", "GpuDnnConvGradI", "GpuDnnConvGradW", "GpuDnnPool", "GpuDnnPoolGrad"}
    assert chosen <= set(answer["graph"])
    assert "cuDNN 91002" in log and "more recent" not in log


def test_dnn_conv_names_the_cell_to_use_where_there_is_no_cudnn(in_cell, tmp_path):
    code = "import theano.sandbox.cuda as cuda; cuda.dnn.dnn_conv(cuda.ftensor4(), cuda.ftensor4())"
    flags = f"THEANO_FLAGS=enable_initial_driver_test=False,base_compiledir={tmp_path}"
    done = in_cell("cuda12.4-nocudnn-theano0.8.2-patched", "env", flags, "python", "-c", code, card={})
    assert "gpumatrix shell cuda12.4-cudnn8.9-theano0.8.2-patched" in done.stderr.splitlines()[-1]


def test_a_saved_model_gives_up_its_arrays(ask, on_hopper, assert_converts):
    saved, _ = ask(CELL, "save_model.py", "enable_initial_driver_test=False")
    assert saved["types"] == ["CudaNdarray", "CudaNdarray"]
    assert_converts(saved["files"])


def test_reductions_are_right_when_threads_run_apart(ask, on_hopper):
    wrong, _ = ask(CELL, "lockstep.py")
    assert wrong == {"sum": [], "maximum": [], "softmax": []}


def test_the_core_module_is_rebuilt_only_when_what_it_is_for_changes(ask, on_hopper):
    def start(cards, flags=""):
        return ask(CELL, "old_backend.py", flags, capability=cards)[0]

    assert start("90")["core_built_at"] == on_hopper[0]["core_built_at"]
    assert start("75,35,86")["core"] == ["sm_75", "sm_86"]  # CUDA 12 does not know sm_35
    assert start("90", "nvcc.flags=-arch=sm_80")["core"] == ["sm_80"]
