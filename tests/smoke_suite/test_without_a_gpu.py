"""Real stacks, real compilers and real libraries."""

from pathlib import Path

import pytest

from gpumatrix.results.records import CHECKS

pytestmark = pytest.mark.stack
IN_CELL = Path(__file__).parents[1] / "in_cell"


def outcome(check):
    return check.status, check.evidence, check.cause


@pytest.fixture(scope="module")
def cuda10(run_suite):
    return run_suite("cuda10.2-cudnn7.6-theano1.0.5", ["T4", "A100", "GTX 480", "sm_120"])


def test_a_sound_stack_is_unverified(cuda10):
    checks, found = cuda10.checks("T4"), cuda10.judgement("T4")
    assert cuda10.verdict("T4") == "unverified"
    assert list(checks) == list(CHECKS)
    assert {name for name, check in checks.items() if outcome(check) == ("pass", "compile", None)} >= {
        *("device", "reduce", "gemm", "conv-gemm", "conv-cudnn", "mrg", "pool", "softmax", "batchnorm")
    }
    assert {name for name, check in checks.items() if outcome(check) == ("pass", "cpu", None)} >= {
        *("transfer", "reshape", "curand", "scan", "train")
    }
    assert [name for name, check in checks.items() if check.status != "pass"] == ["curand-pressure"]
    assert found.notes == []
    assert [found.observed[name] for name in ("cuda", "cudnn", "theano")] == ["10.2", "7.6.5", "1.0.5"]
    assert cuda10.log.startswith("No GPU")


def test_a_card_newer_than_the_toolkit_is_broken(cuda10):
    checks = cuda10.checks("A100")
    assert cuda10.verdict("A100") == "broken"
    assert outcome(checks["device"]) == ("fail", "compile", "arch-mismatch")
    assert "invalid value for --gpu-architecture" in checks["device"].detail
    assert checks["conv-cudnn"].status == "not-run"
    assert "only PTX" in checks["conv-cudnn"].warnings[0]


def test_a_library_with_no_code_for_the_card_fails_its_check(cuda10):
    check = cuda10.checks("GTX 480")["conv-cudnn"]
    assert outcome(check) == ("fail", "compile", "arch-mismatch")
    assert "cuDNN holds no code that sm_20 can load" in check.detail


def test_a_cudnn_with_no_code_for_the_card_fails_the_layers_that_theano_gives_it(run_suite):
    run = run_suite("cuda11.8-cudnn8.9-theano1.0.5", ["K40"], checks=["device", "conv-cudnn", "pool", "gemm"])
    checks = run.checks("K40")
    assert outcome(checks["pool"]) == ("fail", "compile", "arch-mismatch")
    assert outcome(checks["gemm"]) == ("pass", "compile", None)


def test_a_release_without_an_op_gets_not_applicable(run_suite):
    checks = run_suite("cuda12.4-nocudnn-theano0.8.2", checks=["pool", "softmax", "batchnorm"]).checks("T4")
    assert [checks[name].status for name in ("pool", "softmax", "batchnorm")] == ["pass", "pass", "n/a"]


def test_blackwell_is_asked_for_as_libgpuarray_asks(cuda10):
    assert "refuses compute_12, which is how libgpuarray cuts" in cuda10.checks("sm_120")["device"].detail


def test_stock_old_backend_misreads_nvcc(run_suite):
    run = run_suite("cuda12.4-nocudnn-theano0.9.0", ["T4"])
    checks = run.checks("T4")
    assert run.verdict("T4") == "broken"
    assert outcome(checks["device"]) == ("fail", "compile", "nvcc-version")
    assert "nvcc 12.4 is there" in checks["device"].detail
    assert outcome(checks["train"]) == ("pass", "cpu", None)
    assert checks["conv-cudnn"].status == "n/a"


def test_patched_old_backend_builds_for_each_card(run_suite):
    run = run_suite("cuda12.4-cudnn9.10-theano0.9.0-patched", ["T4", "H100", "K40"])
    checks = run.checks("H100")
    for name in ("device", "reduce", "conv-gemm", "conv-cudnn", "curand"):
        assert outcome(checks[name]) == ("pass", "compile", None)
        assert "sm_90" in checks[name].detail
    assert run.verdict("H100") == "unverified"
    assert outcome(run.checks("K40")["device"]) == ("fail", "compile", "arch-mismatch")


def test_stock_theano_pymc_is_broken_and_its_flags_are_understood(run_suite):
    run = run_suite("cuda11.8-cudnn8.9-theano1.1.2", ["T4"], checks=["device", "gemm"])
    assert (run.verdict("T4"), outcome(run.checks("T4")["device"])) == (
        "broken",
        ("fail", "compile", "theano-version"),
    )
    assert run.checks("T4")["gemm"].status == "pass"


def test_patched_theano_pymc_compiles_its_convolutions(run_suite):
    run = run_suite("cuda11.8-cudnn8.9-theano1.1.2-patched", ["T4"], checks=["device", "conv-cudnn"])
    assert outcome(run.checks("T4")["conv-cudnn"]) == ("pass", "compile", None)


def test_references_and_curand(in_cell):
    done = in_cell("cuda10.2-nocudnn-theano1.0.5", "python", IN_CELL / "values.py")
    assert done.returncode == 0, done.stderr


def test_headers_give_what_cuobjdump_lists(in_cell):
    code = (
        "import os; from smoke import elf, fatbin\n"
        "path = os.environ['CUDA_ROOT'] + '/lib64/libcurand.so'\n"
        "assert elf.entries(path) == fatbin.by_cuobjdump(path) >= {('ELF', '80'), ('PTX', '90')}\n"
        "assert fatbin.inspect([os.environ['THEANORC']])['whole'] is False"
    )
    done = in_cell("cuda12.4-nocudnn-theano1.0.5", "python", "-c", code)
    assert done.returncode == 0, done.stderr
