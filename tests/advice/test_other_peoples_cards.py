"""What is worth measuring, and advice from a published table."""

import json

import pytest

from gpumatrix.advice.candidates import load_results
from gpumatrix.advice.measuring import worth_measuring
from gpumatrix.advice.ranking import Ranking
from gpumatrix.results.identity import find_gpu
from gpumatrix.util.paths import SHIPPED_RESULTS
from invented import CELL, card_run, contribution, file, record, save
from support import serving

T4 = {"capability": 75, "name": "Tesla T4", "driver": "535.104.05"}


@pytest.mark.parametrize(("name", "driver"), [("T4", "580.82"), ("K80", "470.256"), ("RTX 5090", "580.82")])
def test_the_best_of_each_backend_come_first_and_all_suit_the_driver(name, driver):
    records, gpu = load_results(), find_gpu(name)
    card, chosen = Ranking(records).card(gpu), list(worth_measuring(records, gpu, driver, 5))
    assert chosen[:2] == [card.best(backend, driver).result.cell for backend in ("gpuarray", "old")]
    assert len(chosen) == 5 and all(card.recorded[cell].drivers.admits(driver) for cell in chosen)


def test_what_a_card_has_run_gives_way_to_what_none_has(tmp_path):
    def chosen(*files):
        return list(worth_measuring(load_results([SHIPPED_RESULTS, *files]), find_gpu("T4"), "580.82", 6))

    third = chosen()[2]
    runs = [
        record(cell, evidence="gpu", day=360, digest="", contributor="a") for cell in (chosen()[0], third)
    ]
    assert third not in chosen(save(tmp_path / "r.json", file(*runs)))


def test_it_says_what_it_would_download_and_a_plan_downloads_nothing(gpumatrix, tmp_path):
    env = {"GPUMATRIX_CACHE": str(tmp_path / "cache")}
    done = gpumatrix("measure", "--plan", "--engine", "local", cwd=tmp_path, env=env, card=T4)
    assert done.returncode == 0, done.stderr
    assert f"{CELL}-patched (" in done.stdout and "GB, less what is in the cache" in done.stdout
    assert "cuda12.4" not in done.stdout and not list(tmp_path.glob("cache/*/components/*"))
    done = gpumatrix("measure", "--engine", "local", cwd=tmp_path, env=env)
    assert done.returncode == 3 and "No NVIDIA GPU" in done.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize("ending", ["", "/", "/index.html#gpu=T4", "/results.json"])
def test_recommend_reads_a_published_table_and_says_who_measured(gpumatrix, tmp_path, ending):
    failed = card_run(statuses={"pool": "fail"}, card={"id": "c" * 12})
    theirs = contribution(tmp_path / "a.json", card_run(), card_run(card={"id": "b" * 12}), failed)
    newer = save(tmp_path / "r.json", file(record(f"{CELL}-patched-py3.6", evidence="gpu", digest="newer")))
    gpumatrix("report", theirs, newer, "--out", tmp_path / "site")

    def respond(request):
        request.send((tmp_path / request.path.lstrip("/")).read_bytes())

    with serving(respond) as address:
        words = ["recommend", "--gpu", "T4", "--json", "--results", f"{address}/site{ending}"]
        stacks = json.loads(gpumatrix(*words, env={"no_proxy": "*"}).stdout)["stacks"]
    by_whom = {stack["measured_by"]: stack for stack in stacks}
    assert "Measured by 2 contributors' cards" in by_whom["2 contributors' cards"]["why"]
    assert by_whom["2 contributors' cards"]["cautions"] == [
        "The reports disagree: no check failed on 2 contributors' cards; pool failed on 1 contributor's card."
    ]
    assert "other locks or patches than yours" in by_whom["the table's own runners"]["cautions"][-1]


@pytest.mark.parametrize(
    ("code", "status", "words"), [(404, 2, "HTTP 404"), (503, 3, "HTTP 503"), (200, 2, "is not valid JSON")]
)
def test_an_address_that_has_no_table_is_named(gpumatrix, code, status, words):
    with serving(lambda request: request.send(b"<html>", code)) as address:
        login = address.replace("//", "//me:hunter2@")
        done = gpumatrix("recommend", "--gpu", "T4", "--results", login, env={"no_proxy": "*"})
    assert done.returncode == status and words in done.stderr and "hunter2" not in done.stderr
