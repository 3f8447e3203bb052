"""Theano 0.9.0's old backend, built by real nvcc and run on the simulated card."""

import pytest

pytestmark = pytest.mark.stack

CELL = "cuda12.4-cudnn9.10-theano0.9.0-patched"
OPS = ["GpuCorrMM", "GpuCAReduce", "GpuSoftmax", "CURAND_Normal", "CURAND_Uniform"]


@pytest.fixture(scope="module")
def on_hopper(ask):
    return ask(CELL, "old_backend.py", "", *OPS)


def test_the_core_module_and_the_ops_are_built_for_the_card(on_hopper):
    answer, _ = on_hopper
    assert answer["started"]
    assert answer["core"] == ["sm_90"]
    assert answer["ops"] == {op: ["sm_90"] for op in OPS}


def test_with_cudnn_9_convolutions_fall_to_gemm_and_theano_says_so_once(on_hopper):
    answer, log = on_hopper
    assert {"GpuCorrMM", "GpuCorrMM_gradInputs", "GpuCorrMM_gradWeights"} <= set(answer["graph"])
    assert [op for op in answer["graph"] if "Dnn" in op] == []
    assert log.count("too new for the old backend") == 1


def test_reductions_are_right_when_threads_run_apart(ask, on_hopper):
    wrong, _ = ask(CELL, "lockstep.py")
    assert wrong == {"sum": [], "maximum": [], "softmax": []}


def test_the_core_module_is_rebuilt_only_when_what_it_is_for_changes(ask, on_hopper):
    def start(cards, flags=""):
        return ask(CELL, "old_backend.py", flags, capability=cards)[0]

    assert start("90")["core_built_at"] == on_hopper[0]["core_built_at"]
    assert start("75,35,86")["core"] == ["sm_75", "sm_86"]  # CUDA 12 does not know sm_35
    assert start("90", "nvcc.flags=-arch=sm_80")["core"] == ["sm_80"]
