"""Records that do not count: they are shown under their doubt, and nothing rests on them."""

import csv
import json
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from gpumatrix.advice.candidates import load_results
from gpumatrix.judging.host_runs import HostRun, archive_records
from gpumatrix.judging.suite_report import ArchiveRun
from gpumatrix.report import freshness, news
from gpumatrix.report.table import Table
from gpumatrix.results import history
from gpumatrix.results.baseline import compare
from gpumatrix.results.doubts import DOUBTS, doubt_of, notices
from gpumatrix.results.merging import merge
from gpumatrix.results.records import CHECKS, now
from invented import CELL, FUTURE, SIMULATED, START, error, file, plan, record, save
from support import ROOT

SOUND = f"{CELL}-patched"
BROKEN = {"device": "fail"}
KINDS = {
    "simulated driver": ("simulated", {"driver": SIMULATED}),
    "simulated name": ("simulated", {"device": "Simulated card 75"}),
    "no card": ("unconfirmed", {"device": None}),
    "no driver": ("unconfirmed", {"driver": " "}),
    "no date": ("unconfirmed", {"day": None}),
    "future": ("future-dated", {"day": FUTURE}),
}
ONE_OF_EACH = ["simulated driver", "no card", "future"]


def doubted(kind, **fields):
    return record(**{"evidence": "gpu", "day": 9, **KINDS[kind][1], **fields})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("evidence", ["gpu", "compile", "rule"])
@pytest.mark.parametrize("digest", ["a", "b"])
def test_it_displaces_no_real_record(kind, evidence, digest):
    real, claim = record(evidence=evidence, statuses=BROKEN), doubted(kind, digest=digest)
    merged = merge([file(claim), file(real)])
    assert (merged.results, len(merged.history)) == ([real], 1)
    assert history.changes(merged) == []
    [notice] = notices(merged)
    assert notice == f"The record of {CELL} on T4 does not count. {DOUBTS[KINDS[kind][0]]}"


def test_it_does_not_displace_an_outdated_record_either():
    merged = merge([file(record(), doubted("simulated driver", digest="b"), planned=[plan(digest="b")])])
    assert [(result.verdict, result.outdated) for result in merged.results] == [("unverified", True)]


def test_a_clock_that_is_some_hours_fast_is_believed():
    today = (now() - START).total_seconds() / 86400
    assert [doubt_of(record(day=today + ahead)) for ahead in (0.6, 1.1)] == [None, "future-dated"]


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_neither_best_nor_ranked_nor_news(kind, tmp_path, capsys):
    real = file(record(statuses=BROKEN), record(SOUND), record(SOUND, "A100"))
    claims = file(doubted(kind), doubted(kind, cell=SOUND, statuses=BROKEN), doubted(kind, gpu="A100"))
    table = Table.of(merge([real, claims]))
    assert [card.best().result.cell for card in table.cards.values()] == [SOUND, SOUND]
    assert (table.news, table.ran_on_cards, table.newest) == ([], 0, START)
    assert compare(merge([real]), merge([claims])).compared == 0
    assert compare(merge([claims]), merge([real])).compared == 0

    paths = [save(tmp_path / "real.json", real), save(tmp_path / "claims.json", claims)]
    assert load_results(paths) == load_results(paths[:1])
    assert capsys.readouterr().err.endswith("The same goes for 2 more records.\n")


def test_it_is_not_taken_for_what_was_compiled_beside_a_real_run(tmp_path):
    path = save(tmp_path / "r.json", file(record(evidence="gpu"), record(day=FUTURE)))
    assert [result.verdict for result in load_results([path])] == ["works"]


def test_recommend_and_diagnose_say_why_they_leave_it_out(gpumatrix, tmp_path):
    path = save(tmp_path / "r.json", file(doubted("simulated driver"), record(SOUND)))
    done = gpumatrix("recommend", "--gpu", "T4", "--results", path, "--json")
    assert [stack["cell"] for stack in json.loads(done.stdout)["stacks"]] == [SOUND]
    assert DOUBTS["simulated"] in done.stderr
    log = ROOT / "tests/diagnosis/logs/device-gpu-on-1-0.log"
    done = gpumatrix("diagnose", log, "--gpu", "T4", "--results", path, "--json")
    assert [move["cell"] for move in json.loads(done.stdout)["move_to"]] == [SOUND]
    assert DOUBTS["simulated"] in done.stderr


