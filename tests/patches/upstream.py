"""Runs part of Theano's own tests: the GPU's on the simulated card, and others stock beside patched.

Exits with 1 if a failure on the card is not explained in upstream.yaml, if an outcome differs between a stock
release and its patched twin, or if a part passes nothing.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from itertools import zip_longest
from pathlib import Path

import yaml

from gpumatrix.planning.plan import cell_from_id

TESTS = Path(__file__).resolve().parents[1]
PLAN = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
NOSE = ["nose==1.3.7", "parameterized==0.7.4", "nose-parameterized==0.6.0"]
PYTEST = ["pytest==8.3.5", "pluggy==1.5.0", "iniconfig==2.1.0", "packaging==24.2"]
TOOLS = {"2.7": NOSE, "3.8": [*NOSE, *PYTEST, "exceptiongroup==1.2.2", "tomli==2.2.1"]}
# Each test starts the card itself. The host's code is not optimised, which halves the time.
ON_CARD = "device=cpu,gcc.cxxflags=-g0"


def install_tools(python, folder):
    target = ["--target", folder, "--python-version", python, "--only-binary", ":all:", "--no-compile"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", *target, *TOOLS[python]], check=True
    )


def run_test(work, cell, flags, name, on_card=False):
    """Returns [id, outcome, error] for each case. Each cell has its own compile cache."""
    resolved, folder = cell_from_id(cell), work / cell
    folder.mkdir(exist_ok=True)
    stem, _, step = name.rpartition("/") if name.rpartition("/")[2].isdigit() else (name, "", "1")
    out = folder / f"{stem.rpartition('tests')[2].strip('./').replace('/', '.')}.jsonl"
    out.write_text("")
    flags = f"{flags},cmodule.remove_gxx_opt=True".replace(".", resolved.theano.flag_separator)
    variables = [f"THEANO_FLAGS={flags},base_compiledir={folder}", f"PYTHONPATH={work / resolved.python}"]
    command = [TESTS / "simcard/simcard"] if on_card else []
    command += [
        sys.executable,
        "-m",
        "gpumatrix",
        "shell",
        cell,
        "--engine",
        "local",
        "--",
        "env",
        *variables,
    ]
    command += ["python", "-B", TESTS / "in_cell/patches/theano_tests.py", out, stem, step]
    with out.with_suffix(".log").open("w") as log:
        status = subprocess.run(command, stdout=log, stderr=subprocess.STDOUT, cwd=folder).returncode
    outcomes = [json.loads(line) for line in out.read_text().splitlines()]
    if status or not outcomes:
        last_line = out.with_suffix(".log").read_text(errors="replace").strip().rpartition("\n")[2]
        outcomes.append([stem, "failed", f"The process ended with status {status}: {last_line}"])
    return outcomes


def summarise(title, outcomes):
    """Prints the counts, and returns whether anything passed."""
    counts = Counter(outcome for _, outcome, _ in outcomes)
    figures = ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped"))
    print(f"{title:58} {figures}", flush=True)
    return counts["passed"] > 0


def compare(options, part):
    if not fnmatch(f"{part['release']}/{part['device']}", options.only):
        return True
    sound, runs = True, []
    for theano in part["release"], f"{part['release']}-patched":
        run = partial(run_test, options.work, f"cuda12.4-nocudnn-theano{theano}", part["flags"])
        runs.append([outcome for name in part["tests"] for outcome in run(f"theano.{name}")])
        sound &= summarise(f"{theano}/{part['device']}", runs[-1])
    for stock, patched in zip_longest(*([outcome[:2] for outcome in run] for run in runs)):
        if stock != patched:
            print(f"  differs: stock {stock}, patched {patched}")
            sound = False
    return sound


def explanation(cell, test, error):
    for known in PLAN["explained"]:
        if fnmatch(cell, known["cell"]) and fnmatch(test, known["test"]) and known["error"] in error:
            return known["why"]
    return None


def on_card(options, part):
    cell, sound = part["cell"], True
    topics = {
        topic: names for topic, names in part["topics"].items() if fnmatch(f"{cell}/{topic}", options.only)
    }
    if topics and "{checkout}" in part["name"] and not options.theano_pymc:
        print(f"{cell} was not run: its archive holds no tests. Give --theano-pymc.")
        return True
    for topic, names in topics.items():
        outcomes = []
        for module, test in (name.split(":", 1) for name in names):
            name = part["name"].format(module=module, test=test, checkout=options.theano_pymc)
            outcomes += run_test(options.work, cell, ON_CARD, name, on_card=True)
        sound &= summarise(f"{cell}/{topic}", outcomes)
        for test, _, error in (outcome for outcome in outcomes if outcome[1] == "failed"):
            why = explanation(cell, test, error)
            print(f"  {test[:150]}: {why or 'NOT EXPLAINED. ' + error}", flush=True)
            sound &= why is not None
    return sound


def main():
    def folder(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", metavar="GLOB", help="parts to run, such as '*0.9.0*/softmax'")
    parser.add_argument("--work", type=folder, help="a folder to keep the logs and the compiled modules in")
    parser.add_argument("--theano-pymc", type=folder, help="a checkout of its tag rel-1.1.2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        options.work = options.work or Path(scratch)
        for python in TOOLS:
            if not (options.work / python).exists():
                install_tools(python, options.work / python)
        results = list(pool.map(partial(on_card, options), PLAN["on_card"]))
        results += [compare(options, part) for part in PLAN["compared"]]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
