"""A user's own command as a check."""

import pytest

from support import PROJECTS

pytestmark = pytest.mark.stack
CELL = "cuda10.2-nocudnn-theano1.0.5"
NETWORK = """
import os, sys, numpy, theano
x = theano.tensor.fvector()
print("result", theano.config.device, theano.function([x], -x)(numpy.ones(2, "float32")))
sys.stdout.flush()
os._exit(0)
"""


TRAIN = """
import theano
w = theano.shared(0.0)
step = theano.function([], updates=[(w, w + theano.grad(w + 1, w))], mode="FAST_COMPILE")
while True:
    step()
    print(w.get_value())
"""


@pytest.fixture
def project(run_suite, opencl, tmp_path):
    def run(script, command=("python", "train.py"), device=opencl, cell=CELL, **settings):
        (tmp_path / "train.py").write_text(script)
        job = {"folder": str(tmp_path), "command": command, "timeout": 600, **settings}
        done = run_suite(cell, device=device, project=job)
        return done.checks("opencl")["project"], done.log

    return run


def test_functions_on_the_device_pass(project):
    check, log = project(NETWORK)
    assert (check.status, check.evidence) == ("pass", "cpu"), log
    assert "result opencl0:0 [-1. -1.]" in log


def test_a_fall_back_to_the_cpu_is_noticed(project):
    check, _ = project(NETWORK, ["sh", "-c", "THEANO_FLAGS=$THEANO_FLAGS,device=cpu,cxx= python train.py"])
    assert check.status == "fail"
    assert "fell back to the CPU" in check.detail


@pytest.mark.parametrize(
    ("script", "options", "status", "cause", "words"),
    [
        ("print('fine')", {}, "fail", None, "never imported Theano"),
        ("print('fine')", {"device": None}, "fail", None, "never imported Theano"),
        ("import theano", {}, "fail", None, "called no Theano function"),
        ((PROJECTS / "false-pass/launch.py").read_text(), {"device": None},
         "fail", "backend-removed", "exited 0, but a process or a thread that it started failed"),
        ("import theano, os; os.kill(os.getpid(), 11)",
         {"device": None, "command": ["sh", "-c", "python train.py; true"]}, "crash", None, "or crashed"),
        ("import theano, time; time.sleep(1); 1 / 0",
         {"device": None, "command": ["sh", "-c", "python train.py 2>log &"]}, "fail", None, "ZeroDivision"),
        ("import theano.gpuarray; theano.gpuarray.type.get_context(None)", {"device": None},
         "not-run", None, "needs a card"),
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


def test_training_without_end_is_stopped_after_its_steps_on_python_2_too(project):
    check, log = project(TRAIN, device=None, cell="cuda12.4-nocudnn-theano0.9.0", steps=3)
    assert check.status == "pass" and "It took 3 training steps" in check.detail
    assert "2.0" in log and "4.0" not in log


def test_a_projects_own_theanorc_keeps_the_cells_paths(in_cell, tmp_path):
    (tmp_path / "rc").write_text("[global]\nfloatX = float64\n[dnn]\ninclude_path = /usr/local/cuda\n")
    script = "import os; os.environ.update(THEANORC='rc', THEANO_FLAGS='device=cpu'); import theano as t; "
    script += "print(t.config.floatX, os.path.isfile(t.config.dnn.include_path + '/cudnn.h'))"
    done = in_cell("cuda11.8-cudnn8.9-theano1.0.5-patched", "python", "-c", script, cwd=tmp_path)
    assert done.stdout == "float64 True\n", done.stderr
