"""The language of the catalog's `match` lists.

A pattern is matched against text that has lost its case, white space, quotes and most punctuation, so a
message reads the same however it was wrapped or quoted. It is a regular expression, except that:

- it starts with literal text, or with a choice of literal texts, so that one pass finds every pattern;
- "." and "++" are literal, and "..." is a gap of up to 100 characters;
- <name> is the rest of an identifier, and <version>, <number> and <text> capture a value;
- <end> stands where a word of the original text must end;
- "~" is whatever stood between two digits.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

_KEPT = b"abcdefghijklmnopqrstuvwxyz0123456789._/+=-\n"
_FOLD = bytes(range(256)).lower().replace(b"\\", b"/")
_DROPPED = bytes(code for code in range(256) if _FOLD[code] not in _KEPT)
_SPACED = bytes(_FOLD[code] if _FOLD[code] in _KEPT else 32 for code in range(256))
_BETWEEN_DIGITS = re.compile(rb" (?<=\d ) *(?=\d)")
_LITERAL = re.compile(r"(?:(?:[a-z0-9_/=-]|\+\+|\.(?!\.\.))(?![?*{]))*")
_CHOICE = re.compile(r"\(([^()?]+)\)(?![?*{])")
_WORDS = {
    "...": ".{0,100}?",
    ".": r"\.",
    "++": r"\+\+",
    "<name>": "[a-z0-9_]{0,70}?",
    "<version>": r"(?P<value>\d{1,4}(?:\.\d{1,4}){1,3})",
    "<number>": r"(?P<value>\d{1,6})(?!\d)",
    "<end>": "(?P<end>)",
    "<text>": "(?P<value>.{2,60})",
}
_WORD = re.compile("|".join(map(re.escape, _WORDS)))
_SHORTEST, _LONGEST = 4, 14  # of the literal start that is searched for


def squeeze(text: str) -> str:
    """What patterns are matched against. Line ends stay."""
    spaced = text.encode("ascii", "replace").translate(_SPACED)
    return _BETWEEN_DIGITS.sub(b"~", spaced).translate(None, b" ").decode()


def _starts(pattern: str) -> Iterator[tuple[str, str]]:
    """The pattern with its leading choices spelled out, each with its literal start."""
    literal = _LITERAL.match(pattern)
    start = literal.group() if literal else ""
    if len(start) < _LONGEST and (choice := _CHOICE.match(pattern, len(start))):
        for option in choice[1].split("|"):
            yield from _starts(start + option + pattern[choice.end() :])
    elif len(start) < _SHORTEST:
        raise ValueError(f"The pattern {pattern!r} must start with {_SHORTEST} literal characters.")
    else:
        yield start[:_LONGEST], pattern


def spell_out(pattern: str) -> Iterator[tuple[str, str]]:
    """The regular expressions that a pattern stands for, each with the literal text that it starts with."""
    for start, spelled in _starts(pattern.lower().replace(" ", "")):
        yield start, _WORD.sub(lambda word: _WORDS[word.group()], spelled)


def _tree(words: list[str]) -> str:
    """An expression for the shortest of `words`, which tries each character once."""
    if "" in words:
        return ""
    branches: dict[str, list[str]] = {}
    for word in words:
        branches.setdefault(word[0], []).append(word[1:])
    options = [re.escape(first) + _tree(rests) for first, rests in branches.items()]
    return options[0] if len(options) == 1 else f"(?:{'|'.join(options)})"


class Finder(Generic[T]):
    """Finds many patterns in one pass, in a time that hardly depends on how many there are."""

    def __init__(self, patterns: Iterable[tuple[str, T]]) -> None:
        self._by_start: dict[str, list[tuple[str, str, T]]] = {}
        starts = []
        for pattern, owner in patterns:
            for start, expression in spell_out(pattern):
                self._by_start.setdefault(start[:_SHORTEST], []).append((start, expression, owner))
                starts.append(start)
        self._any = re.compile(_tree(starts) if starts else "(?!)")
        self._compiled: dict[str, re.Pattern[str]] = {}  # on first use: most never are

    def might_match(self, text: str) -> bool:
        """A quick test of text that has not been squeezed."""
        squeezed = text.encode("ascii", "ignore").translate(_FOLD, _DROPPED + b"\n")
        return self._any.search(squeezed.decode()) is not None

    def find(self, squeezed: str, first: int, last: int) -> Iterator[tuple[T, re.Match[str]]]:
        """Every match that starts from `first` and before `last`."""
        while (place := self._any.search(squeezed, first)) and place.start() < last:
            at = place.start()
            for start, expression, owner in self._by_start[squeezed[at : at + _SHORTEST]]:
                if squeezed.startswith(start, at):
                    if expression not in self._compiled:
                        self._compiled[expression] = re.compile(expression)
                    if found := self._compiled[expression].match(squeezed, at):
                        yield owner, found
            first = at + 1
