"""Decodes text, and makes text from logs and other people's files safe to show."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

_AFTER_ESCAPE = r"(?:\[[0-9;?]{0,40}[A-Za-z]|\(B|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\))"
# The escape character as itself, or as JSON, Python, a pager, syslog or a paste has spelled it.
_ANY_ESCAPE = r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|\^\[|\u2190|#033|\u241b|\ufffd)"
# Terminals obey these, XML forbids them, or they reverse the text that follows.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def encoding_of(head: bytes) -> str:
    """Return the encoding of a file from its first bytes: UTF-8, UTF-16 or UTF-32, with or without a BOM."""
    return json.detect_encoding(head)


def without_colour(text: str, escape: str = _ANY_ESCAPE) -> str:
    return re.sub(escape + _AFTER_ESCAPE, "", text)


def strip_control(text: str) -> str:
    """Return the text without colour codes, and with no control characters but newline and tab."""
    if text.isprintable():
        return text
    # Only the character itself, so that a second pass, as when results are merged again, changes nothing.
    text = without_colour(text, "\x1b").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(_CONTROL, "\ufffd", text)


@lru_cache(maxsize=65536)
def one_line(text: str, limit: int = 500) -> str:
    """Return the text as one line of at most `limit` characters, without control characters."""
    line = " ".join(strip_control(text).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def pluralize(number: int, noun: str) -> str:
    """Return the number and the noun, as in "1 stack" or "1,200 stacks"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(text: str) -> str:
    """Return the text in quotes for an error message, shortened if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], most: int = 5) -> str:
    """Return the first few names, and how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