@pytest.mark.parametrize("planned", [[], [plan()], [plan(day=None)]])
def test_a_plan_from_the_future_outdates_nothing(planned):
    files = [file(record(), planned=planned), file(planned=[plan(day=FUTURE, digest="b")])]
    merged = merge(files)
    assert (merged.results, news.missed(files)) == ([record()], {})
    told = [f"The plan of {CELL} does not count. {DOUBTS['future-dated']}"]
    assert notices(merged) == ([] if planned else told)


def test_an_error_from_the_future_neither_marks_a_result_as_kept_nor_hides_that_it_is():
    assert not Table.of(merge([file(record(), error(day=FUTURE))])).kept
    assert Table.of(merge([file(record(), error(day=5), error(day=FUTURE))])).kept


def test_the_pages_are_made_again_once_the_date_has_come(monkeypatch):
    merged = merge([file(record(day=FUTURE))])
    before = freshness.inputs(merged, {}, {})
    monkeypatch.setattr("gpumatrix.results.doubts.is_future", lambda date: False)
    assert freshness.inputs(merged, {}, {}) != before


@pytest.mark.parametrize("kind", ONE_OF_EACH)
def test_every_format_shows_its_verdict_under_its_doubt(gpumatrix, tmp_path, kind):
    doubt, out = KINDS[kind][0], tmp_path / "out"
    records = [doubted(kind), doubted(kind, cell=SOUND, statuses={"gemm": "fail"})]
    done = gpumatrix("report", save(tmp_path / "r.json", file(*records)), "--out", out)
    assert json.loads((out / "results.json").read_text())["results"] == [
        each.model_dump(mode="json") for each in records
    ]
    for text in done.stdout, (out / "compatibility.md").read_text():
        for words in "works", "fails: gemm", f"{SOUND} on T4":
            assert f"{words} ({doubt})" in text
        assert DOUBTS[doubt] in text and "0 of 2 results came from a real card" in text
        assert not re.search(r"\(on card|pass \(gpu|works\*\*|: works", text)

    rows = list(csv.DictReader((out / "results.csv").read_text().splitlines()))
    assert [(row["verdict"], row["evidence"], row["gemm evidence"]) for row in rows] == [
        ("works", doubt, doubt),
        ("partial", doubt, doubt),
    ]
    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    assert (suite.get("name"), suite.get("skipped")) == (f"{CELL} on T4 ({doubt})", suite.get("tests"))
    svg = ElementTree.parse(out / "summary.svg")
    assert doubt in [text.text for text in svg.findall("{*}text")]
    assert [bar.get("class") for bar in svg.findall("{*}g")] == ["works", "partial"]


def test_the_site_shows_it_apart_and_for_its_own_card_only(visit):
    page = visit(file(doubted("simulated driver", gpu="RTX 3090"), record(gpu="A40")), "gpu=RTX 3090")
    expect(page.locator("header")).to_contain_text(DOUBTS["simulated"])
    expect(page.locator("#best h2")).to_contain_text("Best candidate")
    expect(page.locator(".tile.by-gpu")).to_have_count(0)
    page.locator(".current .doubted .tile").click()
    expect(page.locator("dialog .summary")).to_contain_text(re.compile("works.*simulated", re.S))
    expect(page.locator("dialog .checks .chip").first).to_have_text("simulated")
    page.keyboard.press("Escape")
    page.locator(".current .grid .tile").click()
    expect(page.locator("dialog .summary")).to_contain_text("unverified")
    page.goto(page.url.split("#")[0] + "#gpu=RTX 3080")
    expect(page.locator(".current .doubted")).to_have_count(0)


@pytest.mark.parametrize(
    ("driver", "doubt"), [(SIMULATED, "simulated"), ("", "unconfirmed"), ("535.1", None)]
)
def test_a_run_on_a_hosts_own_installation_is_doubted_alike_and_check_notes_why(driver, doubt):
    report = {
        "format": 1,
        "complete": True,
        "card": {"name": "Tesla T4", "capability": "7.5", "driver": driver},
        "on_card": [{"name": name, "status": "pass", "evidence": "gpu"} for name in CHECKS],
    }
    [archived] = archive_records(ArchiveRun(report=report, device="cuda", date=START))
    [checked] = HostRun(json.dumps(report).encode(), {}, True, "", START).records("host")
    assert [(each.verdict, doubt_of(each)) for each in (archived, checked)] == [("works", doubt)] * 2
    assert checked.notes == ([f"This does not count. {DOUBTS[doubt]}"] if doubt else [])
