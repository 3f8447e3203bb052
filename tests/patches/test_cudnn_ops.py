"""Theano 1.0.5's cuDNN ops, built against real cuDNN, and their choice of algorithm on the simulated card."""

import json

import pytest

pytestmark = pytest.mark.stack

CUDNN_9 = "cuda12.4-cudnn9.10-theano1.0.5-patched"
CONVOLUTIONS = ["GpuDnnConv", "GpuDnnConvGradI", "GpuDnnConvGradW"]
LAYERS = ["GpuDnnPool", "GpuDnnSoftmax", "GpuDnnBatchNorm"]
RECURRENT = [
    *["_RNNDescriptor", "_RNNParamSize", "_RNNSplitParams"],
    *["GpuDnnRNNOp", "GpuDnnRNNGradInputs", "GpuDnnRNNGradWeights"],
]
THE_REST = [
    *[f"{layer}Grad" for layer in LAYERS],
    *[f"GpuDnnTransformer{part}" for part in ("Grid", "Sampler", "GradI", "GradT")],
    *[
        "GpuDnnConvDesc",
        "GpuDnnPoolDesc",
        "GpuDnnBatchNormInference",
        "GpuDnnReduction",
        "_DropoutDescriptor",
    ],
]


@pytest.mark.parametrize(
    ("stack", "card", "ops"),
    [
        ("cuda10.2-cudnn7.6", "75", [*CONVOLUTIONS, *LAYERS, "_RNNDescriptor"]),
        ("cuda11.8-cudnn8.9", "80", CONVOLUTIONS + LAYERS + RECURRENT),
    ],
    ids=["7.6", "8.9"],
)
def test_ops_compile_and_link_with_no_warning(ask, stack, card, ops):
    answer, _ = ask(f"{stack}-theano1.0.5-patched", "cudnn_ops.py", *ops, capability=card)
    assert answer["ops"] == dict.fromkeys(ops, "linked")
    assert answer["warnings"] == []


def test_on_cudnn_9_every_op_links_or_is_refused_with_advice(ask):
    answer, _ = ask(CUDNN_9, "cudnn_ops.py")
    assert answer["ops"] == dict.fromkeys(CONVOLUTIONS + LAYERS + THE_REST, "linked")
    assert answer["warnings"] == []
    assert "Use cuDNN 8" in answer["refused"]["recurrent"]
    assert "MRG_RandomStreams" in answer["refused"]["dropout"]


def test_the_stock_convolution_does_not_compile_against_cudnn_8(ask):
    answer, _ = ask("cuda11.8-cudnn8.9-theano1.0.5", "cudnn_ops.py", "GpuDnnConv")
    assert "'cudnnGetConvolutionForwardAlgorithm' was not declared" in answer["ops"]["GpuDnnConv"]
    assert "more recent than Theano" in answer["warnings"][0]


FREE = 64 << 20
LIMIT = FREE // 4  # libgpuarray takes a quarter of the free memory to be one block
FITS, TOO_BIG = LIMIT - (64 << 10), LIMIT + (64 << 10)  # the op's outputs come and go
DEFAULT_MATH, FMA_MATH = 0, 3


def entry(algorithm, needs, listed=None, refused=False):
    return [algorithm, int(refused), needs if listed is None else listed, needs]


# The ranking, best first, and the algorithm and workspace that must be used.
CHOICES = {
    "the best fits": ([entry(1, FITS), entry(0, 0)], (1, FITS)),
    "the best is too big": ([entry(3, TOO_BIG), entry(1, 512), entry(0, 0)], (1, 512)),
    "only the last fits": ([entry(3, TOO_BIG), entry(1, TOO_BIG), entry(0, 0)], (0, 0)),
    "the ranking refuses the best": ([entry(3, 0, refused=True), entry(1, 512)], (1, 512)),
    "the best has no workspace size": ([entry(3, -1, listed=0), entry(1, 512)], (1, 512)),
    "the ranking understates a size": ([entry(3, TOO_BIG, listed=0), entry(1, 512)], (1, 512)),
}
DEAD_ENDS = {
    "none fits": ([entry(1, TOO_BIG), entry(0, TOO_BIG)], "ALLOC"),
    "none is supported": ([entry(1, 0, refused=True)], "NOT_SUPPORTED"),
    "the ranking is empty": ([], "NOT_SUPPORTED"),
}


@pytest.fixture(scope="module")
def chosen(ask):
    cases = {
        name: {"free": FREE, "dtype": "float32", "ranking": ranking}
        for name, (ranking, _) in (CHOICES | DEAD_ENDS).items()
    }
    cases["more is free"] = cases["the best is too big"] | {"free": FREE * 2}
    cases["timed"] = cases["the best fits"] | {"how": "time", "ranking": [entry(1, 512, listed=0)]}
    cases["float16"] = cases["the best fits"] | {"dtype": "float16", "only": ["forward"]}
    cases["named"] = cases["the best fits"] | {"how": "named", "ranking": [entry(0, 256)]}
    return ask(CUDNN_9, "choose_algorithm.py", json.dumps(cases))[0]


def used(case):
    return {direction: (run["algorithm"], run["bytes"]) for direction, run in case.items()}


@pytest.mark.parametrize("name", CHOICES)
def test_the_best_algorithm_that_fits_the_workspace_is_run(chosen, name):
    assert used(chosen[name]) == dict.fromkeys(["forward", "inputs", "weights"], CHOICES[name][1])


def test_the_limit_follows_the_free_memory(chosen):
    assert set(used(chosen["more is free"]).values()) == {(3, TOO_BIG)}


def test_a_timed_choice_gets_the_workspace_that_it_needs_under_its_math_type(chosen):
    assert set(used(chosen["timed"]).values()) == {(1, 512)}


def test_a_named_algorithm_that_cudnn_9_refuses_for_its_shape_gives_way_to_the_plainest(chosen):
    assert set(used(chosen["named"]).values()) == {(0, 256)}


@pytest.mark.parametrize("name", DEAD_ENDS)
def test_no_usable_algorithm_is_an_error(chosen, name):
    for run in chosen[name].values():
        assert run["error"].startswith("error selecting convolution algo")
        assert DEAD_ENDS[name][1] in run["error"]


def test_float32_is_ranked_and_run_without_tf32_and_float16_is_left_alone(chosen):
    for case, math in ("the best fits", FMA_MATH), ("timed", FMA_MATH), ("float16", DEFAULT_MATH):
        assert {(run["math_when_ranked"], run["math"]) for run in chosen[case].values()} == {(math, math)}
