"""In a file of its own, and early by name: it is long, so it should start at once."""

import pytest

from support import K40

pytestmark = pytest.mark.stack


def test_the_patched_old_backend_works_on_a_k40_with_its_last_driver(run_to_works):
    record, _ = run_to_works("cuda11.2-cudnn8.1-theano0.9.0-patched", "local", **K40)
    assert (record["engine"], record["device"]) == ("local", "Tesla K40m")
    assert (record["stack"]["source"], record["driver"]) == ("debian", "470.256.02-simulated")


@pytest.mark.slow
def test_the_release_before_it_does_too(run_to_works):
    run_to_works("cuda11.2-nocudnn-theano0.8.2-patched", "local", **K40)
