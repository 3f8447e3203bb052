"""From error to cure: the failure appears, `diagnose` explains its log, and its advice runs the program."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from gpumatrix.util.paths import IMAGES
from support import K40, SMALL

pytestmark = pytest.mark.stack
CELL = "cuda11.2-cudnn8.1-theano0.9.0-patched"
COPIES_A_VIEW = """
import numpy, theano
images = theano.shared(numpy.arange(24, dtype="float32").reshape(1, 2, 3, 4))
print("second value: %d" % theano.function([], images.dimshuffle(0, 2, 3, 1))().flat[1])
"""
DRAWS_NORMALS = """
import numpy, theano
from theano.sandbox.cuda.rng_curand import CURAND_RandomStreams
weights = theano.shared(numpy.ones((4, 4), "float32"))
theano.function([], weights.dot(weights))()
print("deviation: %.1f" % numpy.std(theano.function([], CURAND_RandomStreams(1).normal((20000,)))()))
"""


def folder_of(in_cell, cell):
    return Path(in_cell(cell, "printenv", "GPUMATRIX_STACK").stdout.strip())


@pytest.fixture
def diagnose(gpumatrix):
    """Returns the first cause of a failed program's log, and the first stack that is offered."""

    def run(failed, *flags):
        assert failed.returncode
        found = json.loads(gpumatrix("diagnose", "-", "--json", *flags, input=failed.stderr).stdout)
        text = gpumatrix("diagnose", "-", *flags, input=failed.stderr).stdout
        return found["causes"][0], re.search(r"cuda[\d.]+-\S+-theano[\w.-]+\w", text)[0]

    return run


def test_invalid_device_function_on_a_k40(in_cell, diagnose, tmp_path):
    """Without its patch the core module is built for nvcc's default, sm_52, as a stock release does it."""
    shutil.copytree(
        folder_of(in_cell, CELL) / "theano/theano",
        tmp_path / "theano",
        ignore=shutil.ignore_patterns("*.pyc"),
    )
    [patch] = IMAGES.glob("patches/0.x/*-core-module-for-the-card.patch")
    subprocess.run(["patch", "--reverse", "-p1", "-i", patch], cwd=tmp_path, check=True)
    stock = ["env", f"PYTHONPATH={tmp_path}", f"THEANO_FLAGS=base_compiledir={tmp_path}/compiled"]
    card = K40 | {"faults": "old-wording"}

    failed = in_cell(CELL, *stock, "python", "-c", COPIES_A_VIEW, card=card)
    assert "k_copy_4d: invalid device function" in failed.stderr, failed.stderr

    cause, offered = diagnose(failed, "--driver", "470")
    assert (cause["id"], offered) == ("arch-mismatch", CELL)
    assert "k_copy_4d" in cause["line"]
    assert in_cell(offered, "python", "-c", COPIES_A_VIEW, card=card).stdout == "second value: 12\n"


def test_curand_102_on_a_gtx_980_whose_pool_takes_four_fifths(in_cell, diagnose):
    """The pool, cuBLAS and a desktop leave 14 MiB: room for a generator, not for an old cuRAND's buffer."""
    card = K40 | {"capability": 52, "name": "GeForce GTX 980", "megabytes": 4096, "faults": "held=645"}
    library = folder_of(in_cell, SMALL) / "cuda/lib64/libcurand.so.10"
    old_curand = f"import ctypes; ctypes.CDLL('{library}')"  # CUDA 10.2's stands in for the cell's

    def run(cell, flags, first=""):
        return in_cell(cell, "env", f"THEANO_FLAGS={flags}", "python", "-c", first + DRAWS_NORMALS, card=card)

    failed = run(CELL, "lib.cnmem=0.8", old_curand)
    assert "curand error generating random normals 102" in failed.stderr, failed.stderr

    cause, _ = diagnose(failed)
    assert (cause["id"], "Lower lib.cnmem or set it to 0" in cause["fix"]) == ("out-of-memory", True)
    assert run(CELL, "lib.cnmem=0", old_curand).stdout == "deviation: 1.0\n"
    assert run(CELL, "lib.cnmem=0.8").stdout == "deviation: 1.0\n"  # CUDA 11.2's cuRAND has no such buffer
