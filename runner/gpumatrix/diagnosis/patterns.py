"""The language of the catalog's `match` lists.

A pattern is matched against text that has lost its case, white space, quotes and most punctuation, so a
message reads the same however it was wrapped or quoted. It is a regular expression, except that:

- it starts with literal text, or with alternative literal texts, so that one pass finds every pattern;
- "." and "++" are literal, and "..." is a gap of up to 100 characters;
- <name> is the rest of an identifier, and <version>, <number> and <text> capture a value;
- <end> stands where a word of the original text must end;
- "~" is whatever stood between two digits.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

KEPT = "abcdefghijklmnopqrstuvwxyz0123456789._/+=-"
_KEPT = f"{KEPT}\n".encode()
_FOLD = bytes(range(256)).lower().replace(b"\\", b"/")
_DROPPED = bytes(code for code in range(256) if _FOLD[code] not in _KEPT)
_SPACED = bytes(_FOLD[code] if _FOLD[code] in _KEPT else 32 for code in range(256))
_BETWEEN_DIGITS = re.compile(rb" (?<=\d ) *(?=\d)")
_LITERAL = re.compile(r"(?:(?:[a-z0-9_/=-]|\+\+|\.(?!\.\.))(?![?*{]))*")
_ALTERNATION = re.compile(r"\(([^()?]+)\)(?![?*{])")
_TOKENS = {
    "...": ".{0,100}?",
    ".": r"\.",
    "++": r"\+\+",
    "<name>": "[a-z0-9_]{0,70}?",
    "<version>": r"(?P<value>\d{1,4}(?:\.\d{1,4}){1,3})",
    "<number>": r"(?P<value>\d{1,6})(?!\d)",
    "<end>": "(?P<end>)",
    "<text>": "(?P<value>.{2,60})",
}
_TOKEN = re.compile("|".join(map(re.escape, _TOKENS)))
_SHORTEST, _LONGEST = 4, 14  # of the literal prefix that is searched for


def normalize(text: str) -> str:
    """Return the text in the form that patterns are matched against. Line breaks are kept."""
    spaced = text.encode("ascii", "replace").translate(_SPACED)
    return _BETWEEN_DIGITS.sub(b"~", spaced).translate(None, b" ").decode()


def _expand_prefixes(pattern: str) -> Iterator[tuple[str, str]]:
    """Expand the pattern's leading alternatives. Yield each form's literal prefix, and the form."""
    literal = _LITERAL.match(pattern)
    prefix = literal.group() if literal else ""
    if len(prefix) < _LONGEST and (alternation := _ALTERNATION.match(pattern, len(prefix))):
        for option in alternation[1].split("|"):
            yield from _expand_prefixes(prefix + option + pattern[alternation.end() :])
    elif len(prefix) < _SHORTEST:
        raise ValueError(f"The pattern {pattern!r} must start with {_SHORTEST} literal characters.")
    else:
        yield prefix[:_LONGEST], pattern


def to_regexes(pattern: str) -> Iterator[tuple[str, str]]:
    """Yield each regular expression that a pattern stands for, as a pair of literal prefix and regex."""
    for prefix, expanded in _expand_prefixes(pattern.lower().replace(" ", "")):
        yield prefix, _TOKEN.sub(lambda token: _TOKENS[token.group()], expanded)


def _trie_regex(words: list[str]) -> str:
    """Return a regex that matches the shortest of `words`. It is a trie, so it tries each character once."""
    if "" in words:
        return ""
    branches: dict[str, list[str]] = {}
    for word in words:
        branches.setdefault(word[0], []).append(word[1:])
    options = [re.escape(first) + _trie_regex(rests) for first, rests in branches.items()]
    return options[0] if len(options) == 1 else f"(?:{'|'.join(options)})"


class Finder(Generic[T]):
    """Finds many patterns in one pass, in a time that hardly depends on how many there are.

    Each pattern is given with a value, which `find` yields with its matches.
    """

    def __init__(self, patterns: Iterable[tuple[str, T]]) -> None:
        self._by_prefix: dict[str, list[tuple[str, str, T]]] = {}
        prefixes = []
        for pattern, value in patterns:
            for prefix, expression in to_regexes(pattern):
                self._by_prefix.setdefault(prefix[:_SHORTEST], []).append((prefix, expression, value))
                prefixes.append(prefix)
        self._any_prefix = re.compile(_trie_regex(prefixes) if prefixes else "(?!)")
        self._compiled: dict[str, re.Pattern[str]] = {}  # compiled on first use, since most are never used

    def might_match(self, text: str) -> bool:
        """Whether any pattern's prefix occurs in the text. A quick test that needs no `normalize`."""
        normalized = text.encode("ascii", "ignore").translate(_FOLD, _DROPPED + b"\n")
        return self._any_prefix.search(normalized.decode()) is not None

    def find(self, normalized: str, first: int, last: int) -> Iterator[tuple[T, re.Match[str]]]:
        """Yield every match that starts at or after `first` and before `last`, with its pattern's value."""
        while (candidate := self._any_prefix.search(normalized, first)) and candidate.start() < last:
            at = candidate.start()
            for prefix, expression, value in self._by_prefix[normalized[at : at + _SHORTEST]]:
                if normalized.startswith(prefix, at):
                    if expression not in self._compiled:
                        self._compiled[expression] = re.compile(expression)
                    if match := self._compiled[expression].match(normalized, at):
                        yield value, match
            first = at + 1
