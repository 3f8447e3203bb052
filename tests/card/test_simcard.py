"""The simulated card itself, and what keeps its records from being published."""

import json
import re
import subprocess

import pytest

from gpumatrix.util.paths import SHIPPED_RESULTS
from support import ROOT

CELL = "cuda11.8-cudnn8.9-theano1.0.5-patched"
SCRIPT = ROOT / "tests/in_cell/rig.py"


@pytest.mark.stack
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("warps", [[496, 1520], [0, 1, 0, 1, 4, 5, 4, 5], [33, 32, 35, 34], [1, 17, 33, 49], [10, 26]]),
        ("lockstep", [[1, 10], [11, 10]]),
        ("no_context", 201),
        ("fork", 3),
    ],
)
def test_what_it_models(in_cell, name, expected):
    done = in_cell(CELL, "python", SCRIPT, name, card={})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == expected


@pytest.mark.stack
@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("instruction", "the instruction match.any.sync.b32"),
        ("modifier", "the instruction add.sat.s32"),
        ("deadlock", "a warp that waits for a thread which never comes"),
        ("driver", "cuIpcGetMemHandle"),
        ("runtime", "cudaStreamCreate"),
        ("cublas", "cublasSetMathMode"),
        ("cudnn", "cudnnDropoutGetStatesSize"),
    ],
)
def test_what_it_does_not_model_stops_with_a_message(in_cell, name, what):
    done = in_cell(CELL, "python", SCRIPT, name, card={})
    assert (done.returncode, done.stdout) == (134, "")
    assert re.search(rf"simcard: .*{what} is not modelled", done.stderr)


def test_it_passes_on_the_commands_status_and_leaves_nothing(simcard, tmp_path):
    script = 'nvidia-smi -L; cat /etc/ld.so.preload; ls "$SIM_CDI"; exit 7'
    done = subprocess.run(
        [*simcard(capability="80,120", cdi=tmp_path), "sh", "-c", script], capture_output=True, text=True
    )
    first, second, library, spec = done.stdout.splitlines()
    assert (done.returncode, spec) == (7, "simcard.json")
    assert first.startswith("GPU 0: Simulated card 80 (UUID") and second.startswith(
        "GPU 1: Simulated card 120"
    )
    assert not (ROOT / library).exists() and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "settings", [{"capability": "8.0"}, {"faults": "cudnnCreate"}, {"faults": "held=9000"}]
)
def test_a_bad_setting_is_refused(simcard, settings):
    done = subprocess.run([*simcard(**settings), "true"], capture_output=True, text=True)
    assert done.returncode == 2 and f"SIM_{next(iter(settings)).upper()}" in done.stderr


def from_a_real_card(record):
    """The simulated driver's version is marked. In a container the suite finds none for it."""
    return (
        bool(re.fullmatch(r"\d+(\.\d+)+", record.get("driver") or ""))
        and "simulated" not in json.dumps(record).lower()
    )


def test_no_published_record_is_from_the_simulated_card():
    published = json.loads(SHIPPED_RESULTS.read_text())
    for record in published["results"] + published["history"]:
        if record["device"] or any(check["evidence"] == "gpu" for check in record["checks"]):
            assert from_a_real_card(record), f"{record['cell']} on {record['gpu']}"


@pytest.mark.stack
def test_a_record_from_the_simulated_card_shows_it_under_any_name(gpumatrix, tmp_path):
    words = [
        "--engine",
        "local",
        "--cell",
        "cuda10.2-nocudnn-theano1.0.5",
        "--gpu",
        "A100",
        "--out",
        tmp_path,
    ]
    gpumatrix("run", *words, card={"name": "NVIDIA A100-SXM4-40GB"})
    [record] = json.loads((tmp_path / "results.json").read_text())["results"]
    assert record["device"] == "NVIDIA A100-SXM4-40GB" and not from_a_real_card(record)
    assert not from_a_real_card(record | {"driver": "580.65.06"})  # the raw report has the mark too
    assert from_a_real_card(json.loads(json.dumps(record).replace("580.65.06-simulated", "580.65.06")))
