import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from gpumatrix import catalog, plan, suite
from gpumatrix.catalog import Gpu
from gpumatrix.records import Stack, verdict_of

IN_CELL = Path(__file__).parents[1] / "in_cell"


@dataclass
class Run:
    report: bytes
    stack: Stack
    log: str

    def findings(self, name, on_card=False):
        return suite.judge(self.report, self.stack, catalog.load().gpus.find(name) or Gpu(name, ""), on_card)

    def checks(self, name, on_card=False):
        return {check.name: check for check in self.findings(name, on_card).checks}

    def verdict(self, name, on_card=False):
        found = self.findings(name, on_card)
        return verdict_of(found.checks, found.failure)


@pytest.fixture(scope="session")
def fake_driver(tmp_path_factory, need):
    """Words that put a stand-in for NVIDIA's driver on a command's library path."""
    need(shutil.which("cc"), "a C compiler")
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).with_name("driver.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so.1", source], check=True)
    return ["sh", "-c", f'LD_LIBRARY_PATH=$LD_LIBRARY_PATH:{folder} exec "$@"', "sh"]


@pytest.fixture(scope="session")
def opencl(need):
    need(Path("/etc/OpenCL/vendors/pocl.icd").exists(), "PoCL and CLBlast")
    return "opencl0:0"


@pytest.fixture(scope="session")
def run_suite(in_cell, tmp_path_factory):
    """Runs the suite in a real cell; with `faults`, by way of tests/in_cell/planted.py."""

    def run(cell, targets=(), device=None, faults=None, project=None, before=(), env=None, out=None):
        stack, out = plan.cell_from_id(cell).stack, out or tmp_path_factory.mktemp("suite")
        job = json.dumps(suite.make_job(stack, [*map(catalog.load().gpus.find, targets)], device, project))
        words = [IN_CELL / "planted.py", job, json.dumps(faults)] if faults else ["-m", "smoke", job]
        done = in_cell(cell, *before, "python", *words, out, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return Run((out / "report.json").read_bytes(), stack, done.stdout)

    return run
