import re

import pytest

from gpumatrix.planning.plan import cell_from_id
from gpumatrix.results.records import CHECKS
from gpumatrix.util.paths import store_dir
from support import checks, results


@pytest.fixture(scope="module")
def on_card(run_suite, tmp_path_factory):
    """Runs `device` and some other checks on the simulated card. A file's tests share compiled modules."""
    root = tmp_path_factory.mktemp("compiled")
    suites_cache = store_dir() / "compiler-cache/suite"

    def run(cell, *names, card=(), cache="shared", flags="", variables=(), **job):
        # The host's code is not optimised, which halves the time. The whole runs use a user's flags.
        quick = "cmodule.remove_gxx_opt=True,gcc.cxxflags=-g0".replace(
            ".", cell_from_id(cell).theano.flag_separator
        )
        job["variables"] = [f"THEANO_FLAGS={quick}{flags}", *variables]
        job["variables"] += [f"GPUMATRIX_COMPILER_CACHE={suites_cache}", "PYTHONHASHSEED=0"]
        card = {"capability": 80, **dict(card)}
        gpu, folder = f"sm_{str(card['capability'])[-2:]}", root / f"{cell}-{cache}"
        done = run_suite(cell, [gpu], "cuda", cache=folder, card=card, checks=["device", *names], **job)
        return (
            done.verdict(gpu, on_card=True),
            done.checks(gpu, on_card=True),
            done.judgement(gpu, True),
            done.log,
        )

    return run


@pytest.fixture
def run_to_works(gpumatrix, tmp_path):
    """Runs `gpumatrix run` on the simulated card, requires `works`, and returns the record and stderr."""

    def run(cell, engine, env=None, matrix=None, **card):
        gpu = f"sm_{card['capability']}"
        words = ["--engine", engine, "--cell", cell, "--gpu", gpu, "--require-gpu", "--force"]
        words += ["--out", tmp_path, *(["-f", matrix] if matrix else [])]
        done = gpumatrix("run", *words, env=env, card=card, timeout=3600)
        assert done.returncode == 0, done.stdout + done.stderr
        record = results(tmp_path)[cell, gpu]
        assert record["verdict"] == "works", (tmp_path / record["log_file"]).read_text()
        absent = {"conv-cudnn"} if "nocudnn" in cell else set()
        absent |= {"batchnorm"} if "theano0.8" in cell else set()
        names = [*CHECKS, "project"] if matrix else CHECKS
        assert {name: (check["status"], check["evidence"]) for name, check in checks(record).items()} == {
            name: ("n/a", "rule") if name in absent else ("pass", "gpu") for name in names
        }
        log = (tmp_path / record["log_file"]).read_text()
        early, late = map(int, re.search(r"(\d+) modules came from the .*, and (\d+) were", log).groups())
        assert late < early / 4, log
        return record, done.stderr

    return run
