"""What a run writes."""

import json

from gpumatrix.run import scrub


def test_a_redacted_report_is_still_json():
    raw = json.dumps({"steps": [{"output": 'GET "https://host/x?api_key=s3cret" failed'}]}).encode()
    assert json.loads(scrub.report(raw)) == {"steps": [{"output": 'GET "https://host/x?api_key=***" failed'}]}


def test_a_run_never_replaces_a_page_of_the_users(gpumatrix, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    done = gpumatrix("run", "--out", tmp_path)
    assert done.returncode == 2 and "index.html was not written by gpumatrix" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
