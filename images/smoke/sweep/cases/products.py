"""Matrix products."""

import importlib

import numpy as np
import theano.tensor as T

from smoke.sweep.cases import case, gradients

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

_SIZES = [
    (1, 1, 1),
    (3, 31, 5),
    (33, 1, 7),
    (1, 257, 33),
    (65, 33, 1),
    (0, 3, 5),
    (3, 0, 5),
    (3, 5, 0),
    (0, 0, 0),
]
_KINDS = ["distinct", "NaN"]


@case()
def matrices(trial):
    # type: (Trial) -> None
    def graphs(a, b, c):
        # type: (Any, Any, Any) -> dict[str, Any]
        half, two = np.asarray(0.5, a.dtype), np.asarray(2, a.dtype)
        return {"dot": a.dot(b), "scaled": half * a.dot(b), "gemm": two * c - half * a.dot(b)}

    trial.compare(graphs, [((m, k), (k, n), (m, n)) for m, k, n in _SIZES], _KINDS)


@case()
def vectors(trial):
    # type: (Trial) -> None
    def graphs(a, x, y):
        # type: (Any, Any, Any) -> dict[str, Any]
        half = np.asarray(0.5, a.dtype)
        return {
            "gemv": y + half * a.dot(x),
            "from the left": y.dot(a),
            "inner": x.dot(x),
            "outer": T.outer(y, x),
            "ger": a + half * T.outer(y, x),
        }

    trial.compare(graphs, [((m, n), (n,), (m,)) for m, n, _ in _SIZES], _KINDS)


@case()
def batches(trial):
    # type: (Trial) -> None
    """Large matrices take another path than small ones."""
    sizes = [(3,) + size for size in _SIZES] + [(0, 3, 5, 7), (4099, 1, 2, 1), (2, 129, 129, 129)]
    trial.compare(
        lambda a, b: {"batched": T.batched_dot(a, b)},
        [((count, m, k), (count, k, n)) for count, m, k, n in sizes],
        _KINDS,
    )


@case(["float32", "float64"])
def sparse_blocks(trial):
    # type: (Trial) -> None
    blocks = importlib.import_module("theano.tensor.nnet.blocksparse")

    def graphs(weights, x, bias, sources, targets):
        # type: (Any, Any, Any, Any, Any) -> dict[str, Any]
        y = blocks.sparse_block_dot(weights, x, sources, bias, targets)
        return {"product": y, "gradients": gradients(y, weights, x)}

    trial.compare(
        graphs,
        [((4, 5, 7, 33), (3, 2, 7), (5, 33))],
        _KINDS[:1],
        lambda random, *given: list(given) + [random.randint(4, size=(3, 2)), random.randint(5, size=(3, 3))],
    )
