import os
import shutil
import subprocess
import sys

import pytest

from support import QUICK, ROOT, results

pytestmark = pytest.mark.stack


def call(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_runs_outside_the_checkout(need, tmp_path, route):
    need(shutil.which("git") and (ROOT / ".git").exists(), "a git checkout")
    source = f"git+file://{ROOT}"
    if route == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        [source] = tmp_path.glob("*.whl")
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", source)
    assert not list((tmp_path / "site").rglob("*simcard*"))
    (tmp_path / "empty").mkdir()
    options = {"cwd": tmp_path / "empty", "env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}}
    where = call(sys.executable, "-c", "from gpumatrix.util import paths; print(paths.IMAGES)", **options)
    assert where.startswith(str(tmp_path / "site"))
    program = tmp_path / "site/bin/gpumatrix"
    call(program, "run", "--engine", "local", "--cell", QUICK, "--force", **options)
    assert results(tmp_path / "empty/out")[QUICK, "T4"]["verdict"] == "broken"
    assert "theano1.0.5" in call(program, "recommend", "--gpu", "T4", **options)
