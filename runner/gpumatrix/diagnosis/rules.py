"""Loads the catalog's causes, and the log patterns that point to them."""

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
    "patterns-compiler",
    "patterns-runtime",
    "patterns-libraries",
    "patterns-python",
    "patterns-context",
    "patterns-versions",
    "patterns-installation",
)
NoteKind = Literal["red-herring", "symptom", "own-code", "remark", "catalog"]


@dataclass(frozen=True)
class Cause:
    """Something that the user must change. causes.yaml explains the fields."""

    id: str
    meaning: str
    fix: str
    confirm: str
    stack_helps: bool = True
    by_versions: bool = False
    of_the_gpu: bool = True
    without_card: bool = False
    then: str = ""
    windows: Mapping[str, str] = field(default_factory=dict)
    macos: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Interpretation:
    """One thing that a log pattern may mean: a cause with a weight, or a note."""

    says: str
    cause: str = ""
    weight: int = 0
    note: NoteKind | None = None
    fix: str = ""
    confirm: str = ""
    when: Sequence[str] = ()
    unless: Sequence[str] = ()
    rules_out: Sequence[str] = ()
    stack_helps: bool = True
    windows: Mapping[str, str] = field(default_factory=dict)
    macos: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class LogPattern:
    """A message that can appear in a log. causes.yaml explains the fields."""

    id: str
    match: Sequence[str]
    source: str = ""
    means: Sequence[Interpretation] = ()
    within: Sequence[str] = ()
    needs_traceback: bool = False
    anywhere: bool = False
    mention: bool = False
    reveals: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RuleSet:
    """All causes and log patterns by id, and a Finder for the patterns."""

    causes: Mapping[str, Cause]
    patterns: Mapping[str, LogPattern]
    sources: Mapping[str, str]
    finder: Finder[LogPattern]


def _log_pattern(entry: dict[str, Any]) -> LogPattern:
    return LogPattern(**{**entry, "means": [Interpretation(**fields) for fields in entry.get("means", [])]})


def make_finder(patterns: Iterable[LogPattern]) -> Finder[LogPattern]:
    """Return a Finder for the `match` lists of these patterns."""
    return Finder((text, pattern) for pattern in patterns for text in pattern.match)


@cache
def load() -> RuleSet:
    causes = catalog.read("causes")
    patterns = [_log_pattern(entry) for name in PATTERN_FILES for entry in catalog.read(name)["entries"]]
    return RuleSet(
        {entry["id"]: Cause(**entry) for entry in causes["entries"]},
        {pattern.id: pattern for pattern in patterns},
        causes["sources"],
        make_finder(patterns),
    )
