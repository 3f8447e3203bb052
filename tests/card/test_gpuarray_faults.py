"""The checks can fail on a card, each with the right verdict and cause: the gpuarray backend."""

import json

import pytest

from gpumatrix.util.paths import IMAGES

pytestmark = pytest.mark.stack
STOCK = "cuda11.8-cudnn8.9-theano1.0.5"
PATCHED = f"{STOCK}-patched"
CUDNN_9 = "cuda12.4-cudnn9.10-theano1.0.5-patched"
SECOND_CARD = {"card": {"capability": "80,80"}, "ordinal": 1}


def outcome(check):
    return check.status, check.evidence, check.cause


def test_stock_theano_cannot_convolve_with_cudnn_8(on_card):
    verdict, checks, _, _ = on_card(STOCK, "conv-cudnn", "reduce")
    assert verdict == "partial"
    assert outcome(checks["conv-cudnn"]) == ("fail", "gpu", "cudnn-version")
    assert checks["reduce"].status == "pass" and "through cuDNN" in checks["reduce"].detail


def test_a_convolution_rounded_to_tf32_is_wrong(on_card):
    verdict, checks, _, _ = on_card(PATCHED, "conv-cudnn", card={"faults": "tf32"})
    assert (verdict, outcome(checks["conv-cudnn"])) == ("partial", ("fail", "gpu", "wrong-results"))
    assert "over 64 channels" in checks["conv-cudnn"].detail


@pytest.mark.slow
def test_tf32_passes_where_the_user_has_allowed_it(on_card):
    _, checks, _, _ = on_card(PATCHED, "conv-cudnn", flags=" -DTHEANO_ALLOW_TF32", cache="tf32")
    assert checks["conv-cudnn"].status == "pass" and "TF32's accuracy" in checks["conv-cudnn"].detail


@pytest.mark.slow
@pytest.mark.parametrize(
    "search", ["cudnnGetConvolutionBackwardDataAlgorithm_v7", "cudnnFindConvolutionBackwardFilterAlgorithmEx"]
)
def test_both_searches_for_an_algorithm_are_run(on_card, search):
    _, checks, _, _ = on_card(PATCHED, "conv-cudnn", card={"faults": f"{search}=4"})
    assert "error selecting convolution algo" in checks["conv-cudnn"].detail


def test_a_cudnn_that_cannot_start_fails_only_the_checks_that_use_it(on_card):
    names = ["reduce", "gemm", "conv-cudnn", "pool", "mrg"]
    verdict, checks, _, _ = on_card(PATCHED, *names, card={"faults": "cudnnCreate=1"})
    assert verdict == "partial"
    assert {name for name in ["device", *names] if checks[name].status == "pass"} == {"device", "gemm", "mrg"}
    for name in ("reduce", "conv-cudnn", "pool"):
        assert outcome(checks[name]) == ("fail", "gpu", "cudnn-version")
        assert "cudnnCreate returned 1 (CUDNN_STATUS_NOT_INITIALIZED)" in checks[name].detail
        assert checks[name].detail.endswith("It passes with dnn.enabled=False.") == (name != "conv-cudnn")


@pytest.mark.parametrize(
    ("status", "verdict", "cause"),
    [
        (1001, "partial", "cudnn-version"),
        (3007, "partial", "arch-mismatch"),
        (4004, "partial", "out-of-memory"),
        (3005, "error", "driver-too-old"),
    ],
)
def test_cudnn_9s_statuses_are_told_apart(on_card, status, verdict, cause):
    found, checks, _, _ = on_card(CUDNN_9, "conv-cudnn", card={"faults": f"cudnnCreate={status}"})
    assert (found, checks["device"].status, checks["conv-cudnn"].cause) == (verdict, "pass", cause)


def test_a_cudnn_for_a_newer_cuda_than_the_drivers_is_the_hosts_fault(on_card):
    card = {"faults": "cudnnCreate=1", "cuda": "10.2"}
    verdict, _, found, _ = on_card(PATCHED, "conv-cudnn", card=card, faults={"device": "none"})
    assert verdict == "error"
    assert "built for CUDA 11, and the driver supports 10" in found.failure.message


def test_the_compiler_is_asked_before_a_library_can_hang_in_the_drivers_jit(on_card):
    hangs = {"faults": "cublasCreate_v2=hang,cudnnCreate=hang"}
    verdict, checks, _, _ = on_card("cuda10.2-cudnn7.6-theano1.0.5", "gemm", card=hangs, timeout=60)
    assert (verdict, outcome(checks["device"])) == ("broken", ("fail", "compile", "arch-mismatch"))
    assert checks["gemm"].status == "not-run"


def test_patched_theano_reduces_and_normalises_on_a_second_card(on_card):
    _, patched, _, log = on_card(PATCHED, "reduce", "batchnorm", **SECOND_CARD)
    assert [patched[name].status for name in ("reduce", "batchnorm")] == ["pass", "pass"]
    assert "batchnorm on cuda1" in log


@pytest.mark.slow
def test_stock_theano_does_not(on_card):
    _, stock, _, _ = on_card(STOCK, "reduce", **SECOND_CARD)
    assert stock["reduce"].status == "fail" and "EXECUTION_FAILED" in stock["reduce"].detail


@pytest.mark.parametrize("megabytes", [pytest.param(1024, marks=pytest.mark.slow), 81920])
def test_the_pressure_on_curand_is_the_same_on_every_card(on_card, megabytes):
    """cuBLAS takes more of the simulated card than the check leaves, so it must have started before."""
    _, roomy, _, _ = on_card(
        PATCHED, "curand-pressure", card={"megabytes": megabytes, "faults": "curand-state=900"}
    )
    assert roomy["curand-pressure"].status == "pass"
    tight = {"megabytes": megabytes, "faults": "curand-state=1100"}
    verdict, checks, _, _ = on_card(PATCHED, "curand", "curand-pressure", card=tight)
    assert (verdict, checks["curand"].status) == ("partial", "pass")
    assert outcome(checks["curand-pressure"]) == ("fail", "gpu", "out-of-memory")


