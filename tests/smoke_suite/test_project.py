"""A user's own command as a check. The other checks are left out, by way of planted.py."""

import pytest

from gpumatrix.util.paths import IMAGES

pytestmark = pytest.mark.stack
CELL = "cuda10.2-nocudnn-theano1.0.5"
NETWORK = """
import os, sys, numpy, theano
x = theano.tensor.fvector()
print("result", theano.config.device, theano.function([x], -x)(numpy.ones(2, "float32")))
sys.stdout.flush()
os._exit(0)
"""


@pytest.fixture
def project(run_suite, opencl, tmp_path):
    def run(script, command=("python", "train.py"), timeout=600):
        (tmp_path / "train.py").write_text(script)
        job = {"folder": str(tmp_path), "command": command, "timeout": timeout}
        done = run_suite(CELL, device=opencl, faults={"*": "none"}, project=job)
        return done.checks("opencl")["project"], done.log

    return run


def test_functions_on_the_device_pass(project):
    check, log = project(NETWORK)
    assert (check.status, check.evidence) == ("pass", "cpu")
    assert "result opencl0:0 [-1. -1.]" in log


def test_a_fall_back_to_the_cpu_is_noticed(project):
    check, _ = project(NETWORK, ["sh", "-c", "THEANO_FLAGS=$THEANO_FLAGS,device=cpu,cxx= python train.py"])
    assert check.status == "fail"
    assert "fell back to the CPU" in check.detail


@pytest.mark.parametrize(
    ("script", "options", "status", "cause", "words"),
    [
        ("print('fine')", {}, "fail", None, "not seen to compile a Theano function"),
        ("raise KeyError('données')", {}, "fail", None, "KeyError: 'données'"),
        ("import theano.sandbox.cuda", {"command": ["sh", "-c", "THEANO_FLAGS=device=gpu python train.py"]},
         "fail", "backend-removed", "old GPU back-end"),
        ("import time; time.sleep(999)", {"timeout": 1}, "timeout", None, "after 1 s"),
        ("import ctypes; ctypes.string_at(0)", {}, "crash", None, "SIGSEGV"),
        ("", {"command": ["./absent"]}, "fail", None, "./absent cannot be run"),
    ],
)  # fmt: skip
def test_failures_are_named(project, script, options, status, cause, words):
    check, _ = project(script, **options)
    assert (check.status, check.cause) == (status, cause)
    assert words in check.detail


def test_the_watcher_works_on_python_2_and_keeps_the_installations_own(in_cell, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('own sitecustomize')")
    variables = [f"PYTHONPATH={IMAGES}/smoke/hook:{tmp_path}", f"GPUMATRIX_FUNCTIONS={tmp_path}/notes"]
    variables.append("THEANO_FLAGS=device=cpu,cxx=")
    done = in_cell("cuda12.4-nocudnn-theano0.9.0", "env", *variables, "python", "-c", NETWORK)
    assert "own sitecustomize" in done.stdout
    assert (tmp_path / "notes").read_text() == "host\n"
