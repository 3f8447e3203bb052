import json
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

from support import ROOT

SCRIPTS = Path(__file__).resolve().parents[1] / "in_cell" / "patches"


@pytest.fixture(scope="module")
def ask(in_cell, tmp_path_factory):
    """Runs a script of in_cell/patches on the simulated card. Returns its answer and its stderr."""
    folders = {}

    def run(cell, script, *args, capability=90):
        if cell not in folders:
            folders[cell] = tmp_path_factory.mktemp("cell")
        done = in_cell(
            cell, "python", "-B", SCRIPTS / script, folders[cell], *args, card={"capability": capability}
        )
        assert done.returncode == 0, done.stderr[-4000:]
        return json.loads(done.stdout.splitlines()[-1]), done.stderr

    return run


@pytest.fixture
def assert_converts(tmp_path):
    """Converts the files that save_model.py wrote, with this Python, which has neither Theano nor a card."""

    def convert(files):
        assert len(files) >= 3
        for file in files:
            out = tmp_path / f"{Path(file).stem}.npz"
            subprocess.run([sys.executable, ROOT / "examples/pickle_to_npz.py", file, out], check=True)
            with numpy.load(out) as arrays:
                assert arrays["layers.0.W"].tolist() == [[0, 1, 2], [3, 4, 5]]
                assert arrays["extras.bias"].tolist() == [7, 8, 9]
                assert arrays["extras.bias"].dtype == "float32"

    return convert
