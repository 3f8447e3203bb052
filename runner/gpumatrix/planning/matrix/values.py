"""Validates single values from a file or a flag. A valid value is safe in a Dockerfile and in a command.

Each validator returns the normalized value, or raises InputError.
"""

import re
from collections.abc import Mapping

from gpumatrix.catalog import Catalog
from gpumatrix.catalog.theano import PATCHED
from gpumatrix.planning.matrix import NO_CUDNN
from gpumatrix.sources import DOWNLOADED
from gpumatrix.util.errors import InputError, suggest
from gpumatrix.util.image_names import IMAGE_PATTERN
from gpumatrix.util.text import quoted
from gpumatrix.util.versions import parts
from gpumatrix.util.yaml_tree import plain_typography

_NAMES = {"cuda": "CUDA", "cudnn": "cuDNN", "theano": "Theano"}
_NO_CUDNN_SPELLINGS = {"none", "null", "~", "no", "false", "off", "nocudnn"}
_NUMBER = r"[0-9]{1,4}(\.[0-9]{1,4}){0,2}"
_FORMS = {
    "python": (_NUMBER, "a version such as 3.8"),
    "numpy": (_NUMBER, "a version such as 1.21"),
    "scipy": (_NUMBER, "a version such as 1.5"),
    "pygpu": (_NUMBER, "a version such as 0.7.6"),
    "compiler": (f"{_NUMBER}|system", "a g++ version such as 11, or system"),
    "backend": ("old|gpuarray", "old or gpuarray"),
    "source": ("|".join(DOWNLOADED), f"{' or '.join(DOWNLOADED)} (for an image of your own, set `image`)"),
    "image": (IMAGE_PATTERN, "an image's name such as example/cuda:10.2-devel"),
    "base": (IMAGE_PATTERN, "an image's name such as ubuntu:16.04"),
}


def _unquote(text: str) -> str:
    """Return a version or a GPU's name without curly quotes, which YAML treats as part of the value."""
    word = plain_typography(text).strip()
    return word[1:-1] if text.strip()[:1] in ("“", "‘") and word[0] == word[-1] else word


def _suggest_version(axis: str, typed: str, releases: Mapping[str, object]) -> str:
    """Return a hint that names the catalog's versions closest to `typed`."""
    length = 3 if axis == "theano" else 2
    choices = sorted((name for name in releases if name.count(".") == length - 1), key=parts)
    if not re.fullmatch(_NUMBER, typed):
        return suggest(typed[:60], choices)
    if axis == "cudnn" and typed.isdigit() and len(typed) == 4:  # as Theano prints it
        return f"Did you mean {typed[0]}.{typed[1]}?"
    stock = [name for name in choices if not name.endswith(PATCHED)]
    below = [name for name in stock if parts(name) <= parts(typed)][-1:]
    above = [name for name in stock if parts(name) > parts(typed)][:1]
    return f"Did you mean {' or '.join(below + above)}?"


def is_address(text: str) -> bool:
    """Whether a value of `theano` names a repository, an archive or a folder, and so no release."""
    return bool(re.search(r"[/:@]|^\.\.?$|\.(zip|whl|tar|tgz|gz|bz2|xz)$", text.strip()))


def version(axis: str, text: str, catalog: Catalog) -> str:
    typed = _unquote(text).lower()
    if axis == "cudnn" and typed in _NO_CUDNN_SPELLINGS:
        return NO_CUDNN
    typed = typed.removeprefix("v")
    releases = {"cuda": catalog.toolkits, "cudnn": catalog.cudnn, "theano": catalog.theano}[axis]
    if typed not in releases:
        hint = "Write a list as [a, b]." if "," in typed else _suggest_version(axis, typed, releases)
        if axis == "theano" and typed[:1].isalpha():
            hint += " For a Theano of your own, give its git address, or a folder as ./NAME."
        raise InputError(f"unknown {_NAMES[axis]} version {quoted(text)}. {hint}")
    return typed


def gpu(text: str, catalog: Catalog) -> str:
    if len(text) > 100 or not catalog.gpus.find(_unquote(text)):
        raise InputError(f"unknown GPU {quoted(text)}. {catalog.gpus.suggest(text[:60])}")
    return _unquote(text)


def override(key: str, text: str) -> str:
    pattern, expected = _FORMS[key]
    value = _unquote(text) if key in ("image", "base") else _unquote(text).lower().removeprefix("v")
    if len(value) > 300 or not re.fullmatch(pattern, value):
        raise InputError(f"`{key}` cannot be {quoted(text)}. Give {expected}.")
    return value
