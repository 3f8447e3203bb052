"""Which stacks a card is given. The records here are invented, but for the shipped one."""

import json

import pytest

from gpumatrix import catalog
from gpumatrix.advice import candidates
from gpumatrix.advice.fit import Requirements
from gpumatrix.advice.ranking import Ranking
from gpumatrix.advice.recommend import advise
from gpumatrix.planning import plan
from gpumatrix.results import predictions
from gpumatrix.results.cells import stack_of
from gpumatrix.results.merging import merge
from gpumatrix.results.records import FAILED, Check, Failure, Result, Results, verdict_of
from gpumatrix.util.versions import parts
from invented import START

STOCK = "cuda10.2-cudnn7.6-theano1.0.5"
PLAIN = "cuda11.8-nocudnn-theano1.0.5"
NO_CONV = "cuda11.8-cudnn8.9-theano1.0.5"
PATCHED = "cuda11.8-cudnn8.9-theano1.0.5-patched"
NEWER = "cuda12.4-cudnn9.10-theano1.0.5-patched"
OLD = "cuda12.4-nocudnn-theano0.9.0-patched"


def card(name):
    return catalog.load().gpus.find(name)


def measured(cell, gpu, evidence="compile", fails=(), **fields):
    """As if every check that the rules allow had passed, but for `fails`."""
    stack, checks = stack_of(plan.cell_from_id(cell)), []
    for check in predictions.predict(stack, card(gpu)):
        status = "fail" if check.name in fails else check.status.replace("not-run", "pass")
        checks.append(Check(name=check.name, status=status, evidence=evidence, cause=check.cause))
    if evidence == "gpu":
        fields = {"device": gpu, "driver": "535.104.05", "date": START, **fields}
    verdict = verdict_of(checks, fields.get("failure"))
    return Result(cell=cell, gpu=gpu, verdict=verdict, checks=checks, stack=stack, **fields)


RECORD = [
    measured(cell, gpu)
    for cell in (STOCK, PLAIN, NO_CONV, PATCHED, NEWER, OLD)
    for gpu in ("K40", "GTX 980", "T4", "RTX 3090", "H100")
]


def cells(stacks):
    return [stack.result.cell for stack in stacks]


def ask(gpu, record=RECORD, **requirements):
    return advise(record, Requirements(card(gpu), **requirements))


@pytest.mark.parametrize(
    ("gpu", "driver"), [("K40", None), ("GTX 980", None), ("T4", None), ("RTX 3090", "535"), ("H100", None)]
)
def test_the_shipped_record_gives_each_card_a_stack_that_fits(gpumatrix, gpu, driver):
    done = gpumatrix("recommend", "--gpu", gpu, *(["--driver", driver] if driver else []), "--json")
    stacks = json.loads(done.stdout)["stacks"]
    record = {
        r.cell: r for r in candidates.load_results() if card(r.gpu) == card(gpu) and r.verdict != "error"
    }
    assert stacks
    assert stacks[0]["verdict"] in ("works", "unverified")
    for entry in stacks:
        toolkit, result = plan.cell_from_id(entry["cell"]).toolkit, record.get(entry["cell"])
        assert parts(toolkit.capability[0]) <= parts(card(gpu).capability) <= parts(toolkit.capability[1])
        assert parts(toolkit.driver)[0] <= int(driver or card(gpu).last_driver or 999)
        assert result.verdict != "broken" if result else entry["evidence"] == "rule"
        assert entry["evidence"] == "gpu" or "works" not in entry["why"].lower()


def test_patched_with_cudnn_comes_first_and_a_failing_feature_last():
    found = ask("T4")
    assert cells(found.stacks) == [PATCHED, NEWER, STOCK, PLAIN, OLD, NO_CONV]
    assert {stack.evidence for stack in found.stacks} == {"compile"}
    assert "conv-cudnn fails (cudnn-version" in found.stacks[-1].why


@pytest.mark.parametrize("gpu", ["K80", "V100", "T4", "A100"])
def test_the_shipped_record_gives_a_card_a_patched_stack(gpu):
    best = Ranking(candidates.load_results()).card(card(gpu)).best()
    assert best.result.stack.theano == "1.0.5-patched"


@pytest.mark.parametrize("evidence", ["compile", "gpu"])
def test_a_stock_stack_follows_its_twin_if_that_is_sound(evidence):
    """An earlier suite, which lacked the faults' cases, could give a stock stack `works`."""
    twin, stock = f"{STOCK}-patched", measured(STOCK, "T4", evidence)
    found = ask("T4", [stock, measured(twin, "T4")]).stacks
    assert cells(found) == [twin, STOCK]
    assert [one.cautions for one in found] == [
        [],
        ["Some of its GPU ops return wrong values; 1.0.5-patched mends them."],
    ]
    assert cells(ask("T4", [stock, measured(twin, "T4", fails=["pool"])]).stacks) == [STOCK, twin]


