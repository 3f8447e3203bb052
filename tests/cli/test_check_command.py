import json
import sys

import pytest

from gpumatrix.util.paths import IMAGES


@pytest.mark.stack
def test_an_existing_installation_is_checked_and_its_record_merges(in_cell, gpumatrix, tmp_path):
    record = tmp_path / "mine.json"
    check = [sys.executable, "-m", "gpumatrix", "check", "--gpu", "A100", "--out", record]
    done = in_cell("cuda11.8-cudnn8.9-theano1.0.5", *check)
    assert done.returncode == 1, done.stderr
    assert "cuda11.8-cudnn8.9-theano1.0.5-host on A100: partial" in done.stdout
    assert "Fix: " in done.stdout
    [result] = json.loads(record.read_text())["results"]
    [failed] = [check for check in result["checks"] if check["status"] == "fail"]
    assert (failed["name"], failed["evidence"], failed["cause"]) == ("conv-cudnn", "compile", "cudnn-version")
    assert failed["detail"].startswith("dnn_fwd.c:323:15: error: ")
    assert failed["detail"].endswith("did you mean 'cudnnGetConvolutionForwardAlgorithm_v7'?")
    assert gpumatrix("report", record, "--out", tmp_path / "site").returncode == 0
    assert "1.0.5" in (tmp_path / "site/compatibility.md").read_text()


@pytest.mark.stack
def test_a_card_that_cannot_be_opened_is_not_passed_over(in_cell):
    check = [sys.executable, "-m", "gpumatrix", "check"]
    done = in_cell("cuda11.8-nocudnn-theano1.0.5", *check, card={"faults": "cuInit=803"})
    assert done.returncode == 3
    assert "cannot be opened: cuInit returned 803" in " ".join(done.stdout.split())


def test_a_theano_that_cannot_be_imported_is_explained(gpumatrix, tmp_path):
    (tmp_path / "numpy.py").write_text("")
    (tmp_path / "theano").mkdir()
    (tmp_path / "theano/__init__.py").write_text("import numpy\nnumpy.bool")
    done = gpumatrix("check", "--python", sys.executable, "--json", env={"PYTHONPATH": str(tmp_path)})
    results = json.loads(done.stdout)["results"]
    assert done.returncode == 1
    assert [(result["gpu"], result["verdict"]) for result in results] == [
        ("T4", "broken"),
        ("A100", "broken"),
    ]
    assert results[0]["checks"][0]["cause"] == "numpy-python-version"

    asked = gpumatrix(
        "check", "--python", sys.executable, "--device", "cuda", env={"PYTHONPATH": str(tmp_path)}
    )
    assert asked.returncode == 3
    assert "none is visible" in " ".join(asked.stdout.split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--python", "/absent/python"], "is not a program"),
        (["--python", IMAGES], "is not a program"),
        (["--python", "/bin/false"], "does not run as Python"),
        (["--python", sys.executable], "has no Theano"),
        (["--device", "cuda,floatX=float64"], "There is no device"),
        (["--gpu", "A1000x"], "Did you mean"),
    ],
)
def test_bad_input_is_refused(gpumatrix, words, message):
    done = gpumatrix("check", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
