"""Measures which lines of images/smoke the tests run: measure.py [PYTEST_ARGUMENT...].

The suite runs in the cells' own Pythons, in forked and sometimes killed processes, with none of this
process's variables. So a small tracer goes into those Pythons for the length of the run, and coverage.py only
reports.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import coverage

ROOT = Path(__file__).resolve().parents[2]
SUITE = ROOT / "images/smoke"
CELLS = ["cuda12.4-nocudnn-theano1.0.5", "cuda12.4-nocudnn-theano0.9.0"]  # one for each Python


def site_folders():
    for cell in CELLS:
        ask = ["python", "-c", "import site; print(site.getsitepackages()[0])"]
        shell = [sys.executable, "-m", "gpumatrix", "shell", cell, "--engine", "local", "--"]
        yield Path(
            subprocess.run([*shell, *ask], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
        )


def traced_tests(folder, arguments):
    tracer = (
        Path(__file__).with_name("smoke_tracer.py").read_text().replace('FOLDER = ""', f'FOLDER = "{folder}"')
    )
    files = {}
    for site in site_folders():
        files |= {site / "smoke_tracer.py": tracer, site / "smoke_tracer.pth": "import smoke_tracer\n"}
    try:
        for path, text in files.items():
            path.write_text(text)
        return subprocess.run([sys.executable, "-m", "pytest", *arguments], cwd=ROOT).returncode
    finally:
        for path in files:
            path.unlink(missing_ok=True)


def report(folder):
    lines = defaultdict(set)
    for file in folder.iterdir():
        for name, number in map(str.split, file.read_text().splitlines()):
            lines[str(SUITE / name)].add(int(number))
    measured = coverage.Coverage(data_file=None, config_file=False)
    measured.exclude("if MYPY:")
    measured.get_data().add_lines(lines)
    measured.report(
        [str(path) for path in SUITE.rglob("*.py")], show_missing=True, skip_covered=True, precision=1
    )


if __name__ == "__main__":
    os.environ.setdefault("GPUMATRIX_CACHE", str(ROOT / ".nox/test-cache"))
    with tempfile.TemporaryDirectory() as scratch:
        status = traced_tests(scratch, sys.argv[1:])
        report(Path(scratch))
    sys.exit(status)
