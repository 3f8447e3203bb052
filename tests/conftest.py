import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import docker
import pytest

from gpumatrix import catalog
from gpumatrix.judging.job import make_job
from gpumatrix.planning import plan
from gpumatrix.results.cells import stack_of
from support import QUICK, SMALL, SuiteRun, private_cache

ROOT = Path(__file__).resolve().parents[1]
collect_ignore = ["in_cell", "simcard"]
if sys.version_info < (3, 11):  # which Modal's client needs
    collect_ignore.append("deployment/test_modal.py")

# Stacks are gigabytes, so they outlive one run of the tests, apart from the user's own cache.
os.environ.setdefault("GPUMATRIX_CACHE", str(ROOT / ".nox" / "test-cache"))
# The tests stop engines' containers and remove images, so they use only an engine that is named for them.
TEST_ENGINE = os.environ.get("GPUMATRIX_TEST_ENGINE")
os.environ["DOCKER_HOST"] = TEST_ENGINE or f"unix://{ROOT}/.nox/no-engine.sock"
os.environ["GPUMATRIX_BASE_IMAGE"] = "bootstrap"
# Some projects name a repository on a public host, which no test may reach.
os.environ["GIT_ALLOW_PROTOCOL"] = "file:http"
# They assert what a host with no card shows, whatever this one has.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
# A shell that starts tests in the background leaves SIGINT ignored, which their programs would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def need():
    """Skips a test for want of something, except in CI, where nothing may be missing."""

    def check(condition, what):
        if not condition:
            (pytest.fail if os.environ.get("GPUMATRIX_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def simcard(need):
    """The words that put a command on the simulated card. Each keyword is a SIM_* variable, in lower case."""

    def words(**settings):
        need(shutil.which("g++") and shutil.which("unshare"), "g++ and unshare, for the simulated card")
        variables = [f"SIM_{name.upper()}={value}" for name, value in settings.items()]
        return ["env", "-u", "CUDA_VISIBLE_DEVICES", *variables, str(ROOT / "tests/simcard/simcard")]

    return words


@pytest.fixture(scope="session")
def gpumatrix(simcard):
    """Runs the command line. `env` adds variables, and `card` has a simulated card's settings."""

    def run(*args, cwd=None, env=None, input=None, timeout=1800, card=None):
        return subprocess.run(
            [*([] if card is None else simcard(**card)), sys.executable, "-m", "gpumatrix", *map(str, args)],
            cwd=cwd or ROOT,
            env={**os.environ, **(env or {})},
            input=input,
            stdin=subprocess.DEVNULL if input is None else None,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    return run


@pytest.fixture(scope="session")
def in_cell(gpumatrix):
    """Runs a command in a real cell on the local engine, installing it first."""

    def run(cell, *argv, **options):
        return gpumatrix("shell", cell, "--engine", "local", "--", *argv, **options)

    return run


@pytest.fixture(scope="session")
def run_suite(in_cell, tmp_path_factory):
    """Runs the suite in a real cell. `job` adds to its job.

    With `faults` or `cache` it goes by way of in_cell/planted.py. `cache` is a folder for Theano's compiled
    modules, which tests of one cell can share.
    """

    def run(
        cell,
        targets=(),
        device=None,
        faults=None,
        project=None,
        out=None,
        cache=None,
        variables=(),
        card=None,
        **job,
    ):
        stack, out = stack_of(plan.cell_from_id(cell)), out or tmp_path_factory.mktemp("suite")
        job |= {"mode": "project", "project": project} if project else {}
        text = make_job(stack, [*map(catalog.load().gpus.find, targets)], device).changed(**job).text()
        words = ["-m", "smoke", text, out]
        if faults or cache:
            words = [ROOT / "tests/in_cell/planted.py", text, json.dumps(faults or {}), out, cache or ""]
        done = in_cell(cell, "env", *variables, "python", *words, card=card)
        assert done.returncode == 0, done.stdout + done.stderr
        return SuiteRun((out / "report.json").read_bytes(), stack, done.stdout)

    return run


@pytest.fixture(scope="session")
def installed(gpumatrix):
    """The small cells' components, in the shared cache."""
    cells = [word for cell in (SMALL, QUICK, f"{SMALL}-patched") for word in ("--cell", cell)]
    done = gpumatrix("run", "--build-only", "--engine", "local", *cells, "--out", ".nox/test-out")
    assert done.returncode == 0, done.stderr


@pytest.fixture
def cache(installed, tmp_path):
    return private_cache(tmp_path / "cache")


@pytest.fixture(scope="session")
def api(need):
    need(os.environ.get("GPUMATRIX_TEST_ENGINE"), "a Docker engine of the tests' own (GPUMATRIX_TEST_ENGINE)")
    return docker.from_env(timeout=600).api
