"""Which cards a host has, and how a run shares them out."""

import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gpumatrix.engines import cards
from gpumatrix.engines.local import LocalEngine
from gpumatrix.run import assignments
from gpumatrix.run.task import RunContext
from gpumatrix.util.settings import Settings
from support import SMALL, checks, eventually, results, write_files

LISTING = [
    "GPU-aa1, Tesla T4, 535.54, 7.5",
    "GPU-aa2, Tesla T4, 535.54, 7.5",
    "GPU-b, NVIDIA Z9, 535.54, 8.9",
]
MIG = "GPU 2: NVIDIA Z9 (UUID: GPU-b)\n  MIG 1g.5gb Device 0: (UUID: MIG-c)\n"
MIG += "  MIG 2g.10gb    Device  1: (UUID: MIG-d)\n"


@pytest.fixture
def present(monkeypatch):
    def find(visible=None, split=""):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        return cards.detect(lambda arguments: split if arguments == ["-L"] else "\n".join(LISTING), list)

    return find


@pytest.mark.parametrize(
    ("visible", "uuids"),
    [
        (None, ["GPU-aa1", "GPU-aa2", "GPU-b"]),
        ("", []),
        ("-1", []),
        ("2,0", ["GPU-b", "GPU-aa1"]),
        ("GPU-aa2,7,0", ["GPU-aa2"]),
        ("GPU-aa", []),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(present, visible, uuids):
    assert [card.uuid for card in present(visible)] == uuids


@pytest.mark.parametrize(
    ("visible", "uuids"),
    [
        (None, ["GPU-aa1", "GPU-aa2", "MIG-c", "MIG-d"]),
        ("MIG-d", ["MIG-d"]),
        ("2", ["MIG-c"]),
        ("GPU-b,0", ["MIG-c", "GPU-aa1"]),
    ],
)
def test_a_split_card_gives_its_instances_and_never_itself(present, visible, uuids):
    found = present(visible, MIG)
    assert [card.uuid for card in found] == uuids
    assert {card.name for card in found if card.uuid == "MIG-d"} <= {"NVIDIA Z9 MIG 2g.10gb"}


def test_with_no_library_to_ask_the_catalog_gives_the_capability_or_the_card_is_left_out(monkeypatch, capsys):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    listing = "GPU-g, GeForce Z1, 390.1\nGPU-k, Tesla K40m, 390.1\n"
    [card] = cards.detect(lambda words: None if "compute_cap" in words[0] else listing, list)
    assert (card.gpu.name, card.gpu.capability) == ("K40", "3.5")
    assert "GeForce Z1 is left out" in capsys.readouterr().err


@pytest.mark.parametrize(("driver", "cuda"), [("470.256.02", "11.4"), ("580.65.06", "13.0")])
@pytest.mark.parametrize(
    ("visible", "capabilities"), [([], ["3.5", "7.5"]), (["CUDA_VISIBLE_DEVICES=0"], ["7.5"])]
)
def test_the_drivers_library_gives_capabilities_and_the_order(simcard, driver, cuda, visible, capabilities):
    words = simcard(capability="75,35", driver=driver, faults="slots-reversed")
    doctor = [sys.executable, "-m", "gpumatrix", "doctor", "--engine", "local"]
    offline = ["GPUMATRIX_CONDA_MIRROR=/none", "GPUMATRIX_PYPI_INDEX=/none"]
    done = subprocess.run([*words, "env", *visible, *offline, *doctor], capture_output=True, text=True)
    found = re.findall(rf"capability (\S+), driver {driver}-simulated: CUDA up to {cuda}", done.stdout)
    assert sorted(found) == capabilities, done.stdout + done.stderr


@pytest.mark.stack
def test_a_stack_too_new_for_the_driver_keeps_its_compile_evidence(gpumatrix, cache, tmp_path):
    words = ["run", "--engine", "local", "--cell", SMALL, "--gpu", "sm_75", "--gpu", "A100", "--require-gpu"]
    card = {"capability": 75, "driver": "418.87.01", "cuda": "10.1"}
    done = gpumatrix(*words, env=cache, cwd=tmp_path, card=card)
    assert done.returncode == 0, done.stderr
    needs = "CUDA 10.2 needs driver 440.33"
    assert done.stderr.index(needs) < done.stderr.index("running the suite")
    assert done.stderr.count("running the suite") == 1
    present, other = (results(tmp_path / "out")[SMALL, gpu] for gpu in ("sm_75", "A100"))
    assert (present["verdict"], checks(present)["device"]["evidence"]) == ("unverified", "compile")
    assert needs in present["notes"][0] and needs not in str(other["notes"])


def test_a_forward_compatible_library_counts_as_the_driver(monkeypatch, tmp_path):
    subprocess.run(["gcc", "-shared", "-xc", os.devnull, "-o", tmp_path / "libcuda.so.550.54.15"], check=True)
    write_files(tmp_path, {"nvidia-smi": f"#!/bin/sh\necho '{LISTING[0]}'\n"})
    (tmp_path / "libcuda.so.1").symlink_to("libcuda.so.550.54.15")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    for name in ("PATH", "LD_LIBRARY_PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    with closing(LocalEngine(Settings())) as engine:
        assert [card.driver for card in engine.cards()] == ["550.54.15"]


def test_a_present_card_takes_its_target_and_an_unlisted_model_gets_its_own(present):
    found = assignments.assign(["tesla t4", "A100"], present())
    assert [(list(assignment.targets), len(assignment.cards)) for assignment in found] == [
        (["tesla t4"], 2),
        (["NVIDIA Z9"], 1),
        (["A100"], 0),
    ]


def test_without_a_card_a_slow_suite_goes_first_and_the_others_in_order():
    assignment, started = assignments.Assignment({}), []
    pool = assignments.CardPool([assignment], 1)

    def suite(name):
        with pool.acquire(assignment, is_slow=name == "slow"):
            started.append(name)

    with ThreadPoolExecutor(3) as threads, pool.acquire(assignment):
        for count, name in enumerate(["first", "second", "slow"], 1):
            threads.submit(suite, name)
            eventually(lambda count=count: len(pool._without_card._waiting) == count)
    assert started == ["slow", "first", "second"]


def test_all_cards_are_used_and_each_by_one_cell_at_a_time(present):
    [assignment] = assignments.assign(["T4"], present("0,1"))
    card_pool, together, busy = assignments.CardPool([assignment], 1), threading.Barrier(2), set()

    def work(_):
        with card_pool.acquire(assignment) as card:
            assert card.uuid not in busy
            busy.add(card.uuid)
            together.wait(60)  # passes only while both cards are at work
            busy.remove(card.uuid)
            return card.uuid

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(work, range(6))) == ["GPU-aa1"] * 3 + ["GPU-aa2"] * 3


def test_only_a_card_runs_the_project_where_there_is_one(present):
    project = object()
    for found, expected in [
        (assignments.assign(["T4", "A100"], present("0")), [project, None]),
        (assignments.assign(["T4"], []), [project]),
    ]:
        context = RunContext(None, Settings(), found, None, project, None)
        assert [context.project_of(assignment) for assignment in found] == expected


def test_a_failing_driver_is_quoted(gpumatrix, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Driver/library version mismatch'; exit 18\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    done = gpumatrix("run", "--engine", "local", "--require-gpu", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert done.returncode == 3 and "version mismatch" in done.stderr
