"""What `contribute` writes, and what `review` and the weekly table make of it."""

import getpass
import json
import socket

import pytest

from gpumatrix.judging.contribution import Run
from gpumatrix.judging.loading import contributed, load
from gpumatrix.judging.vetting import vet
from gpumatrix.results.records import CHECKS
from gpumatrix.run.contributing import anonymous
from gpumatrix.stacks.archive import digest_of
from invented import CELL, SIMULATED, card_run, contribution, file, plan, record, save
from support import results

PATCHED = f"{CELL}-patched"
A100 = {"name": "NVIDIA A100-SXM4-40GB", "capability": "8.0"}
BROKEN = {"name": "device", "status": "fail", "evidence": "gpu"}


def with_report(run, **changes):
    return run | {"report": run["report"] | changes}


def own(run, **fields):
    """The record that `run` would have written."""
    return vet(Run.model_validate(run)).model_copy(
        update={"contributor": "", "report": run["report"], **fields}
    )


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        (card_run(card={"driver": SIMULATED}), "simulated card"),
        (card_run(card={"name": "Simulated card 75"}), "simulated card"),
        (card_run(card={"name": "RTX 9999"}), "no card named 'RTX 9999'"),
        (card_run(card={"name": "sm_75"}), "no card named"),
        (card_run(card={"name": "Visit my site [T4]"}), "no card named"),
        (card_run(card={"capability": "8.0"}), "has capability 7.5"),
        (card_run(card={"driver": "latest"}), "not the version of a driver"),
        (card_run(card={"driver": "470.57.02"}), "needs driver 520"),
        (card_run(card={"name": "Tesla K80", "capability": "3.7"}), "does not run the K80"),
        (card_run(card={"id": "me"}), "not a card's id"),
        (card_run(digest="0" * 16), "outdated"),
        (card_run(engine="host"), "outdated portable archive"),
        (card_run() | {"cell": f"{PATCHED}-np1.17"}, "ships no locks"),
        (card_run() | {"cell": "../../x"}, "ships no locks"),
        (card_run(date="2098-01-01T00:00:00Z"), "in the future"),
        (card_run(date="2020-01-01T00:00:00Z"), "before gpumatrix"),
        (card_run("cuda10.2-cudnn7.6-theano1.0.5", card=A100), "started, which it cannot"),
        (card_run(statuses=dict.fromkeys(CHECKS[1:], "n/a")), "has no transfer, and the stack has"),
        (with_report(card_run(), observed={"theano": "1.0.5", "cuda": "11.8"}), "the suite found 1.0.5,"),
        (with_report(card_run(), observed={}), "does not show"),
        (with_report(card_run(), complete=False), "stopped before"),
        (with_report(card_run(), on_card=[]), "as far as the card"),
        (with_report(card_run(), card=None), "No card ran it"),
        (with_report(card_run(), on_card=card_run()["report"]["on_card"][:1]), "did not try `transfer`"),
        (card_run(statuses={"gemm": "not-run"}), "did not try `gemm`"),
        (card_run(statuses={"device": "not-run"}), "as far as the card"),
        (card_run(statuses={"device": "fail"}), "though the backend did not start"),
        (with_report(card_run(card={"driver": "410.48"}), on_card=[BROKEN]), "needs driver 520"),
        (with_report(card_run(), on_card=[BROKEN | {"cause": "run my script"}]), "not one that the suite"),
        (with_report(card_run(), on_card=[BROKEN | {"detail": "\ud800"}]), "not as `gpumatrix contribute`"),
        (with_report(card_run(), observed={"cuda": "9" * 5000}), "not one that the suite"),
        (with_report(card_run(), targets={"9" * 5000: []}), "not one that the suite"),
        (card_run(CELL, engine="host", digest=digest_of("gpuarray")), "the archive's Theano"),
        (card_run(verdict="works"), "runs[0].verdict"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_run_that_cannot_be_is_refused_with_the_reason(tmp_path, run, reason):
    records, [refusal] = contributed(contribution(tmp_path / "a.json", run))
    assert records == [] and reason in refusal


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b" " * 500_001, "may have 500,000"),
        (b"[" * 100_000, "not valid JSON"),
        (b"\xff\x00\x01", "not valid JSON"),
        (file(record(evidence="gpu")).model_dump_json().encode(), "not as `gpumatrix contribute` writes it"),
        (None, "not a plain file"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_contribution_is_refused(gpumatrix, tmp_path, content, reason):
    path = tmp_path / "a.json"
    path.write_bytes(content) if content else path.symlink_to(contribution(tmp_path / "b.json", card_run()))
    done = gpumatrix("review", path, "--results", save(tmp_path / "table.json", file()))
    assert (done.returncode, done.stderr) == (1, "") and reason in done.stdout.replace("\\", "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_verdict_and_the_cause_come_from_the_raw_report_however_it_was_saved(tmp_path, encoding):
    failed = card_run(statuses={"gemm": "fail"}, output="CUDA_ERROR_ILLEGAL_ADDRESS")
    short = card_run(statuses={"curand-pressure": "not-run"})
    path = contribution(tmp_path / "a.json", card_run(), failed, short)
    path.write_text(path.read_text(), encoding=encoding)
    records = load(path).results
    assert [record.verdict for record in records] == ["works", "partial", "unverified"]
    assert {check.cause for check in records[1].checks} == {None, "launch-failure"}


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ('File "/home/Ann Lee/my paper/train.py", line 3', 'File "…", line 3'),
        (
            'File "/u/ann/site-packages/theano/gpuarray/dnn.py", line 3',
            'File "…/theano/gpuarray/dnn.py", line 3',
        ),
        ("cannot open /home/Ann Marie Lee/x/libcudnn.so.8: no", "cannot open …/libcudnn.so.8: no"),
        ("b'FAILED\\n/home/o'brien/Acme Merger/cuda_fp16.h(12): x'", "b'FAILED\n…/cuda_fp16.h(12): x'"),
        ('File "/home/ann/theano/paper/run.py", line 3', 'File "…", line 3'),
        ("on gpu07.lab.example.edu (10.1.2.3), in dnn.py", "on … (…), in dnn.py"),
        ("g++ -I/u/ann/inc -o $HOME/a/mod.cpp ~ann/b", "g++ …"),
        ("cd /home/Acme Merger", "cd …"),
        ("GPU-0c2b1f3e-1111-2222-3333-444455556666 (0000:3B:00.0)", "… (…)"),
        ("ann@lab-7 via https://proxy.invalid:3128/x", "… via …"),
        ("1/2 of them, n/a, a / b", "1/2 of them, n/a, a / b"),
    ],
)
def test_what_leads_to_a_person_or_a_host_is_cut(text, kept):
    assert anonymous(text) == kept


