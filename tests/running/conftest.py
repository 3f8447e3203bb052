import os

import docker
import pytest

from support import QUICK, SMALL, private_cache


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
