"""What an earlier release stored opens whole."""

import json

import pytest

from gpumatrix.judging.loading import load
from gpumatrix.stacks import lockfile
from support import ROOT

RELEASE = ROOT / "tests/fixtures/0.1.0"
RESULTS = ["run-on-simulated-card.json", "archive-on-simulated-card.json"]


def contains(new, old):
    """Whether `new` has everything of `old`."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


@pytest.mark.parametrize("name", RESULTS)
def test_results_pass_through_report_unchanged(gpumatrix, tmp_path, name):
    assert gpumatrix("report", RELEASE / name, "--out", tmp_path).returncode == 0
    old, new = (json.loads(path.read_text()) for path in (RELEASE / name, tmp_path / "results.json"))
    for file in (old, new):
        file["results"].sort(key=lambda result: result["gpu"])
        for plan in file.get("planned", []):
            plan["gpus"].sort()
    assert contains(new, old)
    assert "works (simulated, older suite)" in (tmp_path / "compatibility.md").read_text()


def test_the_spreadsheets_columns_keep_their_places(gpumatrix, tmp_path):
    gpumatrix("report", RELEASE / RESULTS[0], "--out", tmp_path)
    heading = (RELEASE / "results-heading.csv").read_text().strip().replace(",device,", ",device_name,", 1)
    assert (tmp_path / "results.csv").read_text().startswith(f"{heading},backend,pool,pool evidence,")


def test_a_kill_for_memory_that_the_archive_called_broken_is_an_error(tmp_path):
    file = json.loads((RELEASE / RESULTS[1]).read_text())
    file["results"][0]["verdict"] = "broken"
    file["results"][0]["checks"][0].update(status="crash", cause="out-of-memory")
    (tmp_path / "results.json").write_text(json.dumps(file))
    record = load(tmp_path / "results.json").results[0]
    assert (record.verdict, record.failure.phase) == ("error", "host")


@pytest.mark.parametrize(
    "change",
    [
        lambda checks: checks[:1],
        lambda checks: checks[:-1],
        lambda checks: [*checks, checks[0] | {"name": "pool"}],
    ],
    ids=["one check", "one missing", "one of the newer four"],
)
def test_works_needs_every_check_of_its_edition(tmp_path, change):
    file = json.loads((RELEASE / RESULTS[1]).read_text())
    file["results"][0]["checks"] = change(file["results"][0]["checks"])
    (tmp_path / "results.json").write_text(json.dumps(file))
    assert load(tmp_path / "results.json").results[0].verdict == "unverified"


def test_its_matrix_gives_the_same_number_of_cells(gpumatrix):
    for profile, count in ([], 14), (["--profile", "full"], 53):
        planned = json.loads(gpumatrix("plan", "-f", RELEASE / "matrix.yaml", "--json", *profile).stdout)
        assert len(planned["cells"]) == count


@pytest.mark.parametrize("lock", sorted(RELEASE.glob("gpumatrix-locks/*")), ids=lambda path: path.stem)
def test_its_locks_are_read_and_written_back_as_they_were(lock):
    assert lockfile.read(lock).text() == lock.read_text()