def test_what_a_card_ran_outranks_the_rest():
    ran = measured(OLD, "T4", "gpu")
    best = ask("T4", [measured(STOCK, "T4"), ran]).stacks[0]
    assert (best.result.cell, best.evidence, best.why[:5]) == (OLD, "gpu", "Works")


def test_the_driver_limits_the_toolkit():
    assert cells(ask("RTX 3090", driver="535").stacks) == [PATCHED, PLAIN, NO_CONV]
    assert NEWER not in cells(ask("RTX 3090", driver="550.40").stacks)
    [unsure] = [stack for stack in ask("RTX 3090", driver="550").stacks if stack.result.cell == NEWER]
    assert unsure.cautions == ["Within branch 550 it needs 550.54.14 or later."]


def test_a_cards_last_driver_branch_limits_it_too():
    assert cells(ask("K40").stacks) == cells(ask("K40", driver="474.30").stacks) == [STOCK]
    too_new = ask("K40", driver="535")
    assert (too_new.stacks, cells(too_new.closest)) == ([], [STOCK])
    assert "last branch is 470" in too_new.closest[0].obstacles[0].message


def test_needs_and_backend_are_respected():
    assert cells(ask("H100", needs=frozenset(["conv-cudnn"])).stacks) == [PATCHED, NEWER]
    assert cells(ask("H100", backend="old").stacks) == cells(ask("H100", theano="0.9").stacks) == [OLD]


def test_old_code_on_an_old_card_is_pointed_at_a_legacy_stack():
    legacy = "cuda10.2-cudnn7.6-theano0.9.0-patched-runfile"
    assert ask("K40", backend="old").stacks[0].result.stack.source == "debian"
    found = ask("GTX 680", backend="old")
    assert (found.stacks[0].result.cell, found.stacks[0].evidence) == (legacy, "rule")
    assert "not been tried" in found.stacks[0].cautions[0]
    assert "rule evidence" in found.notes[0]
    maxwell = ask("GTX 980", backend="old")
    assert (cells(maxwell.stacks), cells(maxwell.untried)) == (
        [OLD],
        ["cuda12.0-cudnn8.9-theano0.9.0-patched"],
    )


def test_when_nothing_fits_the_closest_stacks_name_what_is_in_the_way():
    found = ask("H100", driver="470")
    assert (found.stacks, cells(found.closest)) == ([], [PATCHED])
    assert "needs driver 520.61.05" in found.closest[0].obstacles[0].message
    found = ask("H100", backend="old", theano="1.0")
    assert (found.stacks, cells(found.closest)) == ([], [PATCHED])
    assert "does not have the old backend" in found.closest[0].obstacles[0].message


@pytest.mark.parametrize("theano", ["0.8", "0.9", "1.1"])
def test_each_theano_that_code_needs_has_a_stack_with_cudnn_for_a_new_card(theano):
    best = ask("RTX 3090", theano=theano, needs=frozenset(["conv-cudnn"])).stacks[0].result.stack
    assert best.theano.startswith(theano) and best.theano.endswith("-patched") and best.cudnn


def test_the_fork_is_not_offered_before_theano_itself():
    record = [measured(cell, "RTX 3090") for cell in (PATCHED.replace("1.0.5", "1.1.2"), NEWER)]
    assert cells(ask("RTX 3090", record).stacks)[0] == NEWER


def test_a_capability_outside_the_record_gets_rule_evidence():
    found = ask("RTX 4090")
    assert (found.in_record, {stack.evidence for stack in found.stacks}) == (False, {"rule"})
    assert "nothing for capability 8.9" in found.notes[0]
    assert found.stacks[0].result.cell == PATCHED


def test_a_broken_stack_does_not_come_back_under_another_id():
    found = ask("T4", [measured("cuda10.2.89-cudnn7-theano1.0", "T4", fails=["device"])])
    assert found.stacks
    assert not any(
        (stack.cuda, stack.cudnn, stack.theano) == ("10.2.89", "7.6.5.32", "1.0.5")
        for stack in (item.result.stack for item in found.stacks)
    )


@pytest.mark.parametrize("fields", [{"outdated": True}, {"failure": Failure(phase="host", message="busy")}])
def test_outdated_and_error_records_are_ignored(fields):
    found = ask("T4", [measured(STOCK, "T4", "gpu", **fields), measured(PLAIN, "T4")])
    assert cells(found.stacks) == [PLAIN]


