"""Finds the versions that a project gives only in its Dockerfile or its README."""

import re
from collections.abc import Mapping

from gpumatrix.project.analysis.sources import Source
from gpumatrix.project.packages import name_of

_PIN = re.compile(r"(?<![\w.$-])([A-Za-z](?:[\w.-]*[A-Za-z0-9])?)==(\d+(?:\.\d+)*)(?![\w.*])", re.ASCII)
# As in "Keras version: '1.0.7'", but not "Keras >= 1.0.7" or "Keras 1.0.7 or later".
_IN_WORDS = re.compile(
    r"(?ai)\b(Theano|Keras|PyMC3)[ :(*`'\"-]*(?:v|version)?[ :*`'\"]*(\d\.\d+\.\d+)"
    r"(?!\.?\w|\W*(?:\+|(?:or|and) (?:higher|later|newer|above|greater|up)))"
)
_THEANO_AT = re.compile(
    r"(?ai)\bpip3? +install\b.*?((?:git\+\w+|https?)://[^\s/@]+/[\w.-]+/Theano(?:-PyMC)?(?:\.git)?"
    r"(?:(?:@|/archive/|/zipball/|/tarball/)[\w./-]*\w)?)/?(?![\w/-]|\.\w)"
)


def _top_level(sources: Mapping[str, Source]) -> list[str]:
    return sorted(name for name in sources if re.fullmatch(r"(?i)dockerfile|readme[.\w]*", name))


def theano_address(sources: Mapping[str, Source]) -> str | None:
    """Return the first address from which a top-level Dockerfile or README installs Theano."""
    matches = (_THEANO_AT.search(sources[name].text) for name in _top_level(sources))
    return next((match[1] for match in matches if match), None)


def find(sources: Mapping[str, Source]) -> dict[str, str]:
    """Return the first pin of each package that a top-level Dockerfile or README has, with its place."""
    found: dict[str, tuple[str, str]] = {}
    for name in _top_level(sources):
        for number, line in enumerate(sources[name].text.splitlines(), 1):
            for package, version in [*_PIN.findall(line), *_IN_WORDS.findall(line)]:
                found.setdefault(name_of(package), (f"{package}=={version}", f"{name}:{number}"))
    return dict(found.values())
