import subprocess
import sys

import pytest

from support import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    words = [sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT]
    subprocess.run(words, check=True, capture_output=True)
    return next(folder.glob("*.whl"))
