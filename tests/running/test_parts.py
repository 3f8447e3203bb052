"""The pieces of a run that need no stack: cards, slots, the disk budget, logs and child processes."""

import json
import shutil
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpumatrix import cards, plan, process
from gpumatrix.engines.docker import layers
from gpumatrix.errors import HostError, InputError
from gpumatrix.locks import Locks
from gpumatrix.log import HEAD, TAIL, Log
from gpumatrix.matrix import Project
from gpumatrix.paths import DEFAULT_MATRIX
from gpumatrix.project import claim, snapshot
from gpumatrix.redact import redact
from gpumatrix.running import disk, jobs, scrub
from gpumatrix.running.task import Context
from gpumatrix.settings import Settings
from support import processes_with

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
        return cards.present(lambda arguments: MIG if arguments == ["-L"] else "\n".join(LISTING))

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
    [card] = cards.present(lambda words: None if "compute_cap" in words[0] else "GPU-k, Tesla K40m, 390.1\n")
    assert (card.gpu.name, card.gpu.capability) == ("K40", "3.5")


def test_a_present_card_fills_its_target_and_another_gets_an_entry(present):
    found = jobs.jobs(["tesla t4", "A100"], present())
    assert [(list(job.targets), len(job.cards)) for job in found] == [
        (["tesla t4"], 2),
        (["NVIDIA Z9"], 1),
        (["A100"], 0),
    ]


def test_all_cards_are_used_and_each_by_one_cell_at_a_time(present):
    [job] = jobs.jobs(["T4"], present("0,1"))
    slots, together, busy = jobs.Slots([job], 1), threading.Barrier(2), set()

    def work(_):
        with slots.take(job) as card:
            assert card.uuid not in busy
            busy.add(card.uuid)
            together.wait(60)  # passes only while both cards are at work
            busy.remove(card.uuid)
            return card.uuid

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(work, range(6))) == ["GPU-aa1"] * 3 + ["GPU-aa2"] * 3


NEEDS = {"a": {"gcc": 1, "cuda1": 4}, "b": {"gcc": 1, "cuda1": 4, "dnn": 3}, "c": {"gcc": 1, "cuda2": 5}}


@pytest.mark.parametrize(("limit", "expected"), [(None, []), (13, []), (8, ["dnn", "cuda1"])])
def test_a_budget_drops_only_what_is_finished_with_and_only_when_it_must(limit, expected):
    dropped = []
    budget = disk.Budget(NEEDS, limit, dropped.append, lambda piece: False)
    for cell in NEEDS:
        budget.admit(cell)
        budget.finished(cell)
    assert dropped == expected


def test_free_space_is_checked_before_starting(tmp_path):
    free = shutil.disk_usage(tmp_path).free
    with pytest.raises(HostError, match="This run needs about"):
        disk.fit({"a": {"x": 2 * free}}, [tmp_path], None)
    with pytest.raises(InputError, match="the largest cell needs about 20 MB"):
        disk.fit({"a": {"x": 20_000_000}}, [tmp_path], 1_000_000)
    limit, sentence = disk.fit({str(n): {str(n): free // 4} for n in range(8)}, [tmp_path], None)
    assert limit and "dropping finished cells" in sentence


def test_a_process_that_prints_without_end_meets_its_deadline_and_leaves_nothing():
    log, mark = Log(), uuid.uuid4().hex
    script = f"echo first; setsid sh -c 'sleep 600; : {mark}' & yes {mark}"
    with pytest.raises(process.DeadlinePassed):
        process.run(["sh", "-c", script], log.write, 3)
    text = log.text()
    assert text.startswith("first\n") and "bytes left out" in text and len(text) < HEAD + TAIL + 100
    assert not processes_with(mark)


def test_a_child_left_in_the_background_does_not_hold_a_finished_process():
    assert process.run(["sh", "-c", "sleep 600 & exit 7"], Log().write, 300) == 7


@pytest.mark.parametrize(
    "text",
    [
        "GET https://me:s3cret@host/a",
        "https://me:s3cret@p@host/a",
        "https_proxy=me:s3cret@proxy:3128",
        "https://host/t/s3cret/conda-forge",
        "https://host/a?x=1&access_token=s3cret",
    ],
)
def test_credentials_are_removed(text):
    assert "s3cret" not in redact(text) and "***" in redact(text)


def test_a_projects_digest_follows_its_files_but_not_our_output(tmp_path):
    project = Project(tmp_path, ("python", "a.py"))
    (tmp_path / "a.py").write_text("1")
    before = snapshot(project)
    claim(tmp_path / "out")
    (tmp_path / ".git").mkdir()
    assert snapshot(project) == before
    (tmp_path / "a.py").write_text("2")
    assert snapshot(project).digest != before.digest
    (tmp_path / "data").symlink_to(tmp_path.parent)
    with pytest.raises(InputError, match="data is a link that would lead out"):
        snapshot(project)


def test_virtual_environments_stay_out_of_a_project_and_a_loop_is_bad_input(tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env/pyvenv.cfg").touch()
    (tmp_path / "env/python").symlink_to("/bin/sh")
    assert snapshot(Project(tmp_path, ("true",))).files == []
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match="loop"):
        snapshot(Project(tmp_path, ("true",)))


def test_only_a_card_runs_the_project_where_there_is_one(present):
    project = object()
    for found, expected in [
        (jobs.jobs(["T4", "A100"], present("0")), [project, None]),
        (jobs.jobs(["T4"], []), [project]),
    ]:
        context = Context(None, Settings(), found, None, project, False, False)
        assert [context.project_of(job) for job in found] == expected


def test_a_redacted_report_is_still_json():
    raw = json.dumps({"steps": [{"output": 'GET "https://host/x?api_key=s3cret" failed'}]}).encode()
    assert json.loads(scrub.report(raw)) == {"steps": [{"output": 'GET "https://host/x?api_key=***" failed'}]}


def test_a_refused_address_is_not_repeated(monkeypatch):
    monkeypatch.setenv("GPUMATRIX_CONDA_MIRROR", "https://me:s3/cret@host/conda-forge")
    with pytest.raises(InputError, match="GPUMATRIX_CONDA_MIRROR cannot be that address"):
        Settings.load()


def test_a_run_never_replaces_a_page_of_the_users(gpumatrix, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert gpumatrix("run", "--out", tmp_path).returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_failing_driver_is_quoted(gpumatrix, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Driver/library version mismatch'; exit 18\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    done = gpumatrix("run", "--engine", "local", "--require-gpu", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert done.returncode == 3 and "version mismatch" in done.stderr


@pytest.mark.parametrize(
    ("theanos", "python_is_low"), [(["1.0.5", "1.0.5-patched"], True), (["1.0.5", "1.0.4"], False)]
)
def test_python_lies_where_the_cells_share_the_most_bytes(theanos, python_is_low):
    locks = Locks(DEFAULT_MATRIX, Settings(), print)
    names = [f"cuda{cuda}-cudnn8.9-theano{theano}" for cuda in ("11.8", "12.4") for theano in theanos]
    cells = [locks.of(plan.cell_from_id(name)) for name in names]
    high, low = (
        layers.bytes_to_add([layers.chain(cell, "", cell.cell.id, order) for cell in cells], set())
        for order in layers.ORDERS
    )
    assert (low < high) == python_is_low
