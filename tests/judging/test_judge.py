"""The evidence rules, on invented measurements."""

import json

import pytest

from gpumatrix import catalog
from gpumatrix.judging.judge import judge
from gpumatrix.judging.loading import load
from gpumatrix.results import records
from gpumatrix.results.records import Stack
from smoke import fatbin, libraries, text
from smoke.evidence import measurement
from smoke.report import Report

STACK = Stack(cuda="10.2.89", cudnn="7.6.5.32", theano="1.0.5", backend="gpuarray")
T4, A100 = map(catalog.load().gpus.find, ("T4", "A100"))


@pytest.fixture
def report(tmp_path):
    def make(*measurements, **fields):
        made = Report(str(tmp_path), ["75", "80"], False)
        vars(made).update({"complete": True, "measurements": list(measurements), **fields})
        return json.dumps(made.content()).encode()

    return make


def standing(report, name, gpu=T4, on_card=False):
    [check] = [check for check in judge(report, STACK, gpu, on_card).checks if check.name == name]
    return check.status, check.evidence


@pytest.mark.parametrize(
    ("measured", "stands"),
    [
        ([("pass", "cpu"), ("pass", "compile")], ("pass", "compile")),
        ([("fail", "cpu"), ("pass", "compile")], ("fail", "cpu")),
        ([("crash", "cpu"), ("fail", "compile")], ("fail", "compile")),
        ([("pass", "cpu"), ("not-run", "compile")], ("pass", "cpu")),
        ([("not-run", "compile")], ("not-run", "rule")),
        ([("pass", "gpu"), ("pass", "cpu")], ("pass", "cpu")),
    ],
)
def test_without_a_card(report, measured, stands):
    for order in (measured, measured[::-1]):
        assert standing(report(*(measurement("gemm", *entry) for entry in order)), "gemm") == stands


def test_what_the_card_showed_stands(report):
    entries = measurement("gemm", "fail", "compile", arch="75"), measurement("gemm", "pass", "gpu")
    assert standing(report(*entries, card={"capability": "7.5"}), "gemm", on_card=True) == ("pass", "gpu")


def test_a_rule_stands_only_where_nothing_was_measured(report):
    assert standing(report(), "device", A100) == ("fail", "rule")
    measured = report(measurement("device", "pass", "compile", arch="80"))
    assert standing(measured, "device", A100) == ("pass", "compile")
    assert "against the catalog" in judge(measured, STACK, A100, False).notes[0]


def test_an_unforeseen_refusal_gets_a_note(report):
    refused = report(measurement("device", "fail", "compile", arch="75", cause="arch-mismatch"))
    assert "does not predict" in judge(refused, STACK, T4, False).notes[0]


@pytest.mark.parametrize("raw", [None, b"", b"\xff{", b"[]", b'{"format": 2, "complete": true}'])
def test_no_usable_report_is_an_error(raw):
    found = judge(raw, STACK, T4, False)
    assert found.failure.phase == "suite"
    assert {(check.status, check.evidence) for check in found.checks} == {("not-run", "rule")}


def test_an_unfinished_report_is_an_error_that_keeps_its_checks(report):
    raw = report(measurement("device", "pass", "cpu"), complete=False)
    assert judge(raw, STACK, T4, False).failure.phase == "suite"
    assert standing(raw, "device") == ("pass", "cpu")


@pytest.mark.parametrize(
    ("observed", "differs"),
    [
        ({"cuda": "10.2", "cudnn": "7.6.5", "theano": "1.0.5"}, False),
        ({"cuda": "10.1"}, True),
        ({"cudnn": "7.6.4"}, True),
        ({"theano": "1.0.4"}, True),
        ({"theano": "1.0.5-patched"}, True),
    ],
)
def test_another_stack_than_the_one_named_is_no_verdict(report, observed, differs):
    assert bool(judge(report(observed=observed), STACK, T4, False).failure) == differs


def test_a_failed_check_keeps_what_it_printed_for_that_card(report):
    refused = measurement("device", "fail", "compile", "Refused.", arch="80", output="no compute_80\n" * 900)
    raw = report(measurement("device", "pass", "compile", arch="75", output="a warning"), refused)
    on_t4, on_a100 = (
        judge(raw, STACK, catalog.load().gpus.find(name), False).checks[0] for name in ("T4", "A100")
    )
    assert on_t4.output == "" and on_a100.output.endswith("no compute_80") and len(on_a100.output) < 2100


