"""The catalog's causes, and the patterns in a log that point at them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from gpumatrix import catalog
from gpumatrix.diagnosis.patterns import Finder

PATTERN_FILES = (
    "patterns-driver",
    "patterns-startup",
    "patterns-build",
    "patterns-runtime",
    "patterns-python",
    "patterns-context",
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
class Interpretation:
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
class LogPattern:
    """A message that can appear in a log."""

    id: str
    match: Sequence[str]
    source: str = ""
    means: Sequence[Interpretation] = ()
    within: Sequence[str] = ()
    needs_traceback: bool = False
    anywhere: bool = False
    reveals: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RuleSet:
    causes: Mapping[str, Cause]
    patterns: Mapping[str, LogPattern]
    sources: Mapping[str, str]
    finder: Finder[LogPattern]


def _sign(entry: dict[str, Any]) -> LogPattern:
    return LogPattern(**{**entry, "means": [Interpretation(**reading) for reading in entry.get("means", [])]})


def finder(patterns: Iterable[LogPattern]) -> Finder[LogPattern]:
    return Finder((pattern, sign) for sign in patterns for pattern in sign.match)


@cache
def load() -> RuleSet:
    causes = catalog.read("causes")
    patterns = [_sign(entry) for name in PATTERN_FILES for entry in catalog.read(name)["entries"]]
    return RuleSet(
        {entry["id"]: Cause(**entry) for entry in causes["entries"]},
        {sign.id: sign for sign in patterns},
        causes["sources"],
        finder(patterns),
    )
