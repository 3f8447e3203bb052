"""slurm/submit on a real Slurm."""

import os
from pathlib import Path

import pytest

from gpumatrix.judging.loading import load
from support import eventually

SUBMIT = Path(__file__).resolve().parents[2] / "slurm/submit"
MATRIX = "{cuda: 10.2, cudnn: none, theano: [1.0.5, 1.0.5-patched], gpus: [T4, A100]}"


@pytest.fixture
def submit(slurm, tmp_path):
    (tmp_path / "matrix.yaml").write_text(MATRIX)
    return lambda *options: slurm(SUBMIT, "--shards", "2", "--out", "my out", *options, cwd=tmp_path)


def outputs(slurm, tmp_path):
    eventually(lambda: not slurm("squeue", "-h").stdout, seconds=1800)
    return "\n".join(path.read_text() for path in tmp_path.glob("my out/runs/*/*.out"))


@pytest.mark.stack
def test_the_merge_job_publishes_what_the_array_finished(slurm, submit, tmp_path):
    # The node has a card that is someone else's.
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU-theirs, Tesla T4, 535.54, 7.5'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    path = f"--shard-option=--export=ALL,PATH={tmp_path}:{os.environ['PATH']}"
    done = submit("--gres=none", "--shard-option=--hold", path)
    assert done.returncode == 0, done.stderr
    array = done.stdout.split()[2].rstrip(".")
    slurm("scancel", f"{array}_2")
    slurm("scontrol", "release", f"{array}_1")
    log = outputs(slurm, tmp_path)
    assert "Wrote" in log, log
    results = load(tmp_path / "my out/site/results.json").results
    assert [result.verdict for result in results] == ["unverified", "broken", "error", "error"], log
    assert (results[0].engine, results[-1].failure.phase) == ("local", "not-run")

    # Slurm grants a card that is not there. The shards must refuse it, and the site must lose nothing.
    assert submit().returncode == 0
    assert "--require-gpu" in outputs(slurm, tmp_path)
    assert load(tmp_path / "my out/site/results.json").results[:2] == results[:2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shards", "0"], "--shards must be a whole number"),
        (["--profile"], "--profile needs a value"),
        (["--profile", "nothing"], "nothing"),
        (["--shard-option=--hold", "--merge-option=--partition=none"], "the shards were cancelled"),
    ],
)
def test_a_mistake_leaves_nothing_in_the_queue(slurm, submit, options, message):
    done = submit(*options)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert slurm("squeue", "-h").stdout == ""