def test_a_record_that_gives_only_ids_still_respects_the_driver(tmp_path):
    bare = [Result(cell=r.cell, gpu=r.gpu, verdict=r.verdict, checks=r.checks) for r in RECORD]
    (tmp_path / "r.json").write_text(Results(results=bare).model_dump_json())
    found = ask("RTX 3090", candidates.load_results([tmp_path / "r.json"]), driver="535")
    assert cells(found.stacks) == [PATCHED, PLAIN, NO_CONV]


def test_every_generation_gets_a_stack_that_the_planner_builds():
    by_capability = {
        gpu.capability: gpu for gpu in catalog.load().gpus.models if parts(gpu.capability) < (10,)
    }
    for gpu in by_capability.values():
        best = advise([], Requirements(gpu)).stacks[0].result
        assert not any(
            check.status in FAILED
            for check in predictions.predict(stack_of(plan.cell_from_id(best.cell)), gpu)
        )


def ranked(gpu, *runs):
    """The card's ranking from RECORD and these later runs, merged as `report` merges them."""
    return Ranking(candidates.records_of(merge([Results(results=[*RECORD, *runs])]))).card(card(gpu))


def order(ranking):
    return [entry.result.cell for entry in ranking.shortlist if entry.source]


def test_cards_of_one_capability_share_what_was_compiled():
    assert order(ranked("A40")) == order(ranked("sm_86")) == order(ranked("RTX 3090"))
    best = ask("A40").stacks[0]
    assert (best.result.cell, best.result.card, best.evidence) == (PATCHED, "A40", "compile")


def test_a_cards_own_failure_takes_one_stack_from_it_and_warns_its_siblings():
    run = measured(PATCHED, "RTX 3080", "gpu", fails=["gemm", "reduce"])
    own, sibling = ranked("RTX 3080", run), ranked("RTX 3090", run)
    assert own.recorded.keys() == sibling.recorded.keys() == ranked("RTX 3090").recorded.keys()
    assert order(own) == [NEWER, PLAIN, OLD, NO_CONV]
    assert own.recorded[PATCHED].obstacles == ["reduce fails (gpu evidence).", "gemm fails (gpu evidence)."]
    assert order(sibling) == [NEWER, PLAIN, OLD, PATCHED, NO_CONV]
    warned = sibling.recorded[PATCHED]
    assert (warned.result.verdict, warned.risks) == (
        "unverified",
        ["On the RTX 3080, it failed reduce, gemm."],
    )


@pytest.mark.parametrize("ran_on", ["RTX 3080", "RTX 3090"])  # the second displaces the compiled record
def test_a_run_works_only_for_its_own_model(ran_on):
    run = measured(NEWER, ran_on, "gpu")
    assert ranked(ran_on, run).best().result.verdict == "works"
    best = ranked("A40", run).best()
    assert (best.result.cell, best.result.verdict, best.evidence) == (NEWER, "unverified", "compile")
    assert best.result.checks == measured(NEWER, "A40").checks
    assert f"another sm_86 card: {ran_on}. Not run on this card." in best.why


def test_a_run_with_nothing_compiled_beside_it_is_no_gpu_evidence_for_another_model():
    runs = [measured(PATCHED, "L4", "gpu", device="NVIDIA L4"), measured(PLAIN, "L4", "gpu", fails=["gemm"])]
    other = ranked("RTX 4090", *runs)
    best = other.best()
    assert (best.result.cell, best.result.verdict, best.result.device) == (PATCHED, "unverified", None)
    assert not any(c.evidence == "gpu" for entry in other.recorded.values() for c in entry.result.checks)
    assert {c.name for c in best.result.checks if c.status == "not-run"} == {"curand-pressure"}
    assert other.recorded[PLAIN].obstacles == ["gemm failed on the L4."]


def test_one_cards_lack_of_memory_says_nothing_of_another():
    run = measured(PATCHED, "RTX 3050", "gpu")
    checks = [*run.checks[:-1], Check(name="train", status="fail", evidence="gpu", cause="out-of-memory")]
    sibling = ranked("A40", run.model_copy(update={"checks": checks, "verdict": "partial"}))
    assert (order(sibling), sibling.best().risks) == (order(ranked("A40")), [])


def test_what_a_cards_own_run_did_not_reach_keeps_its_compile_evidence():
    run = measured(NO_CONV, "RTX 3080", "gpu")
    checks = [run.checks[0], *(Check(name=c.name, status="not-run", evidence="rule") for c in run.checks[1:])]
    cut_short = run.model_copy(update={"checks": checks, "verdict": "unverified"})
    result = ranked("RTX 3080", cut_short).recorded[NO_CONV].result
    assert result.checks == [run.checks[0], *measured(NO_CONV, "RTX 3090").checks[1:]]
    assert result.verdict == "partial"


