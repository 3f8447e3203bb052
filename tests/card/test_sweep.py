"""The sweep finds wrong values, and the suite's case of each fault fails without that fault's patch.

The whole runs pass those cases with the patches.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gpumatrix.util.paths import IMAGES
from smoke.checks import CHECKS
from smoke.sweep import __main__ as sweep
from smoke.sweep import reasons

TESTS = Path(__file__).resolve().parents[1]
STOCK = "cuda11.8-cudnn8.9-theano1.0.5"
OLD = "cuda12.4-cudnn9.10-theano0.9.0-patched"


def faults_of(backend):
    return {name for check in CHECKS for name, backends in check.faults if backend in backends}


def outcomes(in_cell, cell, cache, *prefix):
    done = in_cell(cell, *prefix, "python", TESTS / "in_cell/known_faults.py", cache, card={}, timeout=1800)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.stack
def test_stock_theano_1_fails_each_faults_case(in_cell, tmp_path):
    found = outcomes(in_cell, STOCK, tmp_path)
    assert set(found) == faults_of("gpuarray")
    assert "AssertionError" in found.pop("sum_pooling_gradient")[1]  # cuDNN has no such pooling
    wrong = {
        name
        for name, (_, detail) in found.items()
        if re.search("where NumPy has|values are (NaN|inf)", detail)
    }
    assert wrong == set(found)
    assert "the worst is 4.294967e+09 where NumPy has 0" in found["masked_rows"][1]


@pytest.mark.stack
def test_the_check_names_the_fault_of_a_stock_stack(on_card):
    verdict, checks, _, _ = on_card("cuda11.8-nocudnn-theano1.0.5", "pool")
    assert (verdict, checks["pool"].status, checks["pool"].cause) == ("partial", "fail", "wrong-results")
    assert checks["pool"].detail.startswith("The gradient of sum pooling: 4 of 8 values are wrong")


@pytest.mark.stack
def test_the_patched_old_backend_normalises_a_view_through_cudnn(on_card):
    _, checks, _, log = on_card(OLD, "batchnorm")
    assert checks["batchnorm"].status == "pass" and "through cuDNN" in checks["batchnorm"].detail, log


@pytest.mark.stack
def test_patched_theano_0_8_has_a_gradient_for_an_empty_batch(on_card):
    _, checks, _, log = on_card("cuda12.4-cudnn8.9-theano0.8.2-patched", "conv-gemm")
    assert checks["conv-gemm"].status == "pass", log


@pytest.mark.slow
@pytest.mark.stack
def test_the_old_backend_fails_each_faults_case_without_its_patch(in_cell, tmp_path):
    """Stock, it does not start on a CUDA that has a packaged nvcc."""
    stack = Path(in_cell(OLD, "printenv", "GPUMATRIX_STACK").stdout.strip())
    shutil.copytree(stack / "theano/theano", tmp_path / "theano")
    patches = [path for name in ("0.x", "0.9.0") for path in (IMAGES / "patches" / name).glob("1[3-9]-*")]
    for patch in sorted(patches, key=lambda path: path.name, reverse=True):
        subprocess.run(["patch", "-sRp1", "-i", patch], cwd=tmp_path, check=True)
    found = outcomes(in_cell, OLD, tmp_path / "cache", "env", f"PYTHONPATH={tmp_path}")
    assert "where NumPy has 4" in found["pooling_second_derivative"][1]
    passed = {name for name, (status, _) in found.items() if status == "pass"}
    assert set(found) == faults_of("old") and passed == {"empty_batch"}  # which is a fault of 0.8.2 alone


@pytest.mark.stack
def test_the_sweep_fails_a_stock_release_and_passes_its_twin(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    command = [sys.executable, TESTS / "patches/sweep.py", "--only", "sampling.choice", "--work", tmp_path]
    command += ["--cell", STOCK, "--cell", f"{STOCK}-patched"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    stock, patched = (
        json.loads((tmp_path / f"{cell}.json").read_text())["cases"]["sampling.choice"]
        for cell in (STOCK, f"{STOCK}-patched")
    )
    [fault] = stock["faults"]
    assert "replace=False [distinct (3, 31), reversed] output 0: " in fault and fault in done.stdout
    assert patched["faults"] == [] and "GPUAChoiceFromUniform" in patched["ops"]
    assert len(patched["explained"]) == 2 and all("[empty" in line for line in patched["explained"])


def test_an_op_needs_a_case_or_a_reason():
    cases = {"one": {"ops": ["GpuEye", "Shape_i"]}}
    assert sweep.coverage(["GpuEye", "GpuMagmaQR", "GpuNew"], cases) == {
        "covered": ["GpuEye"],
        "left_out": ["GpuMagmaQR"],
        "without_a_case": ["GpuNew"],
    }


@pytest.mark.parametrize(
    "finding",
    [
        "products.vectors float32, gemv [empty (3, 0) (0,) (3,), contiguous] output 0: 3 of 3 values differ",
        "layers.pooling float32, (2, 3) True None (0, 0) max, gradient [ties (2, 3), spaced] output 0",
        "layers.softmax float16, softmax [distinct (3, 31), reversed] output 0: 1 of 93 values differ",
        "reductions.argmax float32, both 0 [empty (0, 3), contiguous] answers where the CPU raises",
        "sampling.mrg stopped while running uniforms in float32 on empty (), contiguous. Crashed.",
    ],
)
def test_no_reason_covers_a_new_wrong_value_or_a_crash(finding):
    assert [reasons.for_finding(finding, release) for release in ("0.9.0", "1.0.5")] == ["", ""]
