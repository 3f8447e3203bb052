import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
collect_ignore = ["in_cell"]

# Stacks are gigabytes, so they outlive one run of the tests, apart from the user's own cache.
os.environ.setdefault("GPUMATRIX_CACHE", str(ROOT / ".nox" / "test-cache"))
# The tests stop engines' containers and remove images, so they use only an engine that is named for them.
TEST_ENGINE = os.environ.get("GPUMATRIX_TEST_ENGINE")
os.environ["DOCKER_HOST"] = TEST_ENGINE or f"unix://{ROOT}/.nox/no-engine.sock"
os.environ["GPUMATRIX_BASE_IMAGE"] = "bootstrap"
# They assert what a host with no card shows, whatever this one has.
os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="session")
def need():
    """Skips a test for want of something, except in CI, where nothing may be missing."""

    def check(condition, what):
        if not condition:
            (pytest.fail if os.environ.get("GPUMATRIX_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def gpumatrix():
    """Runs the command line. `env` adds to this process's variables."""

    def run(*args, cwd=None, env=None, input=None, timeout=1800):
        return subprocess.run(
            [sys.executable, "-m", "gpumatrix", *map(str, args)],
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

    def run(cell, *argv, env=None, timeout=1800):
        return gpumatrix("shell", cell, "--engine", "local", "--", *argv, env=env, timeout=timeout)

    return run
