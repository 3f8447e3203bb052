"""`gpumatrix revive` on small projects, with real cells and the real package index."""

import shlex
import shutil
import subprocess

import pytest
import yaml

from gpumatrix.project import Project
from gpumatrix.project.analysis import scan
from gpumatrix.results.records import Check
from gpumatrix.revive import remedies
from support import COMPUTE, PROJECTS, checks, results, write_files

NEW = "cuda11.8-cudnn8.9-theano1.0.5-patched"
OLD_8, OLD_9 = (f"cuda12.4-cudnn8.9-theano{release}-patched" for release in ("0.8.2", "0.9.0"))
TRAIN = """
import os, numpy, theano
x = numpy.loadtxt(os.path.join(os.environ["INPUT"], "x.txt"))
w = theano.shared(0.0)
step = theano.function([], updates=[(w, w + x.sum())], mode="FAST_COMPILE")
step()
print("w is %d" % w.get_value())
"""


@pytest.fixture
def revive(gpumatrix, tmp_path):
    def run(*flags, files=None, engine="local", **options):
        write_files(tmp_path / "paper", files or {"train.py": TRAIN})
        write_files(tmp_path / "data", {"x.txt": "3 4"})
        fixed = ["--gpu", "RTX 3090", "--driver", "550", "--engine", engine, "--out", "revived"]
        done = gpumatrix("revive", "paper", *fixed, *flags, cwd=tmp_path, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def matrix(tmp_path):
    return yaml.safe_load((tmp_path / "revived/matrix.yaml").read_text())


def test_a_plan_is_a_matrix_with_the_best_candidate_first_and_builds_nothing(revive, gpumatrix, tmp_path):
    files = {"fit.py": "import cv2\nfrom theano.tensor.signal import downsample\n"}
    done = revive("--plan", "--as-of", "2016-06", files=files, env={"GPUMATRIX_CACHE": str(tmp_path / "c")})
    assert done.returncode == 0 and "No --command was given, so it is: python fit.py" in done.stderr
    written = matrix(tmp_path)
    assert written["include"][0] == {"cuda": "12.4", "cudnn": "8.9", "theano": "0.8.2-patched"}
    assert written["project"]["packages"] == ["opencv-python-headless"]
    assert OLD_8 in gpumatrix("plan", "-f", tmp_path / "revived/matrix.yaml").stdout
    assert not list(tmp_path.glob("c/*/components/*"))


def test_the_matrix_for_a_card_that_the_catalog_lacks_can_be_read(gpumatrix, tmp_path):
    write_files(tmp_path / "paper", {"train.py": TRAIN})
    card = {"capability": 90, "name": "Some New Card"}
    assert gpumatrix("revive", "paper", "--plan", "--out", "revived", cwd=tmp_path, card=card).returncode == 0
    assert matrix(tmp_path)["gpus"] == ["sm_90"]
    assert gpumatrix("plan", "-f", tmp_path / "revived/matrix.yaml").returncode == 0


def test_a_second_revive_keeps_the_card_and_its_driver(revive, gpumatrix, tmp_path):
    revive("--plan", "--driver", "470")
    first = matrix(tmp_path)
    assert gpumatrix("revive", "paper", "--plan", "--out", "revived", cwd=tmp_path).returncode == 0
    assert matrix(tmp_path) == first and (first["gpus"], first["include"][0]["cuda"]) == (
        ["RTX 3090"],
        "11.2",
    )


@pytest.mark.parametrize("error", ["OSError: data/x.txt not found.", "IOError: data/x.txt not found."])
def test_numpys_words_for_a_missing_file_ask_for_data(tmp_path, error):
    check = Check(name="project", status="fail", evidence="cpu", detail=error)
    [clue] = remedies.find(check, "", scan.analyse(Project(tmp_path, ())), None, "Attempt 1")
    assert clue.final and "--data" in clue.says


def test_an_edited_matrix_is_kept_and_followed(revive, tmp_path):
    assert revive("--plan").returncode == 0
    path = tmp_path / "revived/matrix.yaml"
    edited = path.read_text().replace("env: {}", "env: {SEED: '7'}  # mine")
    path.write_text(edited)
    for _ in range(2):
        assert revive("--plan", "--env", "INPUT=data").returncode == 0
        assert matrix(tmp_path)["project"]["env"] == {"SEED": "7", "INPUT": "data"}
        assert path.with_suffix(".yaml.orig").read_text() == edited


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "paper"], "holds the project"),
        (["--out", "."], "holds the project"),
        (["--out", "data"], "holds files that `revive` did not write"),
        (["--as-of", "last year"], "Write it as 2017-02-28"),
        (["--command", "a && b"], "no shell runs it"),
        (["--data", "absent"], "does not exist"),
        (["--data", "../../up=data"], "Give a path inside the project"),
        (["--workdir", "absent"], "has no folder 'absent' to work in"),
        (["--workdir", "../data"], "Give a path inside the project"),
        (["--env", "PATH=/bin"], "is the cell's to set"),
        (["--env", "SEED"], "Write NAME=VALUE"),
        (["--apt", "a; b"], "not the name of a Debian package"),
        (["--keras", "backend=tensorflow"], "Give theano"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(revive, tmp_path, flags, message):
    done = revive(*flags)
    assert done.returncode == 2 and message in done.stderr, done.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["data", "paper", "train.py", "x.txt"]


@pytest.mark.stack
def test_each_failure_chooses_the_next_attempt(revive, tmp_path):
    """Analysis shows neither the package nor the old module, nor that the project expects to be installed."""
    script = "import net.own\n__import__('tabu' + 'late')\n__import__('theano.tensor.signal.down' + 'sample')"
    files = {"net/train.py": script + TRAIN, "net/own.py": "", "net/__init__.py": ""}
    flags = ["--command", "sh -c 'cd net && python train.py'", "--data", "data", "--env", "INPUT=../data"]
    done = revive("--no-suite", *flags, files=files)
    assert done.returncode == 0, done.stdout + done.stderr
    attempts = [line.split()[2] for line in done.stderr.splitlines() if line.startswith("Attempt")]
    assert attempts == [NEW, NEW, NEW, OLD_8]
    assert f"{OLD_8} ran it, on cpu evidence." in done.stdout
    assert matrix(tmp_path)["project"]["packages"] == ["tabulate"]
    assert "w is 7" in (tmp_path / f"revived/logs/{OLD_8}.log").read_text()
    assert (tmp_path / "revived/Dockerfile").exists()
    assert [path.name for path in (tmp_path / "paper").iterdir()] == ["net"]


@pytest.mark.stack
def test_what_no_stack_can_mend_ends_the_search(revive, tmp_path):
    done = revive()
    assert done.returncode == 1 and "No stack ran it in 1 attempt." in done.stdout
    assert "KeyError: 'INPUT'" in done.stdout and "--env" in done.stdout
    assert not (tmp_path / "revived/Dockerfile").exists()


@pytest.mark.slow
@pytest.mark.stack
def test_the_dockerfile_builds_without_the_users_disk_and_runs_the_command(revive, api, tmp_path):
    setup = "from setuptools import setup\nsetup(name='tool', version='1', py_modules=['tool'])"
    write_files(tmp_path / "tool", {"setup.py": setup, "tool.py": ""})
    script = "import os, tool\nassert os.system('echo 1 | bc') == 0\n"
    script += "assert 'channels_first' in os.environ['GPUMATRIX_KERAS']\n" + TRAIN
    flags = ["--package", "./tool", "--apt", "bc", "--keras", "image_dim_ordering=th", "--no-suite"]
    done = revive(
        *flags, "--data", "data", "--env", "INPUT=data", files={"train.py": script}, engine="docker"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    shutil.rmtree(tmp_path / "tool")
    shutil.rmtree(tmp_path / "paper")
    [build] = (line.partition(":")[2] for line in done.stdout.splitlines() if line.startswith("Build"))
    subprocess.run(["env", "DOCKER_BUILDKIT=0", *shlex.split(build)], cwd=tmp_path, check=True)
    run = [
        "docker",
        "run",
        "--rm",
        "--env=THEANO_FLAGS=device=cpu",
        "-v",
        f"{tmp_path}/data:/work/data:ro",
        NEW,
    ]
    assert subprocess.run(run, capture_output=True, text=True).stdout == "1\nw is 7\n"
    api.remove_image(NEW)


@pytest.mark.slow
@pytest.mark.stack
@pytest.mark.parametrize(
    ("name", "command", "cell", "printed"),
    [
        ("egg-pin", "sh -c '. ./env.sh; python -c \"import theano\"'", OLD_8, ""),
        ("environment-yml", "python train.py", OLD_9, "Using Theano backend"),
        ("false-pass", "python launch.py", NEW, ""),
        ("keras224-h5py", "python t.py", NEW, "reloaded"),
        ("lazy-cudnn-git-tag", "python net.py", OLD_8, ""),
        ("pymc3", "python model.py", "cuda11.8-cudnn8.9-theano1.1.2-patched", " float64 "),
        ("setup-py", "python train.py", OLD_8, "Using Theano backend"),
        ("theano-1.0.4-pin", "python t.py", NEW, ""),
        ("theano08-pin", "python -c 'import theano'", OLD_8, ""),
    ],
)
def test_each_small_project_is_revived(revive, tmp_path, name, command, cell, printed):
    files = {path.name: path.read_bytes() for path in (PROJECTS / name).iterdir()}
    if name not in ("egg-pin", "false-pass"):  # most only import, and that alone does not pass
        files["compute.sh"], command = f'set -e\n{command}\npython -c "{COMPUTE}"\n', "sh compute.sh"
    done = revive("--command", command, "--no-suite", files=files)
    assert done.returncode == 0, done.stdout + done.stderr
    [result] = results(tmp_path / "revived").values()
    assert result["cell"].startswith(cell)
    # These two ask for a card, and compute nothing without.
    assert checks(result)["project"]["status"] == ("not-run" if name in ("egg-pin", "false-pass") else "pass")
    assert printed in (tmp_path / "revived" / result["log_file"]).read_text()
