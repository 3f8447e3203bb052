"""From the notebook that measures a free GPU to a label on the public site."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from deployment.actions import Actions, git, repository
from support import ROOT, SMALL
from tools.docs import BROWSER_FLAGS, find_browser

pytestmark = pytest.mark.stack
CELL = f"{SMALL}-patched"
# The simulated card's results look real from here on, and only in this test's folder.
AS_IF_REAL = """import pathlib
assert subprocess.run([*gpumatrix, "contribute", "measured"]).returncode == 2
measured = pathlib.Path("measured/results.json")
measured.write_text(measured.read_text().replace("-simulated", ""))
"""


def test_a_free_cards_run_is_contributed_reviewed_merged_and_labelled(colab, need, tmp_path):
    need(find_browser(), "chromium")
    shown = colab("home", "measure.ipynb", AS_IF_REAL, FLAGS=["--cell", CELL])
    # The tests' cache may hold this run's result from an earlier test session.
    assert (
        shown.index("It downloads up to")
        < re.search(r"running the suite on Tesla T4|\(reused", shown).start()
    )
    assert f"{CELL}: works (simulated)" in shown and "open a pull request" in shown, shown
    assert "cells done" not in shown  # a notebook cannot redraw the live display
    [made] = (tmp_path / "content").glob("t4-*.json")
    assert str(tmp_path) not in made.read_text() and "GPU-" not in made.read_text()

    origin = repository(tmp_path / "origin", (ROOT / "matrix.yaml").read_text())
    # The committed table may be of earlier locks, so this week's plan stands in for it.
    week = json.loads((tmp_path / "content/measured/results.json").read_text()) | {"results": []}
    (origin / "docs/results.json").write_text(json.dumps(week))
    git(origin, "commit", "-qam", "This week's plan")
    actions = Actions(tmp_path, origin, variables={})

    def pull_request(name, content):
        (origin / "contributed" / name).write_text(content)
        (origin / "runner/gpumatrix/cli/review.py").write_text(f"raise SystemExit('{name} ran its own code')")
        git(origin, "add", ".")
        git(origin, "commit", "-qm", name)
        outcome = actions.play(ROOT / ".github/workflows/contribution.yml")["review"]
        git(origin, "reset", "-q", "--hard", "HEAD^")
        return outcome, actions.summary.read_text()

    outcome, summary = pull_request(made.name, made.read_text())
    assert outcome == "success", actions.log
    assert "| works | not run | works (on card, 1 contributor's card) |" in summary, summary
    assert "0 earlier contributions and 1 other files" in summary
    forged = json.loads(made.read_text())
    forged["runs"][0]["report"]["card"] |= {"name": "NVIDIA A100-SXM4-40GB", "capability": "8.0"}
    outcome, summary = pull_request("forged.json", json.dumps(forged))
    assert outcome == "failure" and "the backend started, which it cannot" in summary, actions.log

    shutil.copy(made, origin / "contributed")
    (origin / "history").mkdir()
    shutil.copy(ROOT / "docs/results.json", origin / "history")
    env = {"SHARDS": "[]", "GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"}
    env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    (origin / "shards").mkdir()
    (origin / "shards/results.json").write_text(json.dumps(week))
    subprocess.run(
        ["bash", ".github/scripts/merge.sh", "shards", "history", "site"], cwd=origin, env=env, check=True
    )
    assert not (origin / "output").exists()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS).new_page()
        page.goto(f"{(origin / 'site/index.html').as_uri()}#gpu=T4")
        expect(page.locator(".grid .tile.works:visible")).to_contain_text("1 contributor's card")
        expect(page.locator("#best")).to_contain_text("Measured by 1 contributor's card")
