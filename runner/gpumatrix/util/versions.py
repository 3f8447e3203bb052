"""Dotted version numbers, kept as text."""

import re
from functools import lru_cache

PATCHED = "-patched"


@lru_cache(maxsize=65536)
def parts(version: str) -> tuple[int, ...]:
    """The numbers of a version, for ordering: "7.10" sorts after "7.9"."""
    return tuple(int(number) for number in re.findall(r"\d+", version))


def matches(typed: str, release: str) -> bool:
    """Whether `typed` gives whole leading parts of `release`. `-patched` is never implied."""
    if typed.endswith(PATCHED) != release.endswith(PATCHED):
        return False
    return f"{release.removesuffix(PATCHED)}.".startswith(f"{typed.removesuffix(PATCHED)}.")


def series(version: str) -> str:
    """Major and minor: "10.2.89" is in the series "10.2"."""
    return ".".join(version.split(".")[:2])


def is_older(version: str, least: str) -> bool:
    """Whether `version` is surely before `least`: driver "535" may well be 535.54.03 or later."""
    return parts(version) < parts(least)[: len(parts(version))]