def test_it_writes_only_the_cards_raw_reports_and_shows_them(gpumatrix, tmp_path):
    said = f"annlee on {socket.gethostname()}: /data/secret-paper/a.py: it is wrong"
    private = {"log": "secret log", "rerun": "gpumatrix run --project secret", "notes": ["secret note"]}
    mine = own(card_run(statuses={"gemm": "fail"}, output=said), **private)
    other = own(card_run(CELL), digest="of the project's packages")
    save(tmp_path / "out/results.json", file(mine, other, record(gpu="A100")))
    done = gpumatrix("contribute", "out", "--out", "mine.json", cwd=tmp_path, env={"LOGNAME": "annlee"})
    assert done.returncode == 0 and f"Left out: {CELL} on the T4" in done.stderr, done.stderr
    text = (tmp_path / "mine.json").read_text()
    for word in ("secret", "annlee", socket.gethostname(), getpass.getuser()):
        assert word not in text
    for words in ("Tesla T4", "580.82.07", "a" * 12, "… on …: …: it is wrong", "contributed/t4-aaaa"):
        assert words in done.stdout
    assert [(r.cell, r.verdict) for r in load(tmp_path / "mine.json").results] == [(PATCHED, "partial")]
    kept = (tmp_path / "out/results.json").read_text()
    assert gpumatrix("contribute", "out", "--out", "out/results.json", cwd=tmp_path).returncode == 2
    assert (tmp_path / "out/results.json").read_text() == kept


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (record(), "No real card ran"),
        (record(evidence="gpu"), "no raw report"),
        (own(card_run(), driver=SIMULATED), "simulated card"),
    ],
)
def test_without_a_real_cards_report_it_writes_nothing(gpumatrix, tmp_path, given, reason):
    done = gpumatrix("contribute", save(tmp_path / "r.json", file(given)), "--out", tmp_path / "mine.json")
    assert done.returncode == 2 and reason in done.stderr and not (tmp_path / "mine.json").exists()


