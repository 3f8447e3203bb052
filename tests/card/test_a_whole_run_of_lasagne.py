"""In a file of its own, and first by name: it is the longest test, so it should start at once."""

import pytest

pytestmark = [pytest.mark.stack, pytest.mark.slow]


def test_patched_theano_0_8_works_and_trains_lasagnes_cudnn_layers(run_to_works, tmp_path):
    cell = "cuda12.4-cudnn8.9-theano0.8.2-patched"
    record, _ = run_to_works(cell, "local", matrix="examples/lasagne/matrix.yaml", capability=80)
    assert "accuracy with Conv2DDNNLayer" in (tmp_path / record["log_file"]).read_text()
