import json
import subprocess
import sys

import pytest

from gpumatrix.judging.loading import load
from gpumatrix.results.merging import merge
from gpumatrix.util.errors import InputError
from gpumatrix.util.paths import SHIPPED_RESULTS
from invented import CELL, file, record, save, varied

LOG = f"logs/{CELL}.log"
MINIMAL = {
    "format": 1,
    "results": [
        {
            "cell": CELL,
            "gpu": "T4",
            "verdict": "unverified",
            "checks": [
                {"name": "device", "status": "pass", "evidence": "compile", "cause": None, "detail": ""}
            ],
        }
    ],
}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edited(old, new):
    return json.dumps(MINIMAL).replace(old, new).encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_minimal_file_loads_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "r.json").write_bytes(json.dumps(MINIMAL, indent=1).replace("\n", "\r\n").encode(encoding))
    [result] = load(tmp_path / "r.json").results
    assert (result.cell, result.checks[0].evidence) == (CELL, "compile")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is empty"),
        (b'{"format": 1, "results": [', "is not valid JSON"),
        (b"[" * 100_000, "is not valid JSON"),
        (b"\x89PNG\xff\xfe", "is not UTF-8"),
        (bytes(100), "is binary"),
        (b"[]", "the top level"),
        (b'{"cells": []}', "results: Field required"),
        (b'{"format": 2, "records": []}', "format 2, which is newer"),
        (edited('"pass"', '"ok"'), r"results\[0\].checks\[0\].status: .* not 'ok'"),
        (edited('"gpu"', '"date": "2026-01-01T10:00:00", "gpu"'), "date: .*timezone"),
        (edited('"gpu"', '"date": "0001-01-01T00:00:00+10:00", "gpu"'), "dated in the year 1"),
        (
            edited('"checks": [', '"checks": [{"name": "device", "status": "fail", "evidence": "gpu"},'),
            "twice",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(tmp_path, content, reason):
    (tmp_path / "odd.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"(?s)odd\.json.*{reason}"):
        load(tmp_path / "odd.json")


@pytest.mark.parametrize(
    ("claim", "status", "evidence", "verdict"),
    [
        ("works", "pass", "gpu", "unverified"),  # one check is not all
        ("unverified", "pass", "compile", "unverified"),
        ("partial", "fail", "gpu", "broken"),
        ("works", "pass", "compile", "unverified"),
        ("works", "n/a", "gpu", "unverified"),
        ("works", "crash", "gpu", "broken"),
        ("unverified", "fail", "compile", "broken"),
    ],
)
def test_a_verdict_claims_no_more_than_its_checks(tmp_path, claim, status, evidence, verdict):
    text = (
        json.dumps(MINIMAL).replace("unverified", claim).replace("pass", status).replace("compile", evidence)
    )
    (tmp_path / "r.json").write_text(text)
    [result] = load(tmp_path / "r.json").results
    assert (result.verdict, bool(result.notes)) == (verdict, verdict != claim)


def test_one_moment_in_two_time_zones_is_one_record(tmp_path):
    dates = {"utc": "2026-01-01T00:00:00Z", "west": "2025-12-31T19:00:00-05:00"}
    for name, date in dates.items():
        (tmp_path / name).write_bytes(edited('"gpu"', f'"date": "{date}", "gpu"'))
    merged = merge(load(tmp_path / name) for name in dates)
    assert (merged.results[0].date.isoformat(), merged.history) == ("2026-01-01T00:00:00+00:00", [])


def test_every_bad_input_is_named_and_the_earlier_site_stays_whole(gpumatrix, tmp_path):
    (tmp_path / "good.json").write_text(json.dumps(MINIMAL))
    assert gpumatrix("report", "good.json", "--out", "site", cwd=tmp_path).returncode == 0
    before = contents(tmp_path / "site")
    save(tmp_path / "more.json", varied())
    (tmp_path / "new.json").write_text('{"format": 9}')

    done = gpumatrix(
        "report", "more.json", "new.json", "--baseline", "gone.json", "--out", "site", cwd=tmp_path
    )
    assert done.returncode == 2
    assert "new.json has format 9" in done.stderr
    assert "Cannot read gone.json" in done.stderr
    assert contents(tmp_path / "site") == before


def test_a_regression_exits_1_after_the_site_is_written(gpumatrix, tmp_path):
    save(tmp_path / "old.json", file(record(statuses={"mrg": "fail"})))
    save(tmp_path / "new.json", file(record(day=1, statuses={"gemm": "crash"})))
    done = gpumatrix("report", "old.json", "new.json", "--baseline", "old.json", cwd=tmp_path)
    assert done.returncode == 1
    for text in (done.stdout, (tmp_path / "out/compatibility.md").read_text()):
        assert f"{CELL} on T4: gemm went from pass (compile) to crash (compile)" in text
        assert "1 regression and 1 fix" in text
    assert gpumatrix("report", "out", "--baseline", "new.json", cwd=tmp_path).returncode == 0


def test_logs_of_one_name_from_two_hosts_follow_their_records(gpumatrix, tmp_path):
    def host(name, gpu, day):
        save(tmp_path / name / "results.json", file(record(gpu=gpu, day=day, log=name, log_file=LOG)))
        (tmp_path / name / "logs").mkdir()
        (tmp_path / name / LOG).write_text(f"{name} http://me:secret@proxy/")

    def report(*inputs, out):
        assert gpumatrix("report", *inputs, "--out", out, cwd=tmp_path).returncode == 0
        return sorted(path.read_text() for path in (tmp_path / out / "logs").iterdir())

    host("one", "T4", 0), host("two", "A100", 0), host("three", "T4", 1)
    assert report("one", "two", out="site") == ["one http://***@proxy/", "two http://***@proxy/"]
    report("two", "one", out="other")
    assert contents(tmp_path / "other") == contents(tmp_path / "site")
    assert report("site", "three", out="site") == ["three http://***@proxy/", "two http://***@proxy/"]


def test_a_record_cannot_publish_other_files_of_the_host(gpumatrix, tmp_path):
    private = tmp_path / "private.log"
    private.write_text("kept at home")
    (tmp_path / "in/logs").mkdir(parents=True)
    (tmp_path / "in/logs/link.log").symlink_to(private)
    names = [str(private), "../private.log", "logs/../../private.log", "logs/link.log", "javascript:alert(1)"]
    save(
        tmp_path / "in/results.json", file(*(record(f"c{n}", log_file=name) for n, name in enumerate(names)))
    )
    assert gpumatrix("report", "in", cwd=tmp_path).returncode == 0
    published = contents(tmp_path / "out")
    assert not any(b"kept at home" in content for content in published.values())
    assert b'"logFile":"' not in (tmp_path / "out/index.html").read_bytes()


def in_bash(script, cwd):
    script = f'gpumatrix() {{ "{sys.executable}" -m gpumatrix "$@"; }}; {script}'
    return subprocess.run(["bash", "-c", script], cwd=cwd, capture_output=True, text=True)


def test_a_reader_that_goes_away_changes_no_exit_status(tmp_path):
    save(tmp_path / "before.json", file(record()))
    save(tmp_path / "after.json", file(record(day=7, statuses={"gemm": "fail"})))
    commands = ["plan", "--help", "report before.json", "report after.json --baseline before.json", "plan -x"]
    script = "".join(f"gpumatrix {words} 2>&1 | true; echo ${{PIPESTATUS[0]}}; " for words in commands)
    assert in_bash(script, tmp_path).stdout.split() == ["0", "0", "0", "1", "2"]


def test_endless_input_is_refused_at_a_limit_that_the_memory_can_load(tmp_path):
    done = in_bash("ulimit -v 300000; yes ' ' | gpumatrix report /dev/stdin", tmp_path)
    assert done.returncode == 2 and "over 26 MB, the most that can be loaded with 307 MB" in done.stderr
    (tmp_path / "empty.json").write_text(json.dumps({"results": [{}] * 500_000}))
    assert in_bash("ulimit -v 300000; gpumatrix report empty.json", tmp_path).returncode == 2
    real = json.loads(SHIPPED_RESULTS.read_text())
    records = [item | {"cell": f"{item['cell']}-{n}"} for n in range(8) for item in real["results"]]
    while len(text := json.dumps({"results": records}, ensure_ascii=False).encode()) > 25_600_000:
        del records[-100:]
    (tmp_path / "large.json").write_bytes(text)
    done = in_bash("ulimit -v 300000; gpumatrix report large.json", tmp_path)
    assert done.returncode == 0 and len(text) > 20_000_000, done.stderr
