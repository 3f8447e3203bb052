"""Keys for matching, ranking and sorting records: by cell, by GPU and by strength of evidence."""

import re
from datetime import datetime, timezone
from functools import lru_cache

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.results.records import STRENGTH, Result

UNDATED = datetime.min.replace(tzinfo=timezone.utc)

ResultKey = tuple[str, str]  # a cell's id, and a GPU's name in the catalog


@lru_cache(maxsize=4096)
def find_gpu(name: str) -> Gpu:
    """Return the catalog's GPU for any spelling of its name. An unknown GPU keeps the name as given."""
    return catalog.load().gpus.find(name) or Gpu(name, capability="")


def key_of(result: Result) -> ResultKey:
    """Return the cell and GPU that a record is about. Merging keeps one result for each such key."""
    return result.cell, find_gpu(result.card or result.gpu).name


def strength_of(result: Result) -> int:
    """Return the strength of the strongest evidence among the checks that ran, or -1 for an `error`."""
    if result.verdict == "error":
        return -1
    return max((STRENGTH[check.evidence] for check in result.checks if check.status != "not-run"), default=0)


@lru_cache(maxsize=65536)
def natural_key(name: str) -> tuple[str, str]:
    """Return a sort key that puts cuda9.2 before cuda10.2, and no cuDNN before any cuDNN."""
    padded = re.sub(r"\d+", lambda number: number[0].zfill(9), name.replace("-nocudnn", "-cudnn0"))
    return padded, name


@lru_cache(maxsize=4096)
def gpu_sort_key(name: str) -> tuple[bool, tuple[str, str], tuple[str, str]]:
    """Return a sort key that puts the oldest architecture first, and unknown GPUs last."""
    capability = find_gpu(name).capability
    return not capability, natural_key(capability), natural_key(name)
