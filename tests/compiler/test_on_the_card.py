"""The patched releases compile a function's modules together, and survive being killed while they do."""

import json
import os
import re
import subprocess
import sys
import time

import pytest

from support import ROOT

pytestmark = pytest.mark.stack
NEW, OLD = "cuda10.2-nocudnn-theano1.0.5-patched", "cuda12.4-nocudnn-theano0.9.0-patched"


class Program:
    """tests/in_cell/elementwise.py in a shell of its own, with the compiler cache in `folder`."""

    def __init__(self, card, cell, folder, name):
        self._log = folder / f"{name}.log"
        variables = [f"GPUMATRIX_COMPILER_CACHE={folder}/cache", f"GPUMATRIX_COMPILER_LOG={self._log}"]
        variables += [f"PYTHONPATH={ROOT}/tests/in_cell", f"TMPDIR={folder}"]
        words = [*card, sys.executable, "-m", "gpumatrix", "shell", cell, "--engine", "local", "--", "env"]
        words += [*variables, "python", "-u", "-c", "import os; print(os.getpid()); import elementwise"]
        self.process = subprocess.Popen(words, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        self.pid = int(self.process.stdout.readline())

    def events(self):
        lines = self._log.read_text().split("\n")[:-1] if self._log.exists() else []
        return [json.loads(line)[0] for line in lines]

    def at_once(self):
        """How many modules are being compiled."""
        events = self.events()
        return events.count("started") - events.count("made") - events.count("failed")

    def finish(self):
        output = self.process.communicate(timeout=900)[0]
        assert self.process.returncode == 0 and re.search(r"right, with [1-9]\d* GPU ops", output), output
        return self.events()


@pytest.mark.parametrize("cell", [NEW, OLD])
def test_after_a_kill_two_jobs_finish_together_and_the_next_compiles_nothing(
    simcard, in_cell, tmp_path, cell
):
    card = simcard(capability=75)
    killed = Program(card, cell, tmp_path, "killed")
    while killed.at_once() < min(2, len(os.sched_getaffinity(0))):
        assert killed.process.poll() is None, "it never had two modules under way"
        time.sleep(0.01)
    os.kill(killed.pid, 9)
    killed.process.communicate()
    jobs = [Program(card, cell, tmp_path, name) for name in ("one", "two")]
    assert "made" in [event for job in jobs for event in job.finish()]
    assert "made" not in Program(card, cell, tmp_path, "again").finish()
    if cell == OLD:  # the card's architecture is in each of its modules, and sm_75 does not run on this one
        events = Program(simcard(capability=61), cell, tmp_path, "another card").finish()
        assert events.count("made") > 5
        modules = tmp_path.glob("cache/modules/*/" + "?" * 32)
        listing = in_cell(
            cell, "sh", "-c", 'for path; do cuobjdump -lelf "$path"; done', "sh", *modules
        ).stdout
        assert set(re.findall(r"sm_\d+", listing)) == {"sm_61", "sm_75"}
