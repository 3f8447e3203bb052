"""diagnose and recommend from the command line."""

import json
from pathlib import Path

import pytest

CURAND = Path(__file__).parents[1] / "diagnosis/logs/curand-102-after-cudnn-warning.log"


def test_diagnose_as_json(gpumatrix):
    done = gpumatrix("diagnose", "-", "--json", "--driver", "375.26", input=CURAND.read_text())
    found = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert found["causes"][0]["line"] == "RuntimeError: curand error generating random normals 102"
    versions = [found["stack"][name] for name in ("cuda", "cudnn", "theano", "gpu", "driver")]
    assert versions == [None, "5.1.5", "0.8.2", "GeForce GTX 980", "375.26"]
    [move] = found["move_to"]
    assert (move["fits"], move["stack"]["backend"], move["stack"]["cuda"]) == (True, "old", "8.0.61")


def test_diagnose_as_text_ends_with_a_stack(gpumatrix):
    text = gpumatrix("diagnose", CURAND, env={"PYTHONIOENCODING": "ascii"}).stdout
    assert text.startswith("Cause: out-of-memory.")
    assert "\nRed herring: " in text
    assert text.splitlines()[-1].startswith("   Build it: gpumatrix shell cuda")


def test_diagnose_says_when_it_does_not_know(gpumatrix):
    done = gpumatrix("diagnose", "-", input="Exception: something new\n")
    assert done.returncode == 0
    assert "I don't know" in done.stdout
    assert "Line 1:  Exception: something new" in done.stdout


def test_recommend_takes_the_card_and_the_driver_that_are_present(gpumatrix, tmp_path):
    smi = tmp_path / "nvidia-smi"
    smi.write_text("#!/bin/sh\necho 'GPU-1, NVIDIA GeForce RTX 3090, 470.82.01, 8.6'\n")
    smi.chmod(0o755)
    found = json.loads(
        gpumatrix("recommend", "--json", env={"PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0"}).stdout
    )
    assert (found["gpu"], found["driver"]) == ("RTX 3090", "470.82.01")
    assert found["stacks"][0]["stack"]["cuda"][:4] in ("11.1", "11.2", "11.3")


def test_recommend_reads_a_project(gpumatrix, tmp_path):
    (tmp_path / "net.py").write_text("import os\nfrom theano.sandbox.cuda import dnn\n")
    text = gpumatrix("recommend", "--gpu", "Tesla K40m", "--project", tmp_path).stdout
    assert "net.py:2 uses the old backend" in text
    assert "gpumatrix shell cuda11.2-cudnn8.1-theano0.9.0-patched" in text


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["diagnose", "absent.log"], "Cannot read absent.log"),
        (["diagnose", "tests"], "Is a directory"),
        (["diagnose", CURAND, "--cuda", "ten"], "--cuda 'ten' is not a version"),
        (["recommend"], "No NVIDIA card was found"),
        (["recommend", "--gpu", "RTX 3091"], "Did you mean RTX 3090?"),
        (["recommend", "--gpu", "T4", "--driver", "12.2"], 'not its "CUDA Version"'),
        (["recommend", "--gpu", "T4", "--need", "cudn"], "Did you mean cudnn?"),
        (["recommend", "--gpu", "T4", "--need", "curand", "--backend", "gpuarray"], "Only the old backend"),
        (["recommend", "--gpu", "T4", "--results", "absent.json"], "Cannot read absent.json"),
    ],
)
def test_bad_input_is_named(gpumatrix, arguments, says):
    done = gpumatrix(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert says in done.stderr


@pytest.mark.stack
@pytest.mark.parametrize(
    ("cell", "command", "cause"),
    [
        (
            "cuda12.4-nocudnn-theano0.9.0",
            "nvcc --version; THEANO_FLAGS=device=gpu python -c 'import theano'",
            "nvcc-version",
        ),
        ("cuda12.4-nocudnn-theano0.9.0", "nvcc -arch=sm_35 -x cu -c /dev/null -o /dev/null", "arch-mismatch"),
        (
            "cuda11.8-nocudnn-theano1.0.5",
            "THEANO_FLAGS=device=gpu python -c 'import theano'",
            "backend-removed",
        ),
    ],
)
def test_what_a_real_stack_prints_is_diagnosed(in_cell, cell, command, cause):
    from gpumatrix.diagnosis import explain

    done = in_cell(cell, "sh", "-c", command)
    assert explain(done.stdout + done.stderr).id == cause
