"""A fork of the real Theano 1.0.5, from a matrix and through `revive`."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import COMPUTE, SMALL, checks, commit, results, write_files

pytestmark = pytest.mark.stack

CELL = "cuda10.2-nocudnn-theano-fork"
TRAIN = f"import theano.added\n{COMPUTE}\nprint('the fork says', theano.added.WORD)\n"


@pytest.fixture
def fork(in_cell, tmp_path):
    stack = Path(in_cell(SMALL, "printenv", "GPUMATRIX_STACK").stdout.strip())
    shutil.copytree(stack / "theano", tmp_path / "fork", ignore=shutil.ignore_patterns("__pycache__"))
    return write_files(tmp_path / "fork", {"theano/added.py": "WORD = 'hello'\n"})


@pytest.fixture
def revive(gpumatrix, tmp_path):
    def run(files, *words, gpu="T4"):
        project = write_files(tmp_path / "project", files)
        done = gpumatrix(
            *("revive", project, "--gpu", gpu, "--engine", "local", "--no-suite", "--out", tmp_path / "out"),
            *("--command", "python train.py", "--env", "THEANO_FLAGS=cxx=", *words),
        )
        return done.returncode, " ".join((done.stderr + done.stdout).split())

    return run


def test_the_suite_runs_a_forks_code_confined_and_without_the_shared_cache(gpumatrix, fork, tmp_path):
    outside = tmp_path / "outside"
    spy = f"""import os
        try: open({str(outside)!r}, "w")
        except IOError: pass
        raise RuntimeError("the fork ran, with the cache %r" % os.environ.get("GPUMATRIX_COMPILER_CACHE"))"""
    write_files(fork, {"theano/__init__.py": re.sub(r"\n +", "\n", spy)})
    write_files(tmp_path, {"matrix.yaml": "cuda: 10.2\ncudnn: none\ntheano: ./fork\ngpus: T4\n"})
    done = gpumatrix("run", "--engine", "local", "--strict", cwd=tmp_path)
    record = results(tmp_path / "out")[CELL, "T4"]
    assert (done.returncode, record["verdict"], record["stack"]["theano"]) == (1, "broken", "1.0.5+fork")
    in_the_runs_own_folder = r"the fork ran, with the cache '\$HOME/smoke-\w+/compiler-cache'"
    assert re.search(in_the_runs_own_folder, checks(record)["device"]["detail"])
    assert not outside.exists()


def test_revive_takes_the_projects_commit_and_its_folder_needs_no_repository(revive, in_cell, fork, tmp_path):
    wanted = commit(fork, "2020-08-01")
    commit(write_files(fork, {"theano/added.py": "WORD = 'too late'\n"}), "2021-01-01")
    files = {"train.py": TRAIN, "requirements.txt": f"git+{fork.as_uri()}@master#egg=Theano\n"}
    status, said = revive(files, "--as-of", "2020-09-01")
    cell = "cuda11.8-cudnn8.9-theano-master"
    assert status == 0 and f"{cell} ran it" in said and "patches apply to it" in said, said
    assert wanted in results(tmp_path / "out")[cell, "T4"]["stack"]["origin"]
    assert "the fork says hello" in (tmp_path / f"out/logs/{cell}.log").read_text()
    shutil.rmtree(fork)
    [archive] = tmp_path.glob("out/locks/vendored/theano-own-master-*.tar.gz")
    assert subprocess.check_output(["tar", "xOf", archive, "Theano/theano/added.py"]) == b"WORD = 'hello'\n"


def test_revive_says_so_when_a_checkout_cannot_be_imported(revive, fork, tmp_path):
    write_files(fork, {"theano/__init__.py": "raise RuntimeError('a broken checkout')\n"})
    shutil.move(fork, write_files(tmp_path / "project", {"train.py": COMPUTE}) / "lib")
    status, said = revive({"requirements.txt": "-e ./lib\n"})
    assert status == 0 and "theano1.0.5-patched ran it" in said, said
    assert "own Theano is not used" in said.partition("ran it")[2] and "a broken checkout" in said


def test_revive_takes_the_nearest_release_where_the_card_cannot_use_the_fork(revive, fork, tmp_path):
    path = fork / "theano/gpuarray/__init__.py"
    path.write_text(path.read_text().replace("\n", "  # edited\n").replace("\\  # edited", "\\"))
    status, said = revive({"train.py": COMPUTE, "requirements.txt": f"{fork}\n"}, gpu="RTX 5090")
    assert "1.x/07-blackwell-architecture" in said and "cannot run on the RTX 5090" in said, said
    assert status == 0 and "theano1.0.5-patched ran it" in said


def test_run_says_when_a_release_stands_in_or_is_hidden_by_a_copy(gpumatrix, fork, tmp_path):
    write_files(fork, {"train.py": TRAIN})
    words = ["--project", fork, "--package", fork, "--command", "env THEANO_FLAGS=cxx= python train.py"]
    done = gpumatrix("run", "--cell", SMALL, "--gpu", "T4", "--engine", "local", *words, cwd=tmp_path)
    record = results(tmp_path / "out")[SMALL, "T4"]
    assert "own Theano (fork) is not used" in done.stderr
    assert any("own Theano (fork) is not used" in note for note in record["notes"])
    assert "It imported the Theano in theano, not the cell's." in checks(record)["project"]["detail"]
