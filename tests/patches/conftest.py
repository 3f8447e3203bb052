import json
from pathlib import Path

import pytest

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
