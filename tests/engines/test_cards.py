"""Which cards a host has, and how a run shares them out."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpumatrix.engines import cards
from gpumatrix.run import assignments
from gpumatrix.run.task import RunContext
from gpumatrix.util.settings import Settings

LISTING = [
    "GPU-aa1, Tesla T4, 535.54, 7.5",
    "GPU-aa2, Tesla T4, 535.54, 7.5",
    "GPU-b, NVIDIA Z9, 535.54, 8.9",
]
MIG = "GPU 2: NVIDIA Z9 (UUID: GPU-b)\n  MIG 1g.5gb Device 0: (UUID: MIG-c)\n"


@pytest.fixture
def present(monkeypatch):
    def find(visible=None):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        return cards.detect(lambda arguments: MIG if arguments == ["-L"] else "\n".join(LISTING))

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
        ("MIG-c", ["MIG-c"]),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(present, visible, uuids):
    assert [card.uuid for card in present(visible)] == uuids


def test_an_old_driver_leaves_the_capability_to_the_catalog(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    [card] = cards.detect(lambda words: None if "compute_cap" in words[0] else "GPU-k, Tesla K40m, 390.1\n")
    assert (card.gpu.name, card.gpu.capability) == ("K40", "3.5")


def test_a_present_card_takes_its_target_and_an_unlisted_model_gets_its_own(present):
    found = assignments.assign(["tesla t4", "A100"], present())
    assert [(list(assignment.targets), len(assignment.cards)) for assignment in found] == [
        (["tesla t4"], 2),
        (["NVIDIA Z9"], 1),
        (["A100"], 0),
    ]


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
        context = RunContext(None, Settings(), found, None, project, False, False)
        assert [context.project_of(assignment) for assignment in found] == expected


def test_a_failing_driver_is_quoted(gpumatrix, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Driver/library version mismatch'; exit 18\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    done = gpumatrix("run", "--engine", "local", "--require-gpu", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert done.returncode == 3 and "version mismatch" in done.stderr
