"""A project gets the precision, the flags and the device that it or its user asked for."""

import pytest
import yaml

from support import COMPUTE, SMALL, on_hosts, write_files

SHOW = "import theano; print(theano.config.device, theano.config.floatX, theano.config.optimizer)"


@pytest.mark.parametrize(
    ("files", "flags", "floatx", "reason"),
    [
        ({}, [], "float64", "Theano's own default"),
        ({}, ["--floatx", "float16"], "float16", "as given"),
        ({}, ["--env", "THEANO_FLAGS=floatX=float32"], "float32", "its THEANO_FLAGS"),
        ({"README.md": "Run with THEANO_FLAGS=floatX=float32"}, [], "float32", "README.md:1 asks for"),
        ({".theanorc": "[global]\nfloatX = float32"}, [], "float32", ".theanorc:2 asks for float32"),
        ({"train.py": "import theano\ntheano.config.floatX = 'float32'"}, [], "float32", "train.py:2 asks"),
        ({"train.py": "import theano.sandbox.cuda"}, [], "float32", "the old backend"),
        ({"train.py": "import keras"}, [], "float32", "train.py:1 has keras"),
        ({"train.py": "import keras, pymc3"}, [], "float64", "has pymc3"),
        ({"requirements.txt": "Theano-PyMC", "README": "floatX=float32"}, [], "float64", "has theano-pymc"),
    ],
)
def test_revive_writes_the_precision_and_its_reason(gpumatrix, tmp_path, files, flags, floatx, reason):
    write_files(tmp_path / "paper", {"train.py": "import theano"} | files)
    done = gpumatrix("revive", "paper", "--plan", "--gpu", "A100", "--out", "out", *flags, cwd=tmp_path)
    text = (tmp_path / "out/matrix.yaml").read_text()
    assert yaml.safe_load(text)["project"]["floatx"] == floatx and reason in text.splitlines()[-1], (
        done.stderr
    )


def test_a_project_with_no_script_needs_a_command(gpumatrix, tmp_path):
    write_files(tmp_path, {"paper/README": "A library"})
    done = gpumatrix("revive", "paper", "--out", "out", cwd=tmp_path)
    assert done.returncode == 2 and "has no script to run" in done.stderr


@pytest.mark.stack
@on_hosts("bubblewrap")
def test_a_project_that_mixes_precisions_gets_float32_at_the_next_attempt(host, tmp_path):
    script = "import numpy, theano\nw = theano.shared(numpy.float32(1))\nx = theano.tensor.scalar()\n"
    script += "theano.function([x], updates=[(w, w * x)], mode='FAST_COMPILE')(2)"
    write_files(tmp_path, {"paper/train.py": script})
    done = host.revive("--tries", 2)
    assert "floatX is float32: Attempt 1 mixed float64 with float32" in done.stdout
    assert 'ENV GPUMATRIX_PRESETS="float32"' in (tmp_path / "revived/Dockerfile").read_text()


@pytest.mark.stack
@on_hosts("bubblewrap")
def test_a_matrixs_project_keeps_float64_even_if_it_sets_other_flags(host, tmp_path):
    script = f"import os; os.environ['THEANO_FLAGS'] = 'optimizer=None'\n{SHOW}\n{COMPUTE}"
    write_files(tmp_path, {"paper/train.py": script})
    project = ["--project", "paper", "--command", "python train.py"]
    assert "it is float64" in host("run", "--cell", SMALL, "--gpu", "T4", *project).stderr
    assert "cpu float64 None" in (tmp_path / f"out/logs/{SMALL}.log").read_text()
    assert host("shell", SMALL, *project, "--", "python", "train.py").stdout == "cpu float64 None\n"


@pytest.mark.stack
@on_hosts("bubblewrap", "docker")
def test_a_bare_shell_says_what_it_chose_and_takes_the_users_flags(host):
    done = host("shell", SMALL, "--", "python", "-c", SHOW)
    assert done.stdout == "cpu float32 o4\n"
    assert "floatX is float32" in done.stderr and "device is the CPU" in done.stderr
    done = host("shell", SMALL, "--", "python", "-c", SHOW, THEANO_FLAGS="floatX=float64,optimizer=None")
    assert done.stdout == "cpu float64 None\n" and "floatX is" not in done.stderr