def as_the_archive_writes(raw, log):
    run = {"date": "2026-01-01T00:00:00Z", "device": "cuda", "log": log, "report": json.loads(raw)}
    return json.dumps({"format": 1, "results": [], "suite": run})


@pytest.mark.parametrize(
    ("name", "status", "cause", "fault", "verdict"),
    [
        ("pool", "pass", None, None, "works"),
        ("pool", "n/a", None, None, "works"),
        ("pool", "not-run", None, None, "unverified"),
        ("pool", "timeout", None, None, "partial"),
        ("device", "fail", None, None, "broken"),
        ("device", "crash", "out-of-memory", None, "error"),
        ("pool", "pass", None, "The card is busy.", "error"),
    ],
)
def test_report_judges_the_archives_raw_report(report, tmp_path, name, status, cause, fault, verdict):
    entries = [measurement(check, "pass", "gpu") for check in records.CHECKS if check != name]
    entries.append(measurement(name, status, "gpu", cause=cause))
    raw = report(*entries, card={"name": "Tesla T4", "capability": "7.5"}, card_fault=fault)
    (tmp_path / "results.json").write_text(as_the_archive_writes(raw, "the log"))
    judged = load(tmp_path / "results.json").results
    assert [(result.gpu, result.card) for result in judged] == [
        ("Tesla T4", "T4"),
        ("sm_75",) * 2,
        ("sm_80",) * 2,
    ]
    assert (judged[0].verdict, judged[0].log) == (verdict, "the log")


def test_report_finds_the_cause_that_the_archive_could_not(report, tmp_path):
    entry = measurement("device", "fail", "gpu", "cuLinkAddData: CUDA_ERROR_UNSUPPORTED_PTX_VERSION")
    raw = report(entry, card={"name": "Tesla T4", "capability": "7.5"})
    (tmp_path / "results.json").write_text(as_the_archive_writes(raw, ""))
    judged = load(tmp_path / "results.json").results[0]
    assert (judged.verdict, judged.checks[0].cause) == ("error", "driver-too-old")


@pytest.mark.parametrize(
    ("native", "ptx", "whole", "arch", "fit"),
    [
        (["80"], [], True, "86", "native"),
        (["86"], [], True, "80", "nothing"),
        (["75"], ["75"], True, "80", "ptx"),
        (["90a"], ["90a"], True, "90", "native"),
        (["90a"], ["90a"], True, "120", "nothing"),
        (["100f"], ["100f"], True, "103", "native"),
        (["100f"], ["100f"], True, "120", "nothing"),
        (["100"], [], True, "120", "nothing"),
        (["75"], [], False, "80", "unknown"),
        ([], [], True, "80", "unknown"),
    ],
)
def test_which_code_a_card_can_load(native, ptx, whole, arch, fit):
    assert fatbin.fit({"native": native, "ptx": ptx, "whole": whole}, arch) == fit


def test_cudnn_version_numbers():
    assert [*map(libraries.cudnn_release, (5105, 5110, 8907, 91002))] == [
        "5.1.5",
        "5.1.10",
        "8.9.7",
        "9.10.2",
    ]


def test_the_compilers_line_is_found_behind_a_source_listing():
    listing = "".join(f'{number} puts("mod.cu(1): error: no");\n' for number in range(1, 30))
    output = f'{listing}====\n/tmp/x/mod.cu(77): error: identifier "memcpy" is undefined\nException: nvcc'
    assert (
        text.telling_line(text.without_listings(output))
        == 'mod.cu(77): error: identifier "memcpy" is undefined'
    )


def test_an_error_of_several_lines_gets_its_cause(report):
    detail = "AttributeError: module 'numpy' has no attribute 'bool'."
    output = (
        "Traceback (most recent call last):\n"
        '  File "/opt/stack/suite/smoke/suite.py", line 3, in _observe\n'
        '  File "/opt/stack/theano/theano/scalar/basic.py", line 2323, in __init__\n'
        '  File "/opt/stack/python/lib/python3.8/site-packages/numpy/__init__.py", line 305, in __getattr__\n'
        f"{detail}\n`np.bool` was a deprecated alias for the builtin `bool`.\n"
    )
    raw = report(measurement("device", "fail", "cpu", detail, output=output))
    assert judge(raw, STACK, T4, False).checks[0].cause == "numpy-python-version"