@pytest.mark.parametrize(("fault", "status"), [("largest=1000", "pass"), ("paging", "not-run")])
def test_pressure_counts_only_if_the_card_could_be_filled(on_card, fault, status):
    _, checks, _, _ = on_card(PATCHED, "curand-pressure", card={"faults": fault})
    assert checks["curand-pressure"].status == status


@pytest.mark.slow
def test_a_loss_that_does_not_fall_is_wrong(on_card):
    verdict, checks, _, _ = on_card(PATCHED, "train", faults={"train": "no-updates"})
    assert (verdict, outcome(checks["train"])) == ("partial", ("fail", "gpu", "wrong-results"))


def test_a_pygpu_that_cannot_be_imported_is_named(on_card, tmp_path):
    (tmp_path / "pygpu.py").write_text(
        "raise ImportError('libgpuarray.so.3: cannot open shared object file')"
    )
    verdict, checks, _, _ = on_card(PATCHED, variables=[f"PYTHONPATH={tmp_path}:{IMAGES}"])
    assert (verdict, checks["device"].cause) == ("broken", "pygpu-version")
    assert "libgpuarray.so.3" in checks["device"].detail


def test_a_backend_with_no_compiler_is_broken(on_card):
    verdict, checks, _, _ = on_card(PATCHED, flags=",cxx=", cache="no-compiler")
    assert (verdict, outcome(checks["device"])) == ("broken", ("fail", "gpu", "host-compiler"))


def test_a_cudnn_that_is_promised_and_absent_fails_its_check(on_card):
    cell = "cuda11.8-nocudnn-theano1.0.5-patched"
    _, checks, _, _ = on_card(cell, "conv-cudnn", cudnn=True, flags=",dnn.enabled=auto")
    assert checks["device"].status == "pass"
    assert (checks["conv-cudnn"].status, checks["conv-cudnn"].cause) == ("fail", "cudnn-missing")


def test_checks_that_the_budget_has_no_time_for_are_not_run(on_card):
    verdict, checks, _, log = on_card(PATCHED, "gemm", budget=0)
    assert verdict != "works" and checks["gemm"].status == "not-run"
    assert "used up the suite's time" in log


def test_stock_theano_pymc_opens_the_card_and_cannot_go_on(on_card):
    verdict, checks, _, _ = on_card("cuda11.8-cudnn8.9-theano1.1.2")
    assert (verdict, outcome(checks["device"])) == ("broken", ("fail", "gpu", "theano-version"))


def test_a_shared_card_is_not_put_under_pressure(on_card):
    verdict, checks, _, _ = on_card(PATCHED, "curand-pressure", card={"faults": "held=3000"})
    assert (verdict, checks["curand-pressure"].status) == ("unverified", "not-run")
    assert "only 5192 of 8192 MiB" in checks["curand-pressure"].detail


@pytest.mark.parametrize(
    ("card", "words"),
    [
        ({"faults": "held=8150"}, "The card is busy: only 42 of 8192 MiB were free"),
        ({"faults": "cuCtxCreate_v2=46"}, "The card is busy or cannot be opened"),
        (
            {"faults": "cuInit=803"},
            "cannot be opened: cuInit returned 803 (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)",
        ),
        ({"cuda": "11.4"}, "it supports CUDA 11.4, and the toolkit is 11.8"),
    ],
)
def test_faults_of_the_host_are_errors(on_card, card, words):
    # libgpuarray would take kernels from its cache, and so not show them to this driver.
    verdict, _, found, _ = on_card(PATCHED, card=card, flags=",gpuarray.cache_path=")
    assert verdict == "error"
    assert words in found.failure.message


def test_a_check_that_passes_on_its_second_try_is_flaky_and_no_pass(on_card):
    verdict, checks, _, _ = on_card(PATCHED, "mrg", card={"faults": "mrg_uniform=719:once"})
    assert (verdict, outcome(checks["mrg"]), checks["mrg"].flaky) == (
        "partial",
        ("fail", "gpu", "launch-failure"),
        True,
    )


def test_only_the_card_that_ran_has_gpu_evidence(run_suite):
    run = run_suite(PATCHED, ["A100", "T4"], "cuda", {"*": "none"}, card={}, checks=["device", "gemm"])
    assert run.checks("A100", on_card=True)["gemm"].evidence == "gpu"
    assert "gpu" not in {check.evidence for name in ("A100", "T4") for check in run.checks(name).values()}


def test_a_driver_with_no_proc_file_gives_its_version_through_nvidia_smi(run_suite):
    run = run_suite(PATCHED, ["A100"], "cuda", {"*": "none"}, card={"faults": "no-proc"}, checks=["device"])
    assert run.checks("A100", on_card=True)["device"].status == "pass"
    assert json.loads(run.report)["card"]["driver"].endswith("-simulated")


def test_a_project_runs_on_the_card(on_card):
    script = "import theano; x = theano.tensor.fvector(); print(theano.function([x], 2 * x + 1)([1]))"
    project = {"folder": str(IMAGES), "command": ["python", "-c", script], "timeout": 600}
    _, checks, _, log = on_card("cuda11.8-nocudnn-theano1.0.5-patched", project=project)
    assert outcome(checks["project"]) == ("pass", "gpu", None) and "[3.]" in log
