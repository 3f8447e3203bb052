"""Child processes."""

import uuid

import pytest

from gpumatrix.util import process
from gpumatrix.util.log import HEAD, TAIL, Log
from support import processes_with


def test_a_process_that_prints_without_end_meets_its_deadline_and_leaves_nothing():
    log, mark = Log(), uuid.uuid4().hex
    script = f"echo first; setsid sh -c 'sleep 600; : {mark}' & yes {mark}"
    with pytest.raises(process.TimeoutExpired):
        process.run(["sh", "-c", script], log.write, 3)
    text = log.text()
    assert text.startswith("first\n") and "bytes left out" in text and len(text) < HEAD + TAIL + 100
    assert not processes_with(mark)


def test_a_child_left_in_the_background_does_not_hold_a_finished_process():
    assert process.run(["sh", "-c", "sleep 600 & exit 7"], Log().write, 300) == 7
