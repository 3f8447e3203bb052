"""Faults planted in the suite's device branch, on Theano's real gpuarray backend over CPU OpenCL."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.stack
CELL = "cuda10.2-nocudnn-theano1.0.5"
FAULTS = {
    "device": "garbage",
    "transfer": "wrong",
    "reshape": "segfault",
    "reduce": "hang",
    "gemm": "fallback",
    "conv-gemm": "silent",
    "mrg": "nan",
    "train": "killed",
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("planted")


@pytest.fixture(scope="module")
def planted(run_suite, opencl, out):
    return run_suite(CELL, device=opencl, faults=FAULTS, out=out, checks=list(FAULTS))


@pytest.mark.parametrize(
    ("name", "status", "cause", "words"),
    [
        ("device", "pass", None, "compiled and ran"),
        ("transfer", "fail", "wrong-results", "1 of 13824 values are wrong"),
        ("reshape", "crash", None, "SIGSEGV"),
        ("reduce", "timeout", None, "Still running after 2 s"),
        ("gemm", "fail", None, "fell back to the CPU: the compiled graph lacks GpuDot22"),
        ("conv-gemm", "crash", None, "status 0 and wrote no result"),
        ("mrg", "fail", "wrong-results", "1 of 8192 values are NaN"),
        ("train", "crash", "out-of-memory", "out-of-memory killer"),
    ],
)
def test_each_fault_is_named_and_costs_one_check(planted, name, status, cause, words):
    check = planted.checks("opencl")[name]
    assert (check.status, check.evidence, check.cause, check.flaky) == (status, "cpu", cause, False)
    assert words in check.detail


def test_a_kill_for_memory_is_the_hosts_fault(planted):
    assert planted.verdict("opencl") == "error"
    assert "`train`" in planted.judgement("opencl").failure.message


def test_a_hang_leaves_no_process(planted, out):
    assert not Path("/proc", (out / "helper.pid").read_text()).exists()


def test_a_flood_of_output_keeps_its_head_and_tail(run_suite, opencl):
    run = run_suite(CELL, device=opencl, faults={"*": "none", "gemm": "flood"})
    check = run.checks("opencl")["gemm"]
    assert (check.status, check.detail) == ("fail", "RuntimeError: after the flood")
    assert all(words in run.log for words in ("the head", "bytes left out", "the tail"))
    assert len(run.log) < 50_000
    assert len(run.report) < 200_000


def test_a_full_disk_is_the_hosts_fault(run_suite, opencl):
    run = run_suite(CELL, device=opencl, faults={"*": "none", "gemm": "disk"})
    assert run.verdict("opencl") == "error"
    assert "disk" in run.judgement("opencl").failure.message
    assert run.checks("opencl")["gemm"].status == "not-run"
