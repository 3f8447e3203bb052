import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpumatrix.report.publishing import as_json
from gpumatrix.results import history
from gpumatrix.results.baseline import compare
from gpumatrix.results.merging import merge
from gpumatrix.results.records import CHECKS, ExcludedCell
from gpumatrix.results.witnesses import disagreement, measured_by
from invented import CELL, FUTURE, SIMULATED, error, file, plan, record

FAILS = {"gemm": "fail"}

common = {
    "cell": st.sampled_from([CELL, "host"]),
    "day": st.sampled_from([None, 0, 1, 2, FUTURE]),
    "digest": st.sampled_from(["", "a", "b"]),
}
gpus = st.sampled_from(["K40", "Tesla K40m", "sm_35", "Unknown 9"])
records = st.builds(error, gpu=gpus, **common) | st.builds(
    record,
    gpu=gpus,
    card=st.sampled_from(["", "K40"]),
    evidence=st.sampled_from(["gpu", "compile", "rule"]),
    device=st.sampled_from([None, "Invented card", "Invented card"]),
    driver=st.sampled_from(["535.104.05", SIMULATED]),
    statuses=st.sampled_from([{}, FAILS]),
    contributor=st.sampled_from(["", "", "a", "b"]),
    log=st.sampled_from(["", "http://me:secret@proxy/", "http://***@proxy/", "\x1b\x1b[0m[0m\r\n"]),
    rerun=st.sampled_from(["", "gpumatrix run"]),
    observed=st.sampled_from([{"a": "1", "b": "2"}, {"b": "2", "a": "1"}]),
    **common,
)
files = st.builds(
    lambda found, planned, excluded: file(*found, planned=planned, excluded=excluded),
    st.lists(records, max_size=5),
    st.lists(st.builds(plan, gpus=st.lists(gpus, max_size=2), **common), max_size=2),
    st.lists(st.builds(ExcludedCell, id=common["cell"], reason=st.sampled_from("xy")), max_size=2),
)


def merged(*found, **fields):
    return merge([file(*found, **fields)])


@settings(deadline=None, max_examples=200)
@given(files, files, files)
def test_order_grouping_and_repetition_do_not_matter(a, b, c):
    whole = merge([a, b, c])
    for other in [
        merge([c, a, b]),
        merge([merge([a, b]), c]),
        merge([merge([c, b]), merge([a])]),
        merge([whole]),
        merge([whole, a, whole]),
    ]:
        assert as_json(other) == as_json(whole)


@settings(deadline=None, max_examples=100)
@given(files, files, files)
def test_thinning_changes_no_result_now_or_later(a, b, later):
    whole = merge([a, b])
    thin = history.thin_history(whole)
    assert merge([thin]).results == whole.results
    assert merge([thin, later]).results == merge([whole, later]).results


@pytest.mark.parametrize(
    ("stands", "yields"),
    [
        (record(day=1, statuses=FAILS), record(day=0)),
        (record(evidence="gpu", day=0), record(day=9)),
        (record(evidence="gpu", day=0, statuses=FAILS), record(day=9)),
        (record(evidence="compile", day=0), record(evidence="cpu", day=9)),
        (record(evidence="rule", day=0), error(day=9)),
        (record(day=0), record(evidence="gpu", day=9, statuses=dict.fromkeys(CHECKS, "not-run"))),
        (error(day=1), error(day=0)),
        (record(day=0), record(day=None)),
        (record(gpu="Tesla K40m", day=1), record(gpu="k40", day=0)),
        (record(evidence="gpu", digest=""), record(day=1)),
    ],
)
def test_the_newest_of_the_strongest_stands(stands, yields):
    result = merged(stands, yields)
    assert (result.results, result.history) == ([stands], [yields])


def test_a_record_that_is_reused_under_other_flags_is_not_its_own_history():
    result = merged(record(rerun="gpumatrix run"), record(rerun="gpumatrix run --engine local"))
    assert (len(result.results), result.history) == (1, [])


def test_a_result_for_earlier_locks_is_outdated_until_the_new_ones_are_measured():
    old, newer_plan = record(evidence="gpu"), [plan(day=5, digest="b"), plan()]
    [shown] = merged(old, error(day=5, digest="b"), planned=newer_plan).results
    assert (shown.verdict, shown.outdated) == ("works", True)

    result = merged(old, record(day=5, digest="b"), planned=newer_plan)
    assert [(r.verdict, r.outdated) for r in result.results] == [("unverified", False)]
    assert [(r.verdict, r.outdated) for r in result.history] == [("works", True)]
    assert merge([result, file(planned=[plan(day=6)])]).results == [old]


