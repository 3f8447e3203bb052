"""Tells source code from messages. A message's text inside a listing or a traceback proves nothing."""

import re
from collections.abc import Sequence

_WRAPS = 4  # lines that one wrapped line of source may run on for

FRAME = re.compile(
    r"(?:b?[\"'])?\s*(?:File \"(?P<python>[^\"]{1,400})(?:\", line|\",?\s*$|\s*$)"
    r"|(?:File )?(?P<ipython>\S[^\"]{0,400}?\.pyx?c?|<ipython-input[^>]{0,40}>)(?::\d+,?)? in \S)"
)
EXCEPTION = r"(?:[A-Za-z_][\w.]{0,100})?(?:Error|Exception|SkipTest|MissingGXX|ContextNotDefined|Interrupt)"
_MESSAGE = re.compile(
    rf"\s*(?:{EXCEPTION}(?::|\s*$)|ERROR\b|WARNING\b|Traceback |Using |Mapped name |Can not use |nvcc |cuDNN "
    r"|\S{1,300}(?::\d+|\(\d+\)) ?: (?:fatal )?(?:error|warning|\w+Warning)|={5})"
)
_NUMBERED = re.compile(r"\s*(?:-*> ?)?(\d{1,6})(?:\s|$)")
_CODE = re.compile(
    r"\s*(?:0\d{4}\s|\d{1,6} \| |-+> ?\d+ |raise\s+[\w.]+\s*(?:\(|$)"
    r"|assert\b|except\b.*:\s*$|#\s*(?:error|if|include)"
    r"|(?:\d{1,6}\s+)?(?:warnings\.warn|_?logg(?:er|ing)\.\w+|f?printf?|PyErr_\w+)\s?\("
    r"|\d{1,6}\s+(?:raise |case |\"|//))"
)
_STATEMENT = re.compile(r"\s|[\"']|(?:from|import|return|if|for|with) |[\w.\[\], ]{1,80}(?:\(| = )")
_CARET = re.compile(r"[\s|]*~*\^[~^]*\s*$")


def _unfinished(code: str) -> bool:
    return code.count("(") > code.count(")") or code.count('"') % 2 == 1 or code.count("'") % 2 == 1


def _number(line: str) -> int | None:
    found = _NUMBERED.match(line)
    return int(found[1]) if found and not _MESSAGE.match(line, found.end()) else None


def _in_listing(lines: Sequence[str], index: int) -> bool:
    """Whether the line is one of consecutively numbered lines, or lies between two of them."""
    before = [_number(line) for line in lines[max(0, index - _WRAPS) : index]]
    after = [_number(line) for line in lines[index + 1 : index + 1 + _WRAPS]]
    own = _number(lines[index])
    if own is not None and (own - 1 in before or own + 1 in after):
        return True
    return not _MESSAGE.match(lines[index]) and any(n is not None and n + 1 in after for n in before)


def _starts_code(lines: Sequence[str], index: int) -> bool:
    line = lines[index]
    if _CODE.match(line):
        return True
    if _MESSAGE.match(line) or FRAME.match(line):
        return False
    if index + 1 < len(lines) and _CARET.match(lines[index + 1]):
        return True
    above = [earlier for earlier in lines[max(0, index - 2) : index] if earlier.strip()]
    return bool(above and FRAME.match(above[-1]) and _STATEMENT.match(line))


def is_source(lines: Sequence[str], index: int) -> bool:
    if _starts_code(lines, index) or _in_listing(lines, index):
        return True
    for first in range(index - 1, max(-1, index - 1 - _WRAPS), -1):  # the rest of a wrapped line of code?
        following = lines[first + 1]
        if not following.strip() or _MESSAGE.match(following) or FRAME.match(following):
            return False
        if _starts_code(lines, first):
            return all(_unfinished("".join(lines[first : last + 1])) for last in range(first, index))
    return False


def _frame_above(lines: Sequence[str], index: int) -> str | None:
    for at in range(index, max(-1, index - 12), -1):
        # A module's __getattr__ only reports what its caller asked for, as NumPy's does for numpy.bool.
        if (found := FRAME.match(lines[at])) and "in __getattr__" not in lines[at]:
            if found["python"] and '",' not in lines[at] and at < index:  # the path was wrapped
                return "".join(line.strip() for line in lines[at:index]).split('"')[1]
            return found["python"] or found["ipython"]
    return None


def raised_in(lines: Sequence[str], index: int) -> frozenset[str] | None:
    """The folders of the file that raised the exception on this line. None if the log does not show it."""
    if (frame := _frame_above(lines, index)) is None:
        return None
    inside = re.split(r"(?:site|dist)-packages", frame.lower())[-1]  # an environment may be "theano" too
    return frozenset(re.split(r"[\\/]+", inside)[:-1])
