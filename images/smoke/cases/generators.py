"""Random numbers, from cuRAND and from Theano's own MRG generator."""

import numpy as np

from smoke import internals, reference
from smoke.comparing import compare, distributed, random_draws

MYPY = False
if MYPY:
    from smoke.backends import Backend  # noqa: F401

_KINDS = ("normals", "uniforms")
_DRAW = 16384  # even: cuRAND refuses an odd count of normals
_GENERATORS = 128
_ROOM_MB = 128  # a generator's state should take about 0.2 MiB


def curand(backend):
    # type: (Backend) -> str
    draw = backend.curand([kind for kind in _KINDS for _ in range(2)], _DRAW)
    first, second = draw(), draw()
    for index, kind in enumerate(_KINDS):
        random_draws(kind, first[2 * index], second[2 * index], first[2 * index + 1])
    return "Normals and uniforms from %s are well distributed and repeat by seed." % backend.generator


def curand_pressure(backend):
    # type: (Backend) -> str
    """cuRAND allocates outside Theano's pool, from what is left. Here the same is left on every card."""
    draw = backend.curand(["normals"] * _GENERATORS, _DRAW)
    # Libraries load their kernels at their first use, and that is no cost of a further generator.
    backend.curand(["normals"], _DRAW)()
    backend.fill_card(_ROOM_MB << 20)
    first, second = draw(), draw()
    for index in range(_GENERATORS):
        random_draws("normals", first[index], second[index], first[0])
    return "%d generators drew normals with only %d MiB of the card free." % (_GENERATORS, _ROOM_MB)


def mrg(backend):
    # type: (Backend) -> str
    streams, rounds = 256, 32
    source = internals.find("MRG")(seed=1234)
    uniforms = source.uniform((streams * rounds,), dtype="float32", nstreams=streams)
    # The old backend keeps the integers of the state in a float32 array.
    states = np.array(source.state_updates[0][0].get_value()).view("int32").reshape(-1, 6)
    run = backend.function([], [uniforms], backend.expected_ops(["GPUA_mrg_uniform"], ["GPU_mrg_uniform"]))
    for expected in reference.mrg31k3p(states, 2 * rounds).reshape(2, -1):
        drawn = np.array(run()[0])
        compare("MRG's uniforms", drawn, expected, 1e-6)
        distributed("uniforms", drawn)
    return "Two draws matched MRG31k3p as NumPy computes it."
