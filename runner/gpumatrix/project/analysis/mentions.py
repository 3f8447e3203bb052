"""Finds the versions that a project gives only in its Dockerfile or its README."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gpumatrix.project.analysis.sources import Source
from gpumatrix.project.packages import name_of, normalize
from gpumatrix.util.errors import InputError

_PIN = re.compile(r"(?<![\w.$-])([A-Za-z](?:[\w.-]*[A-Za-z0-9])?)==(\d+(?:\.\d+)*)(?![\w.*])", re.ASCII)
# As in "Keras version: '1.0.7'", but not "Keras >= 1.0.7" or "Keras 1.0.7 or later".
_IN_WORDS = re.compile(
    r"(?ai)\b(Theano|Keras|PyMC3)[ :(*`'\"-]*(?:v|version)?[ :*`'\"]*(\d\.\d+\.\d+)"
    r"(?!\.?\w|\W*(?:\+|(?:or|and) (?:higher|later|newer|above|greater|up)))"
)
_THEANO_AT = re.compile(
    r"(?ai)\bpip3? +install\b.*?((?:git\+\w+|https?)://[^\s/@]+/[\w.-]+/Theano\b[\w./@-]*\w)"
)


def find(sources: Mapping[str, Source]) -> dict[str, str]:
    """Return the first pin of each package that a top-level Dockerfile or README has, with its place."""
    found: dict[str, tuple[str, str]] = {}
    for name in sorted(name for name in sources if re.fullmatch(r"(?i)dockerfile|readme[.\w]*", name)):
        for number, line in enumerate(sources[name].text.splitlines(), 1):
            for address in _THEANO_AT.findall(line):
                with suppress(InputError):
                    found.setdefault("theano", (normalize(f"Theano @ {address}", Path()), f"{name}:{number}"))
            for package, version in [*_PIN.findall(line), *_IN_WORDS.findall(line)]:
                found.setdefault(name_of(package), (f"{package}=={version}", f"{name}:{number}"))
    return dict(found.values())
