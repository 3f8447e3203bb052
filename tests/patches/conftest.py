import json
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[1] / "in_cell" / "patches"


@pytest.fixture(scope="module")
def ask(in_cell, tmp_path_factory):
    """Runs a script of tests/in_cell/patches in a cell. Returns its answer, and its standard error."""
    folders = {}

    def run(cell, script, *args):
        if cell not in folders:
            folders[cell] = tmp_path_factory.mktemp("cell")
        done = in_cell(cell, "python", "-B", SCRIPTS / script, folders[cell], *args)
        assert done.returncode == 0, done.stderr[-4000:]
        return json.loads(done.stdout.splitlines()[-1]), done.stderr

    return run
