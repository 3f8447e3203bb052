import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from deployment.actions import Actions, git, repository
from gpumatrix.judging.loading import load
from invented import file, record, save

ROOT = Path(__file__).resolve().parents[2]
WORKFLOWS = ROOT / ".github/workflows"
SCRIPTS = ROOT / ".github/scripts"
MATRIX = "{cuda: 10.2, cudnn: none, theano: [1.0.5, 1.0.5-patched], profiles: {full: {gpus: [T4, A100]}}}"


def shards(tmp_path, runners, wanted="2", cells=9):
    (tmp_path / "plan.json").write_text(json.dumps({"cells": [{"id": str(n)} for n in range(cells)]}))
    done = subprocess.run(
        [sys.executable, SCRIPTS / "shards.py", tmp_path / "plan.json"],
        env={"GPU_RUNNERS": runners, "SHARDS": wanted},
        capture_output=True,
        text=True,
    )
    return done.stderr if done.returncode else json.loads(done.stdout.removeprefix("shards="))


def test_the_workflows_pass_actionlint(need):
    need(shutil.which("actionlint"), "actionlint")
    done = subprocess.run(["actionlint", *WORKFLOWS.glob("*.yml")], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_manuals_workflow_for_another_repository_passes_actionlint(need):
    need(shutil.which("actionlint"), "actionlint")
    workflow = (
        (ROOT / "docs/guides/test-your-library.md").read_text().rpartition("```yaml\n")[2].partition("```")[0]
    )
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "") and "--strict" in workflow


def test_pull_requests_reach_no_gpu_runner_and_shards_can_only_read():
    matrix, tests = (yaml.safe_load((WORKFLOWS / name).read_text()) for name in ("matrix.yml", "tests.yml"))
    assert set(matrix[True]) == {"schedule", "workflow_dispatch"}  # YAML reads `on` as true
    assert matrix["permissions"] == {}
    assert matrix["jobs"]["shard"]["permissions"] == tests["permissions"] == {"contents": "read"}
    assert {job["runs-on"] for job in tests["jobs"].values()} == {"ubuntu-24.04"}


def test_a_contribution_meets_no_secret_and_no_gpu_runner_and_none_of_its_code_is_run():
    text = (WORKFLOWS / "contribution.yml").read_text()
    workflow = yaml.safe_load(text)
    assert set(workflow[True]) == {"pull_request"} and workflow["permissions"] == {"contents": "read"}
    [job] = workflow["jobs"].values()
    assert job["runs-on"] == "ubuntu-24.04" and "secrets." not in text
    assert job["steps"][0]["with"]["path"] == "proposed" and "proposed/" not in text


def test_the_tests_run_on_the_plain_runner_and_a_gpu_runner_uses_its_own_python(tmp_path):
    matrix, tests = (yaml.safe_load((WORKFLOWS / name).read_text()) for name in ("matrix.yml", "tests.yml"))
    assert not any("container" in job for job in tests["jobs"].values())
    assert "setup-python" not in str(matrix["jobs"]["shard"])
    (tmp_path / "python3").symlink_to(shutil.which("false"))  # as one that is too old answers
    env = {"PATH": str(tmp_path), "RUNNER_TEMP": str(tmp_path)}
    done = subprocess.run([shutil.which("bash"), SCRIPTS / "install-nox.sh"], env=env, capture_output=True)
    assert done.returncode == 1 and b"no Python 3.10 or later" in done.stdout


def test_every_gpu_model_gets_every_shard(tmp_path):
    jobs = shards(tmp_path, '["t4", ["self-hosted", "a100"]]')
    assert [(job["labels"], job["shard"], job["gpu"]) for job in jobs] == [
        (labels, shard, True) for labels in (["t4"], ["self-hosted", "a100"]) for shard in ("1/2", "2/2")
    ]
    assert len({job["artifact"] for job in jobs}) == 4
    assert [job["labels"] for job in shards(tmp_path, "t4, a100", cells=1)] == [["t4"], ["a100"]]
    assert len(shards(tmp_path, "t4, a100", "999", cells=999)) == 256
    assert "GPU_RUNNERS must look like" in shards(tmp_path, "[t4]")
    assert "SHARDS must be a whole number" in shards(tmp_path, "", "0")


def test_a_regression_is_published_and_then_reported(tmp_path):
    save(tmp_path / "history/results.json", file(record()))
    save(tmp_path / "shards/results.json", file(record(day=7, statuses={"gemm": "fail"})))
    env = {"SHARDS": "[1]", "GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"}
    env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        ["bash", SCRIPTS / "merge.sh", "shards", "history", "site"], cwd=tmp_path, env=env, check=True
    )
    assert (tmp_path / "output").read_text() == "regressed=true\n"
    assert "**Regression:**" in (tmp_path / "summary").read_text()
    assert "The history of T4" in (tmp_path / "site/index.html").read_text()


@pytest.mark.stack
def test_the_scheduled_workflow_publishes_with_a_shard_lost(need, monkeypatch, tmp_path):
    # Not the engine of tests/engines, which counts its containers.
    need(os.environ.get("GPUMATRIX_TEST_CDI_ENGINE"), "a second Docker engine (GPUMATRIX_TEST_CDI_ENGINE)")
    monkeypatch.setenv("DOCKER_HOST", os.environ["GPUMATRIX_TEST_CDI_ENGINE"])
    origin = repository(tmp_path / "origin", MATRIX)
    actions = Actions(tmp_path, origin, variables={})

    jobs = actions.play(WORKFLOWS / "matrix.yml", lose=lambda job: job["shard"] == "2/2")
    assert jobs == {
        "plan": "success",
        "shard": "failure",
        "modal": "skipped",
        "merge": "success",
        "deploy": "success",
    }, actions.log
    first = load(actions.pages / "results.json")
    assert [(r.cell, r.gpu, r.verdict, r.failure and r.failure.phase) for r in first.results] == [
        ("cuda10.2-nocudnn-theano1.0.5", "T4", "unverified", None),
        ("cuda10.2-nocudnn-theano1.0.5", "A100", "broken", None),
        ("cuda10.2-nocudnn-theano1.0.5-patched", "T4", "error", "not-run"),
        ("cuda10.2-nocudnn-theano1.0.5-patched", "A100", "error", "not-run"),
    ], actions.log
    assert first.results[0].engine == "docker"
    assert "1 of 2 shards arrived" in actions.summary.read_text()
    assert "○ unverified (compile only)" in actions.summary.read_text()
    assert git(origin, "show", "results:results.json") == (actions.pages / "results.json").read_text()

    assert actions.play(WORKFLOWS / "matrix.yml", lose=lambda job: True, attempt=2) == jobs, actions.log

    # A week in which every runner is down: the history branch alone keeps the site whole.
    assert actions.play(WORKFLOWS / "matrix.yml", lose=lambda job: True) == jobs, actions.log
    assert load(actions.pages / "results.json") == first
    [log] = (actions.pages / "logs").iterdir()
    assert log.name in (actions.pages / "index.html").read_text()
