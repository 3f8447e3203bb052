"""Writes and parses cell ids, such as cuda11.8-cudnn8.9-theano1.0.5-patched-py3.6."""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple

from gpumatrix import sources
from gpumatrix.planning.matrix import NO_CUDNN

_NUMBER = r"[\d.]+"
# How an `include` entry's override shows in the id: a prefix, and then its value, which matches the pattern.
_SUFFIXES = {
    "python": ("py", _NUMBER),
    "numpy": ("np", _NUMBER),
    "pygpu": ("pygpu", _NUMBER),
    "compiler": ("gcc", f"{_NUMBER}|system"),
    "backend": ("", "old|gpuarray"),
    "source": ("", "|".join(sources.DOWNLOADED)),
}
_ID = re.compile(
    rf"cuda({_NUMBER})-(?:nocudnn|cudnn({_NUMBER}))-theano({_NUMBER}(?:-patched)?)"
    + "".join(f"(?:-{prefix}(?P<{key}>{pattern}))?" for key, (prefix, pattern) in _SUFFIXES.items())
)


class CellId(NamedTuple):
    """The versions as typed, with NO_CUDNN for none."""

    cuda: str
    cudnn: str
    theano: str
    overrides: Mapping[str, str]


def format_id(cuda: str, cudnn: str, theano: str, overrides: Mapping[str, str]) -> str:
    name = f"cuda{cuda}-{'nocudnn' if cudnn == NO_CUDNN else 'cudnn' + cudnn}-theano{theano}"
    if overrides:
        name += "".join(
            f"-{prefix}{overrides[key]}" for key, (prefix, _) in _SUFFIXES.items() if key in overrides
        )
        for key in ("image", "base"):
            if key in overrides:
                name += f"-{key}{hashlib.sha256(overrides[key].encode()).hexdigest()[:6]}"
    return name


def parse_id(name: str) -> CellId | None:
    """Invert `format_id`. Returns None for an id with `image` or `base`, which it holds only as a hash."""
    if not (found := _ID.fullmatch(name)):
        return None
    overrides = {key: text for key, text in found.groupdict().items() if text}
    return CellId(found[1], found[2] or NO_CUDNN, found[3], overrides)
