"""The suite's course on a card, with a stand-in for the driver. No GPU code runs here."""

import pytest

pytestmark = pytest.mark.stack
CELL = "cuda11.8-cudnn8.9-theano1.0.5"


@pytest.fixture
def on_card(run_suite, fake_driver):
    def run(faults=None, cell=CELL, **state):
        return run_suite(cell, ["T4"], "cuda", {"*": "none", **(faults or {})}, before=fake_driver, env=state)

    return run


def test_only_the_card_that_ran_can_work(on_card):
    run = on_card()
    assert run.verdict("T4", on_card=True) == "works"
    assert run.verdict("T4") != "works"
    assert "gpu" not in {check.evidence for check in run.checks("T4").values()}


def test_a_check_that_passes_on_its_second_try_is_flaky_and_no_pass(on_card):
    run = on_card({"reshape": "once"})
    check = run.checks("T4", on_card=True)["reshape"]
    assert (check.status, check.evidence, check.flaky, check.cause) == ("fail", "gpu", True, "launch-failure")
    assert run.verdict("T4", on_card=True) == "partial"


@pytest.mark.parametrize(
    ("state", "faults", "words"),
    [
        (
            {"FAKE_INIT": "100"},
            {},
            "none is visible to the suite: cuInit returned 100 (CUDA_ERROR_NO_DEVICE)",
        ),
        ({"FAKE_CONTEXT": "46"}, {}, "The card is busy"),
        ({"FAKE_FREE": "90"}, {"gemm": "card-memory"}, "only 90 of 15000 MiB were free"),
        ({"FAKE_VERSION": "11040"}, {"device": "ptx"}, "it supports CUDA 11.4, and the toolkit is 11.8"),
        ({}, {"reduce": "ptx"}, "The driver is too old"),
    ],
)
def test_faults_of_the_host_are_errors(on_card, state, faults, words):
    run = on_card(faults, **state)
    assert run.verdict("T4", on_card=True) == "error"
    assert words in run.findings("T4", on_card=True).failure.message


def test_a_shared_card_is_not_put_under_pressure(on_card):
    run = on_card(FAKE_FREE="9000")
    assert run.checks("T4", on_card=True)["curand-pressure"].status == "not-run"
    assert run.verdict("T4", on_card=True) == "unverified"


def test_running_out_of_memory_on_an_idle_card_is_the_stacks_fault(on_card):
    run = on_card({"curand-pressure": "card-memory"})
    assert run.checks("T4", on_card=True)["curand-pressure"].cause == "out-of-memory"
    assert run.verdict("T4", on_card=True) == "partial"


def test_the_old_backend_starts_for_real_as_far_as_nvcc(on_card):
    run = on_card({"device": "real"}, "cuda12.4-nocudnn-theano0.9.0")
    checks = run.checks("T4", on_card=True)
    assert (checks["device"].evidence, checks["device"].cause) == ("gpu", "nvcc-version")
    assert checks["train"].status == "not-run"
    assert run.verdict("T4", on_card=True) == "broken"


def test_gpuarray_is_not_let_fall_back_when_it_cannot_start(on_card):
    run = on_card({"device": "real"}, "cuda11.8-nocudnn-theano1.0.5")  # the stand-in has no libcuda.so
    assert run.checks("T4", on_card=True)["device"].status == "fail"
    assert run.verdict("T4", on_card=True) == "error"
