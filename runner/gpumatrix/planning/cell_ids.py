"""Writes and parses cell ids, such as cuda11.8-cudnn8.9-theano1.0.5-patched-py3.6."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gpumatrix import sources
from gpumatrix.catalog.theano import PATCHED
from gpumatrix.planning.matrix import NO_CUDNN

_NUMBER = r"[\d.]+"
# How an `include` entry's override shows in the id: a prefix, and then its value, which matches the pattern.
_SUFFIXES = {
    "python": ("py", _NUMBER),
    "numpy": ("np", _NUMBER),
    "scipy": ("sp", _NUMBER),
    "pygpu": ("pygpu", _NUMBER),
    "compiler": ("gcc", f"{_NUMBER}|system"),
    "backend": ("", "old|gpuarray"),
    "source": ("", "|".join(sources.DOWNLOADED)),
}
_THEANO = rf"{_NUMBER}(?:{PATCHED})?|-[a-z0-9.]+"  # a release, or the label of a user's own
_VERSIONS = rf"cuda({_NUMBER})-(?:nocudnn|cudnn({_NUMBER}))-theano({_THEANO})"
_OVERRIDES = "".join(f"(?:-{prefix}(?P<{key}>{pattern}))?" for key, (prefix, pattern) in _SUFFIXES.items())


class CellId(NamedTuple):
    """A parsed cell id: the versions as typed, with NO_CUDNN for no cuDNN."""

    cuda: str
    cudnn: str
    theano: str
    overrides: Mapping[str, str]


def format_id(cuda: str, cudnn: str, theano: str, overrides: Mapping[str, str]) -> str:
    """Return the id for these typed versions and overrides."""
    name = f"cuda{cuda}-{'nocudnn' if cudnn == NO_CUDNN else 'cudnn' + cudnn}-theano{theano}"
    if overrides:
        name += "".join(
            f"-{prefix}{overrides[key]}" for key, (prefix, _) in _SUFFIXES.items() if key in overrides
        )
        for key in ("image", "base"):
            if key in overrides:
                import hashlib  # loading OpenSSL would slow every `plan`

                name += f"-{key}{hashlib.sha256(overrides[key].encode()).hexdigest()[:6]}"
    return name


def parse_id(name: str) -> CellId | None:
    """Invert `format_id`. Return None for a malformed id, and for one with a hash of `image` or `base`."""
    if not (match := re.fullmatch(_VERSIONS + _OVERRIDES, name)):
        return None
    overrides = {key: text for key, text in match.groupdict().items() if text}
    return CellId(match[1], match[2] or NO_CUDNN, match[3], overrides)


def theano_and_overrides(name: str) -> str:
    """Return the end of any id, as in 1.0.5-patched-py3.6."""
    return name.partition("-theano")[2].lstrip("-")
