import json
import os
import re
import subprocess
import sys

import pytest

from support import COMPUTE, QUICK, ROOT, SMALL, checks, private_cache, results, write_files

pytestmark = pytest.mark.stack
LOCAL = ["--engine", "local"]


def test_with_no_engine_a_real_cell_runs_locally_whatever_the_users_settings(gpumatrix, cache, tmp_path):
    (tmp_path / ".theanorc").write_text("[global]\ncxx = /nowhere\n")
    (tmp_path / "numpy.py").write_text("raise SystemExit('the wrong NumPy')")
    env = cache | {
        "DOCKER_HOST": f"unix://{tmp_path}/none.sock",
        "HOME": str(tmp_path),
        "THEANORC": str(tmp_path / ".theanorc"),
        "THEANO_FLAGS": "floatX=nonsense",
        "PYTHONPATH": str(tmp_path),
    }
    done = gpumatrix("run", "--only", SMALL, cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    assert "Engine: local, because no Docker engine answers at unix://" in done.stderr
    assert "No GPU is visible" in done.stderr and "\x1b" not in done.stderr + done.stdout
    found = results(tmp_path / "out")
    assert {gpu: result["verdict"] for (_, gpu), result in found.items()} == {
        "T4": "unverified",
        "A100": "broken",
    }
    t4 = found[SMALL, "T4"]
    assert (t4["engine"], t4["observed"]["theano"], t4["observed"]["numpy"]) == ("local", "1.0.5", "1.21.6")
    assert t4["image"] and t4["date"] and any("borrowed from 11.8" in note for note in t4["notes"])
    assert "train on the CPU" in (tmp_path / "out" / t4["log_file"]).read_text()
    assert SMALL in done.stdout and (tmp_path / "out/compatibility.md").exists()
    assert not (tmp_path / ".theano").exists()
    assert str(tmp_path) not in (tmp_path / "out/results.json").read_text()


def test_a_result_is_reused_only_while_nothing_has_changed(gpumatrix, cache, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)  # some hosts set it

    def reused(*flags, **env):
        done = gpumatrix("run", *LOCAL, "--cell", QUICK, *flags, cwd=tmp_path, env=cache | env)
        assert done.returncode == 0, done.stderr
        assert ("(reused)" in done.stderr) != ("running the suite" in done.stderr)
        return "(reused)" in done.stderr

    assert [reused(), reused(), reused("--force")] == [False, True, False]
    [record] = (tmp_path / "cache/gpumatrix-store/records").iterdir()
    record.write_bytes(record.read_bytes().replace(b"fail", b"pass"))
    (tmp_path / "out/results.json").write_text("{")
    assert [reused(), reused()] == [False, True]
    assert checks(results(tmp_path / "out")[QUICK, "T4"])["device"]["cause"] == "numpy-python-version"
    assert [path.read_text() for path in (tmp_path / "out").glob("results-unreadable-*")] == ["{"]
    assert [reused("--gpu", "H100"), reused(GPUMATRIX_MEMORY_LIMIT="9G")] == [False, False]
    assert [reused(OPENBLAS_CORETYPE="Haswell"), reused(OPENBLAS_CORETYPE="Haswell")] == [False, True]


@pytest.mark.parametrize(("program", "status"), [(COMPUTE, 0), (f"{COMPUTE}\nraise ValueError('no')", 1)])
def test_strict_makes_a_failing_project_the_exit_status(gpumatrix, installed, tmp_path, program, status):
    (tmp_path / "main.py").write_text(program)
    words = ["run", *LOCAL, "--cell", SMALL, "--gpu", "T4", "--project", ".", "--command", "python main.py"]
    done = gpumatrix(*words, "--strict", cwd=tmp_path)
    assert done.returncode == status, done.stderr
    assert (f"{SMALL} on the T4 failed project." in done.stderr) == bool(status)


def test_strict_makes_a_failing_check_the_exit_status(gpumatrix, cache, tmp_path):
    done = gpumatrix("run", *LOCAL, "--cell", QUICK, "--gpu", "T4", "--strict", cwd=tmp_path, env=cache)
    assert done.returncode == 1 and f"{QUICK} on the T4 failed device." in done.stderr


def test_a_card_that_cannot_be_reached_is_the_hosts_error_and_is_never_reused(gpumatrix, cache, tmp_path):
    smi = tmp_path / "nvidia-smi"
    smi.write_text("#!/bin/sh\necho 'GPU-none, Tesla T4, 535.54, 7.5'\n")
    smi.chmod(0o755)
    env = cache | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "0"}
    done = gpumatrix("run", *LOCAL, "--cell", QUICK, "--gpu", "T4", "--require-gpu", cwd=tmp_path, env=env)
    assert done.returncode == 3, done.stderr
    [result] = results(tmp_path / "out").values()
    assert (result["verdict"], result["device"], result["driver"]) == ("error", "Tesla T4", "535.54")
    assert not list((tmp_path / "cache").glob("*/records/*"))


