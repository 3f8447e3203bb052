"""Finds the versions that a project gives only in its Dockerfile or its README."""

import re
from collections.abc import Iterator, Mapping

from gpumatrix.project.analysis.clues import PREFERRED, Clue
from gpumatrix.project.analysis.sources import Source
from gpumatrix.project.packages import name_of

_PIN = re.compile(r"(?<![\w.$-])([A-Za-z](?:[\w.-]*[A-Za-z0-9])?)==(\d+(?:\.\d+)*)(?![\w.*])", re.ASCII)
_BETWEEN = r"[ :(*`'\"|-]*(?:v|version)?[ :*`'\"]*"
_NOT_A_RANGE = r"(?!\.?\w|\W*(?:\+|(?:or|and) (?:higher|later|newer|above|greater|up)))"
# As in "Keras version: '1.0.7'", but not "Keras >= 1.0.7" or "Keras 1.0.7 or later".
_IN_WORDS = re.compile(rf"(?ai)\b(Theano|Keras|PyMC3){_BETWEEN}(\d\.\d+\.\d+){_NOT_A_RANGE}")
_PYTHON = re.compile(rf"(?ai)\bPython{_BETWEEN}([23](?:\.\d\d?)?)(?:\.\d+)?(?!\.?\w)")
_DENIES = re.compile(r"(?i)\b(no|not|never|unsupported)\b|n't\b")
_LINK = re.compile(r"\[([^][]*)\]\([^()]*\)")
_THEANO_AT = re.compile(
    r"(?ai)\bpip3? +install\b.*?((?:git\+\w+|https?)://[^\s/@]+/[\w.-]+/Theano(?:-PyMC)?(?:\.git)?"
    r"(?:(?:@|/archive/|/zipball/|/tarball/)[\w./-]*\w)?)/?(?![\w/-]|\.\w)"
)


def top_level(sources: Mapping[str, Source]) -> list[str]:
    return sorted(name for name in sources if re.fullmatch(r"(?i)dockerfile|readme[.\w]*", name))


def _lines(sources: Mapping[str, Source]) -> Iterator[tuple[str, str]]:
    """Yield the place and the text of each line of those files. A link is its words alone."""
    for name in top_level(sources):
        for number, line in enumerate(sources[name].text.splitlines(), 1):
            yield f"{name}:{number}", _LINK.sub(r"\1", line)


def theano_address(sources: Mapping[str, Source]) -> str | None:
    """Return the first address from which a top-level Dockerfile or README installs Theano."""
    matches = (_THEANO_AT.search(sources[name].text) for name in top_level(sources))
    return next((match[1] for match in matches if match), None)


def find(sources: Mapping[str, Source]) -> dict[str, str]:
    """Return the first pin of each package that a top-level Dockerfile or README has, with its place."""
    found: dict[str, tuple[str, str]] = {}
    for place, line in _lines(sources):
        for package, version in [*_PIN.findall(line), *_IN_WORDS.findall(line)]:
            found.setdefault(name_of(package), (f"{package}=={version}", place))
    return dict(found.values())


def python_clues(sources: Mapping[str, Source]) -> Iterator[Clue]:
    """Yield a preference for the major version of Python that those files name, if they name only one."""
    lines = [(place, line) for place, line in _lines(sources) if not _DENIES.search(line)]
    named = {version[0]: (version, place) for place, line in lines for version in _PYTHON.findall(line)}
    if len(named) == 1:
        [(major, (version, place))] = named.items()
        yield Clue(f"names Python {version}", place, strength=PREFERRED, python=f"=={major}.*")
