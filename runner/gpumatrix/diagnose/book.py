"""The catalog's causes, and the signs in a log that point at them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from gpumatrix import catalog
from gpumatrix.diagnose.patterns import Finder

SIGN_FILES = (
    "signs-driver",
    "signs-startup",
    "signs-build",
    "signs-runtime",
    "signs-python",
    "signs-context",
)
NoteKind = Literal["red-herring", "symptom", "own-code", "remark", "catalog"]


@dataclass(frozen=True)
class Cause:
    id: str
    meaning: str
    fix: str
    confirm: str
    stack_helps: bool = True


@dataclass(frozen=True)
class Reading:
    """One thing that a sign may mean: a cause with a weight, or a note."""

    says: str
    cause: str = ""
    weight: int = 0
    note: NoteKind | None = None
    fix: str = ""
    confirm: str = ""
    when: Sequence[str] = ()
    unless: Sequence[str] = ()


@dataclass(frozen=True)
class Sign:
    """A message that can appear in a log."""

    id: str
    match: Sequence[str]
    source: str = ""
    means: Sequence[Reading] = ()
    within: Sequence[str] = ()
    needs_traceback: bool = False
    anywhere: bool = False
    reveals: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Book:
    causes: Mapping[str, Cause]
    signs: Mapping[str, Sign]
    sources: Mapping[str, str]
    finder: Finder[Sign]


def _sign(entry: dict[str, Any]) -> Sign:
    return Sign(**{**entry, "means": [Reading(**reading) for reading in entry.get("means", [])]})


def finder(signs: Iterable[Sign]) -> Finder[Sign]:
    return Finder((pattern, sign) for sign in signs for pattern in sign.match)


@cache
def load() -> Book:
    causes = catalog.read("causes")
    signs = [_sign(entry) for name in SIGN_FILES for entry in catalog.read(name)["entries"]]
    return Book(
        {entry["id"]: Cause(**entry) for entry in causes["entries"]},
        {sign.id: sign for sign in signs},
        causes["sources"],
        finder(signs),
    )
