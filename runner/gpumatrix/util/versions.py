"""Dotted version numbers, kept as text."""

import re
from functools import lru_cache


@lru_cache(maxsize=65536)
def parts(version: str) -> tuple[int, ...]:
    """Return the numbers of a version, for ordering: "7.10" sorts after "7.9"."""
    return tuple(int(number) for number in re.findall(r"\d+", version))


def matches(typed: str, release: str) -> bool:
    """Whether `typed` is a prefix of `release` in whole numbers."""
    return f"{release}.".startswith(f"{typed}.")


def series(version: str) -> str:
    """Return the major and minor version: "10.2" for "10.2.89"."""
    return ".".join(version.split(".")[:2])


def is_older(version: str, minimum: str) -> bool:
    """Whether `version` is certainly older than `minimum`: driver "535" may be 535.54.03 or later."""
    return parts(version) < parts(minimum)[: len(parts(version))]
