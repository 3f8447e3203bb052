"""An id holds all that was typed for its cell."""

from random import Random

import pytest

from gpumatrix.planning.cell_ids import CellId, format_id, parse_id


def random_cell(random):
    def version():
        return ".".join(str(random.randint(0, 13)) for _ in range(random.randint(1, 3)))

    overrides = {key: version() for key in ("python", "numpy", "scipy", "pygpu")}
    overrides |= {"compiler": random.choice([version(), "system"]), "source": "runfile"}
    overrides["backend"] = random.choice(["old", "gpuarray"])
    chosen = dict(random.sample(sorted(overrides.items()), random.randint(0, len(overrides))))
    theano = version() + random.choice(["", "-patched"])
    return CellId(version(), random.choice([version(), "none"]), theano, chosen)


@pytest.mark.parametrize("seed", range(5))
def test_parsing_inverts_formatting(seed):
    random = Random(seed)
    for cell in (random_cell(random) for _ in range(200)):
        assert parse_id(format_id(*cell)) == cell


@pytest.mark.parametrize("seed", range(5))
def test_a_damaged_id_is_refused_or_is_the_id_of_what_it_parses_to(seed):
    random, refused = Random(seed), 0
    for name in (format_id(*random_cell(random)) for _ in range(200)):
        at = random.randrange(len(name))
        damaged = name[:at] + random.choice(["", "-", "x", "9", " ", "\n", "/"]) + name[at + 1 :]
        parsed = parse_id(damaged)
        assert parsed is None or format_id(*parsed) == damaged
        refused += parsed is None
    assert refused > 100
