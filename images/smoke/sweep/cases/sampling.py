"""Random numbers, and choices made from them."""

import importlib

import numpy as np
import theano
import theano.tensor as T

from smoke import comparing, reference
from smoke.checks import GPUARRAY, OLD
from smoke.sweep.cases import case

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

_ODDS = [(1, 1), (3, 31), (33, 5), (5, 257), (4099, 3), (0, 3)]


@case()
def mrg(trial):
    # type: (Trial) -> None
    """Two draws, so that the second shows the state that the first left."""
    module = importlib.import_module("theano.sandbox.rng_mrg")
    op = module.GPU_mrg_uniform if trial.old else module.mrg_uniform

    def graphs(states, count):
        # type: (Any, Any) -> dict[str, Any]
        states = trial.gpu("basic_ops.gpu_from_host")(states) if trial.old else states
        states, first = op.new(states, 1, trial.dtype, T.stack([count]))
        return {"uniforms": [first, op.new(states, 1, trial.dtype, T.stack([count]))[1]]}

    def by_numpy(states, count):
        # type: (Any, Any) -> dict[str, Any]
        states = states.astype("float32").view("int32").reshape(-1, 6) if trial.old else states
        rounds, places = -(-count // len(states)), np.arange(count)
        rows, streams = reference.mrg31k3p(states, 2 * rounds + 1), places % len(states)
        drawn = np.bincount(streams, minlength=len(states))
        draws = rows[places // len(states), streams], rows[drawn[streams] + places // len(states), streams]
        if trial.dtype == "float16":  # which takes the low 15 bits
            return {"uniforms": [(draw * 2**31 % 2**15 + 1) / (2**15 + 33) for draw in draws]}
        return {"uniforms": list(draws)}

    for streams, count in (1, 5), (33, 7), (33, 1031), (300, 4099), (33, 0):
        # The old backend keeps the state's bits as float32. These are the bits of ordinary numbers.
        states = np.random.RandomState(streams).randint(1 << 24, 1 << 30, (streams, 6)).astype("int32")
        given = [states.view("float32").ravel() if trial.old else states, np.int64(count)]
        trial.compare(graphs, [()], ["ties"], lambda *_: given, numpy=by_numpy)  # noqa: B023


def _odds_and_draws(random, odds, draws=1):
    # type: (Any, Any, int) -> list[Any]
    """Sixty-fourths, which add up exactly, so that some draws fall on a boundary. Many odds are 0."""
    counts = [np.bincount(random.randint(odds.shape[1], size=64), minlength=odds.shape[1]) for _ in odds]
    uniforms = random.randint(1, 64, len(odds) * draws)
    return [
        (np.reshape(x, shape) / 64.0).astype(odds.dtype)
        for x, shape in ((counts, odds.shape), (uniforms, -1))
    ]


@case()
def multinomial(trial):
    # type: (Trial) -> None
    op = importlib.import_module("theano.sandbox.multinomial").MultinomialFromUniform("auto")

    def by_numpy(odds, draws):
        # type: (Any, Any) -> dict[str, Any]
        """On a boundary the CPU's C takes the later outcome, and its NumPy form the earlier."""
        return {"draw": np.eye(odds.shape[1])[(odds.cumsum(1) <= draws[:, None]).sum(1)]}

    trial.compare(lambda *given: {"draw": op(*given)}, _ODDS, ["distinct"], _odds_and_draws, numpy=by_numpy)


@case(["float32"], backends=[GPUARRAY])
def choice(trial):
    # type: (Trial) -> None
    """Odds are scaled again after each choice, so these draws avoid the boundaries."""
    op = importlib.import_module("theano.sandbox.multinomial").ChoiceFromUniform

    def given(random, odds):
        # type: (Any, Any) -> list[Any]
        odds, draws = _odds_and_draws(random, odds, 2)
        return [odds, draws - np.float32(0.00371)]

    trial.compare(
        lambda odds, draws: {"replace=%s" % r: op("int64", r)(odds, draws, 2) for r in (False, True)},
        _ODDS[1:],
        ["distinct"],
        given,
    )


@case(backends=[OLD])
def curand(trial):
    # type: (Trial) -> None
    """The CPU has no such op, so the draws are held to their distribution. cuRAND draws normals in pairs."""
    streams = trial.gpu("rng_curand.CURAND_RandomStreams")
    for kind in "uniform", "normal":
        runs = [theano.function([], getattr(streams(1), kind)((14, 2049), dtype="float32")) for _ in range(2)]
        comparing.random_draws(kind + "s", *[np.array(run()) for run in (runs[0], runs[0], runs[1])])
        trial.calls += 3
        trial.ops.add("CURAND_" + kind.title())