def test_without_a_plan_the_newest_record_names_the_current_digest():
    result = merged(record(gpu="T4"), record(gpu="A100", day=1, digest="b"))
    assert [(r.gpu, r.outdated) for r in result.results] == [("T4", True), ("A100", False)]


def test_a_planned_cell_with_no_record_is_not_run_until_one_arrives():
    first = merged(record(), planned=[plan(gpus=["T4", "Tesla K40m", "k40"])])
    lost, _ = first.results
    assert (lost.gpu, lost.card, lost.verdict) == ("Tesla K40m", "K40", "error")
    assert [(check.name, check.status) for check in lost.checks] == [(name, "not-run") for name in CHECKS]
    assert merge([file(*first.results)]).results[0].verdict == "error"

    second = merge([first, file(record(gpu="K40"))])
    assert [result.verdict for result in second.results] == ["unverified", "unverified"]
    assert second.history == []


def test_a_card_that_fills_a_capability_target_leaves_nothing_missing():
    ran = record(gpu="sm_86", card="RTX 3090", evidence="gpu")
    assert merged(ran, planned=[plan(gpus=["sm_86"])]).results == [ran]


def test_changes_leave_out_errors_repeats_and_weaker_records():
    on_card, broke = record(evidence="gpu", day=2), record(evidence="gpu", day=5, statuses=FAILS)
    result = merged(record(day=0), record(day=1), on_card, error(day=3), record(day=4, statuses=FAILS), broke)
    last, first = history.changes(result)
    assert (first.before.verdict, first.after, last.before, last.after) == (
        "unverified",
        on_card,
        on_card,
        broke,
    )
    assert [(was.status, now.name, now.status) for was, now in last.checks] == [("pass", "gemm", "fail")]


def test_a_year_of_like_weeks_thins_to_what_changed():
    whole = merged(*(record(day=week * 7, statuses=FAILS if week == 20 else {}) for week in range(52)))
    thin = history.thin_history(whole)
    assert len(thin.history) == 4
    assert history.changes(thin) == history.changes(whole) != []


@pytest.mark.parametrize(
    ("before", "after", "regressions", "fixes"),
    [
        (record(), record(statuses=FAILS), 1, 0),
        (record(), record(statuses={"gemm": "crash", "mrg": "timeout"}, evidence="gpu", digest="b"), 2, 0),
        (record(gpu="K40"), record(gpu="Tesla K40m", statuses=FAILS), 1, 0),
        (record(evidence="gpu"), record(statuses=FAILS), 0, 0),
        (record(), record(statuses={"gemm": "not-run"}), 0, 0),
        (record(statuses={"gemm": "n/a"}), record(statuses=FAILS), 0, 0),
        (record(), record(gpu="A100", statuses=FAILS), 0, 0),
        (record(), error(), 0, 0),
        (record(statuses=FAILS), record(), 0, 1),
        (record(statuses=FAILS, evidence="gpu"), record(), 0, 0),
    ],
)
def test_a_baseline_is_overturned_only_by_evidence_as_strong(before, after, regressions, fixes):
    comparison = compare(merged(before), merged(after))
    assert (len(comparison.regressions), len(comparison.fixes)) == (regressions, fixes)


def theirs(card, day=1, **fields):
    return record(evidence="gpu", contributor=card, day=day, **fields)


@pytest.mark.parametrize(
    ("runs", "verdict", "who", "dispute"),
    [
        ([record(day=5), theirs("a")], "works", "1 contributor's card", ""),
        ([theirs("a"), theirs("a", 2), theirs("b")], "works", "2 contributors' cards", ""),
        ([theirs("a", statuses=FAILS), theirs("a", 2)], "works", "1 contributor's card", ""),
        ([theirs("", 0), theirs("a")], "works", "the table's own runners and 1 contributor's card", ""),
        (
            [theirs("", 0, statuses=FAILS), theirs("a"), theirs("b")],
            "partial",
            "the table's own runners",
            "gemm failed on the table's own runners; no check failed on 2 contributors' cards",
        ),
        (
            [theirs("a", statuses=FAILS), theirs("b", 2)],
            "partial",
            "1 contributor's card",
            "gemm failed on 1 contributor's card; no check failed on 1 contributor's card",
        ),
        (
            [theirs("a", 3, statuses=FAILS), theirs("b"), theirs("c")],
            "works",
            "2 contributors' cards",
            "no check failed on 2 contributors' cards; gemm failed on 1 contributor's card",
        ),
        ([record(day=0), theirs("a", digest="their own")], "unverified", "", ""),
    ],
)
def test_contributors_are_counted_and_never_displace_the_tables_own_run(runs, verdict, who, dispute):
    [result] = merged(*runs).results
    assert (result.verdict, measured_by(result)) == (verdict, who)
    assert disagreement(result) == (dispute and f"The reports disagree: {dispute}.")