def test_require_gpu_stops_before_anything_is_built(gpumatrix, tmp_path):
    done = gpumatrix("run", *LOCAL, "--require-gpu", cwd=tmp_path, env={"GPUMATRIX_CACHE": str(tmp_path)})
    assert done.returncode == 3 and "no NVIDIA GPU is visible" in done.stderr
    assert not list(tmp_path.glob("*/components/*"))


def test_a_matrix_that_no_lock_covers_is_locked_beside_itself(gpumatrix, installed, tmp_path):
    (tmp_path / "matrix.yaml").write_text("cuda: 10.2\ncudnn: none\ntheano: 1.0.3\n")
    done = gpumatrix("render", "--out", "out", cwd=tmp_path, env={"DOCKER_HOST": f"unix://{tmp_path}/none"})
    assert done.returncode == 0, done.stderr
    [lock] = (tmp_path / "gpumatrix-locks").iterdir()
    [file] = json.loads(lock.read_text())["files"]
    assert (file["file"], file["sha256"][:12]) == ("Theano-1.0.3.tar.gz", "637f3b34d40e")


def test_a_disk_budget_drops_what_is_finished_with(gpumatrix, installed, tmp_path):
    env = private_cache(tmp_path / "cache", without=["theano"])
    cells = ["--cell", SMALL, "--cell", f"{SMALL}-patched"]
    done = gpumatrix("run", *LOCAL, *cells, "--build-only", "--disk-budget", "50M", cwd=tmp_path, env=env)
    assert done.returncode == 0 and done.stderr.count(": built") == 2, done.stderr
    [left] = (tmp_path / "cache").glob("*/components/theano*")
    assert (left / "theano/gpuarray/architecture.py").exists()  # the patched one


def test_clean_removes_the_cache_and_nothing_beside_it(gpumatrix, cache, tmp_path):
    (tmp_path / "cache/notes.txt").write_text("mine")
    assert "would remove" in gpumatrix("clean", *LOCAL, "--dry-run", env=cache).stdout
    assert (tmp_path / "cache/gpumatrix-store").exists()
    assert gpumatrix("clean", *LOCAL, env=cache).returncode == 0
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["notes.txt"]


def test_doctor_names_what_would_stop_a_run(gpumatrix, tmp_path):
    closed = "http://127.0.0.1:1"
    env = {
        "DOCKER_HOST": f"unix://{tmp_path}/none",
        "GPUMATRIX_CONDA_MIRROR": closed,
        "GPUMATRIX_PYPI_INDEX": closed,
    }
    done = gpumatrix("doctor", "--engine", "docker", env=env)
    assert done.returncode == 3
    assert len(re.findall(r"(?m)^problem .*(No Docker engine answers|GPUMATRIX_)", done.stdout)) == 3


