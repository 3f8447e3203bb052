import pytest

from gpumatrix.judging.loading import load
from gpumatrix.report import freshness
from gpumatrix.report.publishing import publish
from gpumatrix.util.output_folders import STAMP, create_output_folder, is_output
from invented import file, on, plan, record
from support import SMALL

RECORD = record(SMALL, log="what it said", log_file="logs/cuda.log")


def run(day=0, result=RECORD):
    return file(result, planned=[plan(SMALL, day=day)])


def pages(out):
    paths = (path for path in out.rglob("*") if path.is_file() and path.name != STAMP)
    return {str(path.relative_to(out)): path.read_bytes() for path in paths}


def test_a_rerun_stores_its_plan_and_leaves_the_pages_that_it_would_have_written(tmp_path):
    create_output_folder(out := tmp_path / "out")
    create_output_folder(fresh := tmp_path / "fresh")
    publish(run(), out)
    first = (out / "index.html").stat().st_ino
    publish(run(day=9), out, [run()])
    assert (out / "index.html").stat().st_ino == first
    assert load(out / "results.json").planned[0].date == on(9)
    publish(run(day=9), fresh, [run()])
    assert pages(out) == pages(fresh) and is_output(out)


@pytest.mark.parametrize(
    "name", ["index.html", "summary.svg", "results.schema.json", f"stacks/{SMALL}.tar.gz"]
)
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("edited")])
def test_a_page_that_was_removed_or_edited_comes_back(tmp_path, name, harm):
    publish(run(), tmp_path)
    whole = pages(tmp_path)
    harm(tmp_path / name)
    publish(run(), tmp_path)
    assert pages(tmp_path) == whole


@pytest.mark.parametrize("change", ["record", "log", "missed", "repository", "program"])
def test_whatever_the_pages_are_made_from_renews_them(tmp_path, monkeypatch, change):
    publish(results := run(), tmp_path)
    first = (tmp_path / "index.html").stat().st_ino
    if change == "record":
        results = run(result=record(SMALL, statuses={"mrg": "fail"}))
    elif change == "log":
        (tmp_path / "logs").mkdir()
        (tmp_path / "logs/cuda.log").write_text("what it said")
    elif change == "missed":
        results = file(planned=[plan(SMALL, day=9)])
    elif change == "repository":
        monkeypatch.setenv("GPUMATRIX_REPOSITORY", "https://forge.example/gpumatrix")
    else:
        monkeypatch.setattr(freshness, "PACKAGE", tmp_path / "another release")
    publish(results, tmp_path, [run()] if change == "missed" else [])
    assert (tmp_path / "index.html").stat().st_ino != first
