"""Runs the sweep in a cell of each patched release: on the host's card, or else on the simulated one."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from gpumatrix.engines import cards

SIMCARD = Path(__file__).resolve().parents[1] / "simcard/simcard"
CELLS = [
    "cuda11.8-cudnn8.9-theano1.0.5-patched",
    "cuda11.8-cudnn8.9-theano1.1.2-patched",
    "cuda12.4-cudnn8.9-theano0.9.0-patched",
    "cuda12.4-cudnn8.9-theano0.8.2-patched",
]


def sweep(options, work, cell):
    """Prints the sweep's lines as they come, and returns its exit status."""
    command = [] if cards.detect() else [SIMCARD]
    command += [sys.executable, "-m", "gpumatrix", "shell", cell, "--engine", "local", "--"]
    command += ["env", "PYTHONHASHSEED=0", "python", "-m", "smoke.sweep"]
    command += ["--cache", work / cell, "--out", work / f"{cell}.json"]
    command += [f"--only={glob}" for glob in options.only]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout:
            print(f"{cell.partition('theano')[2]:14} {line}", end="", flush=True)
    return process.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cell", action="append", help="a cell's id, stock too; may be repeated")
    parser.add_argument("--only", action="append", default=[], metavar="GLOB", help="cases, as in 'layers.*'")
    parser.add_argument("--work", type=Path, help="a folder to keep the findings and the compiled modules in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        return max(map(abs, pool.map(partial(sweep, options, work), options.cell or CELLS)))


if __name__ == "__main__":
    sys.exit(main())