@pytest.mark.parametrize(
    "fields", [{"digest": "earlier"}, {"failure": Failure(phase="host", message="busy")}]
)
def test_an_outdated_or_failed_run_leaves_the_shared_evidence(fields):
    current = measured(PATCHED, "RTX 3090", digest="now", date="2026-01-01T00:00:00Z")
    best = ranked("RTX 3080", current, measured(PATCHED, "RTX 3080", "gpu", **fields)).best()
    assert (best.result.cell, best.evidence, best.passed_on) == (PATCHED, "compile", [])


def test_the_capability_that_a_driver_reported_stands_over_the_catalogs():
    run = measured(STOCK, "K40", "gpu").model_copy(update={"gpu": "GT 730", "capability": "3.0"})
    assert ranked("GT 730", run).best().evidence == "compile"
    assert ranked("GTX 680", run).best().passed_on == ["GT 730"]


def test_a_stack_that_compiles_for_a_card_but_has_no_driver_for_it_is_not_offered():
    entry = ranked("K40").recorded[PLAIN]
    assert (entry.result.verdict, entry.drivers.is_empty) == ("unverified", True)
    assert entry.obstacles == ["CUDA 11.8 needs driver 520.61.05 or later, and the K40's last branch is 470."]
    assert order(ranked("K40")) == [STOCK]


def test_a_driver_on_which_the_card_ran_the_stack_will_do():
    ranking = ranked("RTX 3080", measured(NEWER, "RTX 3080", "gpu", driver="535.104.05"))
    assert ranking.best(driver="535.183").result.cell == NEWER
    assert ranking.best(driver="530").result.cell == PATCHED


def test_a_fermi_card_gets_the_gpuarray_backend_only_on_a_driver_before_cuda_9():
    assert {item.result.stack.backend for item in ask("820M", driver="390.59").stacks} == {"old"}
    refused = ask("820M", driver="390.59", backend="gpuarray")
    assert not refused.stacks
    assert "refuses the 820M from driver 384 on" in refused.closest[0].obstacles[0].message
    assert ask("820M").stacks[0].result.stack.backend == "old"
    assert "needs an old driver" in ask("820M", backend="gpuarray").stacks[0].cautions[-1]
    assert ask("820M", driver="375.26", backend="gpuarray").stacks[0].result.stack.cuda == "8.0.61"


def test_cuda_9_1_is_offered_on_the_driver_that_it_is_reported_to_work_on():
    assert "9.1.85" in {item.result.stack.cuda for item in ask("GTX 1080", [], driver="390.25").stacks}
    assert "9.1.85" not in {item.result.stack.cuda for item in ask("GTX 1080", [], driver="384.111").stacks}


def test_the_stock_old_backend_is_a_risk_from_cuda_9_on_any_card():
    stacks = ask("K80", [], backend="old").stacks
    risky = {item.result.stack.cuda for item in stacks if any("wrong sums" in c for c in item.cautions)}
    assert min(risky, key=parts) == "9.0.176"
    assert next(item for item in stacks if item.result.stack.theano == "0.9.0").result.stack.cuda == "8.0.61"


def test_a_warning_of_wrong_results_is_shown_and_ranks_a_stack_lower():
    record = measured(PATCHED, "H100")
    checks = [check.model_copy(update={"warnings": ["It holds only PTX."]}) for check in record.checks]
    found = ask("H200", [record.model_copy(update={"checks": checks}), measured(PLAIN, "H100")])
    assert (cells(found.stacks), found.stacks[1].cautions) == ([PLAIN, PATCHED], ["It holds only PTX."])


def test_past_cuda_11_the_toolkit_that_runs_on_the_most_drivers_comes_first():
    stacks = [f"cuda{cuda}-cudnn9-theano0.9.0-patched" for cuda in ("12.4", "12.8", "13.0")]
    assert cells(ask("A100", [measured(cell, "A100") for cell in stacks], backend="old").stacks) == stacks


def test_an_arm_card_is_told_that_the_stack_is_not_for_its_host(gpumatrix):
    answer = json.loads(gpumatrix("recommend", "--gpu", "NVIDIA GH200 480GB", "--json").stdout)
    assert answer["arm_host"] and "host is Arm" in answer["notes"][0]


@pytest.mark.parametrize(
    "gpu", ["K40", "K80", "GTX 750 Ti", "GTX 980", "P100", "V100", "T4", "A100", "RTX 3090"]
)
def test_driver_470_gets_an_old_backend_that_has_been_built(gpu):
    card = Ranking(candidates.load_results()).card(catalog.load().gpus.find(gpu))
    best = card.best("old", "470")
    assert (best.result.cell, best.evidence) == ("cuda11.2-cudnn8.1-theano0.9.0-patched", "compile")
