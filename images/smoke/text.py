"""Text that is the same on Python 2 and 3, kept short."""

import os
import re

_COMPILER_ERROR = re.compile(
    r"[\w+.-]+(?::\d+(?::\d+)?|\(\d+\)): (?:fatal |catastrophic )?error\b.*"
    r"|\b(?:nvcc|ptxas) (?:fatal|error) +: .*|\bnvrtc: error: .*|\bld: cannot find .*|undefined symbol: \w+"
)
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception|Exit|Interrupt|SkipTest)\b(?::.*)?$", re.MULTILINE)
_LISTING = re.compile(r"^(?:\d+[ \t].*\n){8,}", re.MULTILINE)
# Theano joins the lines of g++'s output with ". ", and Python may then print them inside a tuple.
_LINE_END = re.compile(r"""\n|\\n|\.(?=  | \S+:| In file| compilation term| ["'], | ?$)""", re.MULTILINE)
_WIDTH = 400


def decode(value):
    # type: (object) -> str
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    return b"".decode() + value if isinstance(value, type(b"".decode())) else decode(str(value).encode())


def native(value):
    # type: (str) -> str
    """The type that the environment and Theano's flags want: bytes on Python 2."""
    return value if isinstance(value, str) else value.encode("utf-8")


def say(line):
    # type: (str) -> None
    data = (decode(line) + "\n").encode("utf-8", "replace")
    while data:
        data = data[os.write(1, data) :]


def without_listings(output):
    # type: (str) -> str
    """Theano prints a module's numbered source when it fails to compile; it is full of error messages."""
    return _LISTING.sub("[source listing left out]\n", output)


def last_exception(output):
    # type: (str) -> str
    lines = _EXCEPTION.findall(output) or output.strip().splitlines() or [""]
    return shorten(lines[-1])


def _place(error):
    # type: (str) -> tuple[str, int]
    found = re.match(r"([^:(]+)[:(](\d+)", error)
    return (found.group(1), int(found.group(2))) if found else (error, 0)


def telling_line(output):
    # type: (str) -> str
    """The compiler's topmost error in the first file that has one, else the last exception."""
    start = max(output.rfind("Compilation failed (return status"), 0)
    matches = (_COMPILER_ERROR.search(line[:2000]) for line in _LINE_END.split(output[start:]))
    errors = [found.group(0).replace("\\'", "'") for found in matches if found]
    if not errors:
        return last_exception(output)
    return shorten(min((error for error in errors if _place(error)[0] == _place(errors[0])[0]), key=_place))


def shorten(line):
    # type: (str) -> str
    line = " ".join(re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f]", "", line).split())
    return line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "..."


class Capped(object):
    """The head and the tail of a stream of any length."""

    def __init__(self, head=8192, tail=24576):
        # type: (int, int) -> None
        self._limits = head, tail
        self._head = self._tail = b""
        self._size = 0

    def add(self, data):
        # type: (bytes) -> None
        self._size += len(data)
        room = self._limits[0] - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-self._limits[1] :]

    def text(self):
        # type: () -> str
        lost = self._size - len(self._head) - len(self._tail)
        gap = ("\n[%d bytes left out]\n" % lost).encode() if lost else b""
        return decode(self._head + gap + self._tail)
