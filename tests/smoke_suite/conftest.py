from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def opencl(need):
    need(Path("/etc/OpenCL/vendors/pocl.icd").exists(), "PoCL and CLBlast")
    return "opencl0:0"
