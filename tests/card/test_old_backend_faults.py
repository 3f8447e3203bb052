"""The checks can fail on a card, each with the right verdict and cause: the old backend."""

import shutil
import subprocess
from pathlib import Path

import pytest

from gpumatrix.util.paths import IMAGES

pytestmark = pytest.mark.stack
CELL = "cuda12.4-cudnn9.10-theano0.9.0-patched"


def outcome(check):
    return check.status, check.evidence, check.cause


def test_a_kernel_of_the_core_module_that_cannot_launch(on_card):
    verdict, checks, _, _ = on_card(CELL, "transfer", card={"faults": "k_copy_4d=98"})
    assert (verdict, outcome(checks["transfer"])) == ("partial", ("fail", "gpu", "arch-mismatch"))
    assert "k_copy_4d: invalid device function" in checks["transfer"].detail


def test_generators_that_outgrow_their_room(on_card):
    verdict, checks, _, _ = on_card(CELL, "curand-pressure", card={"faults": "curand-state=2048"})
    assert (verdict, outcome(checks["curand-pressure"])) == ("partial", ("fail", "gpu", "out-of-memory"))
    assert "curand error generating random normals 102" in checks["curand-pressure"].detail


def test_a_cudnn_that_cannot_start_fails_the_layers_that_theano_gives_it(on_card):
    verdict, checks, _, _ = on_card(CELL, "conv-cudnn", "pool", card={"faults": "cudnnCreate=3007"})
    assert (verdict, outcome(checks["conv-cudnn"])) == ("partial", ("fail", "gpu", "arch-mismatch"))
    assert outcome(checks["pool"]) == ("fail", "gpu", "arch-mismatch")
    assert checks["pool"].detail.endswith("It passes with dnn.enabled=False.")


def test_without_the_lockstep_patch_sums_are_wrong(on_card, in_cell, tmp_path):
    stack = Path(in_cell(CELL, "printenv", "GPUMATRIX_STACK").stdout.strip())
    shutil.copytree(stack / "theano/theano", tmp_path / "theano", ignore=shutil.ignore_patterns("*.pyc"))
    [patch] = IMAGES.glob("patches/0.x/*-reductions-without-lockstep.patch")
    subprocess.run(["patch", "--reverse", "-p1", "-i", patch], cwd=tmp_path, check=True)
    verdict, checks, _, _ = on_card(CELL, variables=[f"PYTHONPATH={tmp_path}"])
    assert (verdict, outcome(checks["device"])) == ("broken", ("fail", "gpu", "wrong-results"))


def test_stock_theano_starts_for_real_as_far_as_nvcc(on_card):
    verdict, checks, _, _ = on_card("cuda12.4-nocudnn-theano0.9.0", "train")
    assert (verdict, outcome(checks["device"])) == ("broken", ("fail", "gpu", "nvcc-version"))
    assert checks["train"].status == "not-run"


def test_a_card_that_nvcc_does_not_know_is_refused_before_anything_starts(on_card):
    verdict, checks, _, _ = on_card(CELL, card={"capability": 35, "faults": "cublasCreate_v2=hang"})
    assert (verdict, outcome(checks["device"])) == ("broken", ("fail", "compile", "arch-mismatch"))


def test_a_missing_nvcc_is_told_from_one_that_is_misread(on_card, in_cell):
    stack = in_cell(CELL, "printenv", "GPUMATRIX_STACK").stdout.strip()
    path = f"PATH={stack}/python/bin:{stack}/toolchain/bin:/usr/bin:/bin"
    verdict, checks, _, _ = on_card(CELL, flags=",cuda.root=/absent", variables=[path, "CUDA_ROOT="])
    assert (verdict, outcome(checks["device"])) == ("broken", ("fail", "gpu", "nvcc-missing"))


def test_a_release_without_the_backend_that_is_asked_for_says_so(on_card, tmp_path):
    (tmp_path / "pygpu").mkdir()
    (tmp_path / "pygpu/gpuarray.py").touch()
    (tmp_path / "pygpu/__init__.py").write_text("__version__ = '0.7.6'")
    path = f"PYTHONPATH={tmp_path}:{IMAGES}"
    verdict, checks, _, _ = on_card("cuda12.4-nocudnn-theano0.8.2", backend="gpuarray", variables=[path])
    assert (verdict, checks["device"].cause) == ("broken", "backend-removed")


@pytest.mark.slow
def test_the_convolution_for_theano_0_7_is_right(on_card):
    _, checks, _, _ = on_card(CELL, "conv-gemm", faults={"conv-gemm": "theano-0.7"})
    assert outcome(checks["conv-gemm"]) == ("pass", "gpu", None)
