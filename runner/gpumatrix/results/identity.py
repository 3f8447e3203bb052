"""What makes two records comparable: their card, their strength and their place in time."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.results.records import STRENGTH, Result

UNDATED = datetime.min.replace(tzinfo=UTC)

Slot = tuple[str, str]  # a cell and a catalog card


@lru_cache(maxsize=4096)
def find_card(name: str) -> Gpu:
    """The catalog's card for any spelling. A card that it lacks keeps its name."""
    return catalog.load().gpus.find(name) or Gpu(name, capability="")


def slot_of(result: Result) -> Slot:
    return result.cell, find_card(result.card or result.gpu).name


def strength_of(result: Result) -> int:
    """That of its strongest check; a check that was not run shows nothing."""
    if result.verdict == "error":
        return -1
    return max((STRENGTH[check.evidence] for check in result.checks if check.status != "not-run"), default=0)


@lru_cache(maxsize=65536)
def natural(name: str) -> tuple[str, str]:
    """A sort key that puts cuda9.2 before cuda10.2, and no cuDNN before any."""
    padded = re.sub(r"\d+", lambda number: number[0].zfill(9), name.replace("-nocudnn", "-cudnn0"))
    return padded, name


@lru_cache(maxsize=4096)
def card_order(name: str) -> tuple[bool, tuple[str, str], tuple[str, str]]:
    """Oldest architecture first; cards that the catalog lacks come last."""
    capability = find_card(name).capability
    return not capability, natural(capability), natural(name)
