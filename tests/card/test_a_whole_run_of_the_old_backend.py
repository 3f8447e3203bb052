"""In a file of its own, and early by name: it is long, so it should start at once."""

import pytest

pytestmark = pytest.mark.stack


def test_the_patched_old_backend_works_through_the_local_engine(run_to_works):
    record, _ = run_to_works("cuda12.4-nocudnn-theano0.9.0-patched", "local", capability=86)
    assert (record["engine"], record["device"]) == ("local", "Simulated card 86")
