"""Validates single values from a file or a flag. A valid value is safe in a Dockerfile and in a command.

Each validator returns the normalized value, or raises InputError.
"""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpumatrix.catalog import Catalog
from gpumatrix.planning.matrix import NO_CUDNN
from gpumatrix.planning.matrix.tree import plain_typography, read_text
from gpumatrix.sources import DOWNLOADED
from gpumatrix.util.errors import InputError, suggest
from gpumatrix.util.image_names import IMAGE_PATTERN
from gpumatrix.util.versions import PATCHED, parts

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


def quoted(text: str) -> str:
    """Return the text in quotes for an error message, shortened if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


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


def version(axis: str, text: str, catalog: Catalog) -> str:
    typed = _unquote(text).lower()
    if axis == "cudnn" and typed in _NO_CUDNN_SPELLINGS:
        return NO_CUDNN
    typed = typed.removeprefix("v")
    releases = {"cuda": catalog.toolkits, "cudnn": catalog.cudnn, "theano": catalog.theano}[axis]
    if typed not in releases:
        hint = "Write a list as [a, b]." if "," in typed else _suggest_version(axis, typed, releases)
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


def command(words: str | Sequence[str]) -> tuple[str, ...]:
    """Return a project's command as arguments. It is run directly, never through a shell."""
    try:
        argv = tuple(shlex.split(words) if isinstance(words, str) else words)
    except ValueError as error:
        raise InputError(f"cannot split the command into words: {error}.") from None
    if not argv or not argv[0] or any("\0" in word for word in argv):
        raise InputError("the command is empty. Give one such as: python train.py")
    if isinstance(words, str) and (operators := {"&&", "||", "|", ";", ">", "<"}.intersection(argv)):
        raise InputError(f"the command has {min(operators)}, but no shell runs it. Write: sh -c '...'")
    return argv


def package(text: str) -> str:
    """Return a pip requirement in normalized form. Its URL, if any, must be one that can be locked."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement:
        raise InputError(f"{quoted(text)} is not a package. Write it as pip does: Keras==1.2.2") from None
    if requirement.url and not re.fullmatch(r"https?://[^@\s]+\.(whl|zip|tar\.gz)", requirement.url):
        raise InputError(
            f"{requirement.name}'s address cannot be locked. Give that of a .whl, .zip or .tar.gz, "
            "with no login."
        )
    return str(requirement)


def requirements(path: Path) -> list[str]:
    """Return the packages that a pip requirements file lists."""
    packages, errors = [], []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = re.sub(r"(^|\s)#.*|--hash[= ]\S+|\\\s*$", "", line).strip()
        try:
            if text.startswith("-"):
                raise InputError(
                    f"pip's option {quoted(text)} cannot be locked. List the packages themselves."
                )
            if text:
                packages.append(package(text))
        except InputError as error:
            errors.append(f"{path}:{number}: {error}")
    if errors:
        raise InputError("\n".join(errors))
    return packages


def folder(path: Path) -> Path:
    if "\0" in str(path) or not path.is_dir():
        raise InputError(f"the project's folder {quoted(str(path))} does not exist.")
    return path.resolve()


def seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text.strip()) or not float(text):
        raise InputError(f"the timeout cannot be {quoted(text)}. Give a number of seconds.")
    return float(text)