def test_a_docker_context_is_followed(gpumatrix, tmp_path):
    make = f"import docker; docker.ContextAPI.create_context('far', host='unix://{tmp_path}/far.sock')"
    env = {"DOCKER_CONFIG": str(tmp_path), "HOME": str(tmp_path), "DOCKER_HOST": "", "DOCKER_CONTEXT": "far"}
    (tmp_path / "config.json").write_text("{}")
    subprocess.run([sys.executable, "-c", make], env={**os.environ, **env}, check=True)
    done = gpumatrix("run", "--engine", "docker", cwd=tmp_path, env=env)
    assert done.returncode == 3 and "far.sock" in done.stderr


@pytest.mark.slow
def test_the_example_completes_on_one_stack_and_fails_on_another(gpumatrix, tmp_path):
    before = sorted((ROOT / "examples").rglob("*"))
    done = gpumatrix("run", *LOCAL, "-f", "examples/lasagne/matrix.yaml", "--out", tmp_path, "--force")
    assert done.returncode == 0, done.stderr
    found = {cell.rpartition("theano")[2]: result for (cell, _), result in results(tmp_path).items()}
    passed, failed = (checks(found[f"{release}-patched"])["project"] for release in ("0.8.2", "1.0.5"))
    assert (passed["status"], passed["evidence"]) == ("pass", "cpu")
    compiled = checks(found["0.8.2-patched"])["conv-cudnn"]
    assert (compiled["status"], compiled["evidence"]) == ("pass", "compile")
    assert found["0.8.2-patched"]["verdict"] == "unverified"
    assert failed["status"] == "fail" and "downsample" in failed["detail"]
    assert sorted((ROOT / "examples").rglob("*")) == before


@pytest.mark.parametrize(
    ("package", "message"),
    [
        ("numpy>=1.24", "replace this cell's numpy 1.21.6"),
        ("Theano==0.9.0", "replace this cell's theano 1.0.5"),
    ],
)
def test_extra_packages_cannot_replace_the_cells_own(gpumatrix, installed, tmp_path, package, message):
    done = gpumatrix("run", *LOCAL, "--cell", SMALL, "--command", "true", "--package", package, cwd=tmp_path)
    assert done.returncode == 3
    result = results(tmp_path / "out")[SMALL, "T4"]
    assert (result["verdict"], result["failure"]["phase"]) == ("error", "lock")
    assert message in result["failure"]["message"]


def test_a_shell_with_packages_works_in_the_users_folder(gpumatrix, installed, tmp_path):
    words = ["sh", "-c", "nosetests --version >kept; pip -V"]
    done = gpumatrix("shell", SMALL, *LOCAL, "--package", "nose==1.3.7", "--", *words, cwd=tmp_path)
    assert "version 1.3.7" in (tmp_path / "kept").read_text(), done.stderr
    assert "gpumatrix-store" in done.stdout


def test_a_changed_project_reruns_alone_and_keeps_its_own_out_folder(gpumatrix, cache, tmp_path):
    write_files(
        tmp_path / "paper", {"out/weights.npz": "saved weights", "a.sh": f'cat out/*; python -c "{COMPUTE}"'}
    )

    def run():
        done = gpumatrix(
            "run",
            *LOCAL,
            "--cell",
            SMALL,
            "--gpu",
            "T4",
            "--command",
            "sh a.sh",
            cwd=tmp_path / "paper",
            env=cache,
        )
        assert "saved weights" in (tmp_path / f"paper/out/logs/{SMALL}.log").read_text()
        return [f"running the {part}" in done.stderr for part in ("suite", "project")]

    assert [run(), run()] == [[True, True], [False, False]]
    (tmp_path / "paper/a.sh").write_text("cat out/weights.npz")
    assert run() == [False, True]


def test_system_packages_that_the_host_lacks_are_named(gpumatrix, installed, tmp_path):
    section = "project: {command: 'true', apt: [bash, no-such-package]}"
    (tmp_path / "matrix.yaml").write_text(f"cuda: 10.2\ncudnn: none\ntheano: 1.0.5\n{section}")
    done = gpumatrix("shell", SMALL, *LOCAL, "--", "true", cwd=tmp_path)
    assert done.returncode == 3 and "this host lacks: no-such-package." in done.stderr
