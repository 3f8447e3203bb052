"""The patched releases compile a function's modules together, and survive being killed while they do."""

import json
import os
import re
import subprocess
import sys
import time

import pytest

from support import ROOT, write_files

pytestmark = pytest.mark.stack
NEW, OLD = "cuda10.2-nocudnn-theano1.0.5-patched", "cuda12.4-nocudnn-theano0.9.0-patched"

WITH_A_HEADER = """
import theano
class Number(theano.Op):
    __props__, itypes, otypes = (), [theano.scalar.int64], [theano.scalar.int64]
    c_headers = lambda self: ["number.h"]
    c_code_cache_version = lambda self: (1,)
    c_code = lambda self, node, name, inputs, outputs, sub: outputs[0] + " = NUMBER;"
x = theano.scalar.int64()
number = theano.function([x], Number()(x))(0)
print("%d with %d locks" % (number, theano.gof.compilelock.get_lock.n_lock))
"""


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


def test_python_2_frees_the_compile_lock_and_reuses_a_module_from_a_folder_named_beyond_ascii(
    in_cell, tmp_path
):
    write_files(tmp_path, {"données/number.h": "#define NUMBER 7\n", "program.py": WITH_A_HEADER})
    variables = [f"GPUMATRIX_COMPILER_CACHE={tmp_path}/cache", f"GPUMATRIX_COMPILER_LOG={tmp_path}/log"]
    variables += ["THEANO_FLAGS=device=cpu", f"CPLUS_INCLUDE_PATH={tmp_path}/données"]
    for start in ("first", "second"):
        (tmp_path / "log").write_text("")
        done = in_cell(OLD, "env", *variables, "python", tmp_path / "program.py")
        assert done.stdout.splitlines()[-1:] == ["7 with 0 locks"], done.stdout + done.stderr
        assert ("made" in (tmp_path / "log").read_text()) == (start == "first")