def test_it_takes_the_portable_archives_file(gpumatrix, tmp_path):
    run = {"report": card_run()["report"], "device": "cuda", "date": card_run()["date"]}
    run |= {
        "digest": digest_of("gpuarray"),
        "log": "/home/ann",
        "notes": ["CUDA is the host's, from /home/ann"],
    }
    (tmp_path / "r.json").write_text(json.dumps({"format": 1, "results": [], "suite": run}))
    assert gpumatrix("contribute", "r.json", "--out", "mine.json", cwd=tmp_path).returncode == 0
    assert "ann" not in (tmp_path / "mine.json").read_text()
    [found] = load(tmp_path / "mine.json").results
    assert (found.cell[-9:], found.verdict, found.contributor) == ("-portable", "works", "a" * 12)


def test_the_folder_is_the_only_source_and_a_strangers_failure_is_no_regression(gpumatrix, tmp_path):
    digest = card_run()["digest"]
    table = save(tmp_path / "table.json", file(record(PATCHED, digest=digest)))
    theirs = contribution(tmp_path / "contributed/a.json", card_run(statuses={"gemm": "fail"}))
    contribution(tmp_path / "contributed/old.json", card_run(digest="earlier"))
    (tmp_path / "contributed/broken.json").write_text("{")
    flags = ["--contributed", theirs.parent, "--out", tmp_path / "site"]
    done = gpumatrix("report", table, "--baseline", table, *flags)
    assert done.returncode == 0 and "outdated" in done.stderr and "broken.json" in done.stderr
    assert results(tmp_path / "site")[PATCHED, "T4"]["verdict"] == "partial"
    assert "1 contributor's card" in (tmp_path / "site/results.csv").read_text()
    theirs.unlink()
    assert gpumatrix("report", tmp_path / "site", *flags).returncode == 0
    assert results(tmp_path / "site")[PATCHED, "T4"]["verdict"] == "unverified"


@pytest.mark.parametrize(
    ("typed", "usual"),
    [
        ("cuda11.8.0-cudnn8-theano1.0.5-patched", PATCHED),
        (f"{PATCHED}-py3.8", PATCHED),
        ("cuda12.4-cudnn8-theano1.1.2-patched", "cuda12.4-cudnn8.9-theano1.1.2-patched"),
    ],
)
def test_another_spelling_of_a_cell_is_the_same_row(typed, usual):
    assert vet(Run.model_validate(card_run(typed))).cell == usual


def test_the_review_shows_each_text_that_would_be_published(gpumatrix, tmp_path):
    run = card_run(statuses={"gemm": "fail"}, output="visit my shop")
    run["report"]["on_card"][0] |= {"detail": "hidden words", "warnings": ["hidden words"]}
    path = contribution(tmp_path / "contributed/sub/a.json", run)
    table = save(tmp_path / "table.json", file(planned=[plan(PATCHED, digest="earlier")]))
    shown = gpumatrix("review", path, "--results", table).stdout
    assert "visit my shop" in shown and "shows after its next run" in shown
    gpumatrix("report", table, "--contributed", tmp_path / "contributed", "--out", tmp_path / "site")
    published = (tmp_path / "site/results.json").read_text()
    assert "visit my shop" in published and "hidden words" not in published
