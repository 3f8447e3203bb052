"""An environment, used as an editor, a shell and a job would use it."""

import json
import os
import shutil
import subprocess

import pytest

from gpumatrix.util.paths import store_dir
from support import SMALL, contents, write_files

pytestmark = pytest.mark.stack
CODE = """import os, sys, theano
x = theano.tensor.fvector()
double = theano.function([x], x * 2)
assert hasattr(double.fn, "thunks") and all(hasattr(thunk, "cthunk") for thunk in double.fn.thunks)
print(sys.executable, theano.config.device, theano.config.floatX, double([2])[0], os.environ.get("SEED"))
"""


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_its_python_needs_no_variable_and_outlasts_the_cache(gpumatrix, cache, simcard, tmp_path):
    section = {
        "folder": "paper",
        "packages": ["tabulate==0.8.9"],
        "env": {"SEED": "a 'b' $c"},
        "floatx": "float64",
    }
    matrix = {
        "cuda": "10.2",
        "cudnn": "none",
        "theano": "1.0.5",
        "project": section | {"data": {"sets/a": "real"}},
    }
    write_files(tmp_path, {"matrix.yaml": json.dumps(matrix), "paper/a.py": CODE, "real/x": "7"})
    env, python = tmp_path / "env", tmp_path / "env/bin/python"
    done = gpumatrix("env", "-f", "matrix.yaml", "--out", "env", cwd=tmp_path, env=cache)
    assert done.returncode == 0, done.stderr
    assert gpumatrix("clean", "--engine", "local", env=cache).returncode == 0
    assert not list((tmp_path / "cache").iterdir())

    done = run(python, "a.py", env={}, cwd=tmp_path / "paper")
    assert done.stdout == f"{python} cpu float64 4.0 a 'b' $c\n" and done.stderr.count("No card is here") == 1
    assert (tmp_path / "paper/sets/a/x").read_text() == "7" and list(env.glob("compiled/modules/*/*.json"))
    done = run(
        *simcard(capability=75), "env", "-i", python, "-c", "import theano; print(theano.config.device)"
    )
    assert done.stdout == "cuda\n" and "Mapped name None to device cuda" in done.stderr

    script = (
        f". {env}/bin/activate; echo '1 2' | tabulate -f plain; pip install -q tqdm==4.60.0; tqdm --version"
    )
    script += "; deactivate; command -v tqdm tabulate; echo ${VIRTUAL_ENV-none}"
    variables = os.environ | {"PATH": "/usr/bin:/bin"}
    assert run("sh", "-c", script, env=variables).stdout.split() == ["1", "2", "4.60.0", "none"]
    assert [path.parts[len(env.parts)] for path in env.glob("**/site-packages/tqdm")] == ["lib"]


def test_writing_it_again_keeps_what_was_installed_or_edited(gpumatrix, installed, tmp_path):
    def write(cell):
        done = gpumatrix("env", cell, "--out", tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stderr

    write(SMALL)
    assert "copying" not in write(SMALL)
    write_files(tmp_path, {"lib/python3.8/site-packages/mine.py": "", "bin/mine": ""})
    with (tmp_path / "stack/theano/theano/version.py").open("a") as file:
        file.write("# my edit\n")
    assert not any(
        "my edit" in path.read_text() for path in store_dir().glob("components/theano-*/*/version.py")
    )
    assert "is kept as stack.orig" in write(f"{SMALL}-patched")
    assert "my edit" in (tmp_path / "stack.orig/theano/theano/version.py").read_text()
    run(tmp_path / "bin/python", "-c", "import mine, theano.ahead", env={})
    assert "is kept" not in write(SMALL) and (tmp_path / "bin/mine").exists()
    os.utime(write_files(tmp_path / "stack", {"moved here": ""}) / "moved here", (0, 0))
    assert "is kept as stack.orig.2" in write(f"{SMALL}-patched")
    shutil.rmtree(tmp_path)


def test_its_links_follow_the_data_and_a_job_chooses_its_own_device(gpumatrix, installed, simcard, tmp_path):
    write_files(tmp_path, {"paper/a.py": "", "one/x": "", "two/x": ""})
    for data in ({"sets": "one", "more": "one"}, {"sets": "two"}):
        project = {"folder": "paper", "data": data, "env": {"API_KEY": "abc123def456"}}
        matrix = {"cuda": "10.2", "cudnn": "none", "theano": "1.0.5", "project": project}
        write_files(tmp_path, {"matrix.yaml": json.dumps(matrix)})
        done = gpumatrix("env", "-f", "matrix.yaml", "--out", "env", cwd=tmp_path)
        assert "Export these before you use it: API_KEY" in done.stderr, done.stderr
    assert contents(tmp_path / "paper") == {"a.py": b"", "sets": str(tmp_path / "two")}
    python = str(tmp_path / "env/bin/python")
    assert "abc123" not in (tmp_path / "env/bin/python").read_text()
    job = [*simcard(capability=75), python, "-c", "import theano; print(theano.config.device)"]
    launcher = (
        f"import os, subprocess, theano; os.environ['PATH'] = {os.environ['PATH']!r}; subprocess.run({job})"
    )
    assert run(python, "-c", launcher).stdout == "cuda\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([SMALL, "--out", "mine"], "holds files that `env` did not write"),
        ([SMALL, "--out", "mine/file"], "holds files that `env` did not write"),
        ([SMALL, "--out", "my env"], "Theano cannot compile under"),
        (["--out", "env"], "No NVIDIA card is here to choose a stack for"),
        (["cuda99", "--out", "env"], "cuda99"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(gpumatrix, tmp_path, words, message):
    write_files(tmp_path, {"mine/file": ""})
    done = gpumatrix("env", *words, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr, done.stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "file"]
