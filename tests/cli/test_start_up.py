"""The commands that people call most often stay quick by importing little."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("argument", ["--help", "plan"])
def test_no_heavy_library_is_imported(argument):
    command = [sys.executable, "-X", "importtime", "-m", "gpumatrix", argument]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert not imported & {"pydantic", "docker", "jinja2", "rattler", "ssl"}
