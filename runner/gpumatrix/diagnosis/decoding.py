"""Turns the bytes of a log into plain text, in blocks of bounded size."""

import codecs
import html
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

from gpumatrix.util.errors import InputError
from gpumatrix.util.text import encoding_of, without_colour

BLOCK_SIZE = 1 << 16
# Marks a line break that the file does not have, so that line numbers match the file. It is white space.
SOFT_MARK = "\x1e"
SOFT_BREAK = f"{SOFT_MARK}\n"

_FORMATS = {
    b"\x1f\x8b": "a gzip file; pipe it through zcat",
    b"\xfd7zXZ": "an xz file; pipe it through xzcat",
    b"\x28\xb5\x2f\xfd": "a zstd file; pipe it through zstdcat",
    b"BZh91AY": "a bzip2 file; pipe it through bzcat",
    b"PK\x03\x04": "a zip archive or an office document; take the log out of it",
    b"\x89PNG": "a picture; paste the text that it shows",
    b"\xff\xd8\xff": "a picture; paste the text that it shows",
    b"%PDF-": "a PDF; paste the text that it shows",
    b"\x7fELF": "a binary program; give what it printed",
}
_CONTROL = re.compile("[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_BARE_COLOUR = re.compile(r"\[\d{1,2}(?:;\d{1,3}){0,4}m")  # the escape character was lost in the paste
_ESCAPE = re.compile(
    r"\\(?:\\?(?:r\\{1,2})?n|\\?t|\\{0,2}[\"']|\\?xe2\\{1,2}x80\\{1,2}x9[89cd]|\\?u201[89cd])"
)
_DRIVE = re.compile(r"(?:(?<![A-Za-z])[A-Za-z]:|~)\\[^\n\"':]*$")
_REST_OF_PATH = re.compile(r"[a-z_][\w.-]{0,40}(?:\\(?![n\"'])|\\n[a-z]|\.[a-z]{1,3}\b)")
_ENTITY = re.compile(r"&(?:quot|apos|lt|gt|amp|nbsp|#\d{2,5}|#x[0-9a-fA-F]{2,4});")
_JSON_LINE = re.compile(
    r'\{"log": ?"((?:[^"\\\n]|\\.)*?)(?:\\n)?", ?"stream":.{0,100}\}'
)  # Docker's own log files
_FLATTENED = re.compile(r"Compilation failed \(return status=.*")  # Theano joins g++'s lines with ". "
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_STAMP = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{_CLOCK}(?:Z|[+-]\d\d:?\d\d| UTC)?"
_MARGIN = re.compile(
    r"\n(?:(?:"
    rf"[^\t\n]{{1,60}}\t[^\t\n]{{1,60}}\t\ufeff?{_STAMP}"  # gh run view --log
    rf"|\[{_STAMP}\]|{_STAMP}(?: (?:stdout|stderr) [FP]| \d\d[OE])?:?"
    rf"|[A-Z][a-z]{{2}} [ \d]\d {_CLOCK} \S{{1,60}} \S{{1,60}}:"  # syslog
    r"|#\d{1,3} \d{1,5}\.\d{1,3}"  # BuildKit
    r"|[a-z][\w.-]{0,40}[-_]\d{1,2} {1,20}\|"  # Compose
    r"|\[\d+,\d+\]<std(?:err|out)>:"  # mpirun
    r"| {0,3}\d{1,3}:(?= )| {1,5}\d{1,5}\t"  # srun --label; cat -n
    r"|>{1,3}(?!>)|E(?=   )"  # a quotation; pytest
    r") ?){1,3}"
)


def decode(stream: BinaryIO, name: str) -> Iterator[str]:
    """Yield a log's text in chunks. Invalid bytes are replaced; a binary or empty file raises InputError."""
    data = stream.read(BLOCK_SIZE)
    for magic, description in _FORMATS.items():
        if data.startswith(magic):
            raise InputError(f"{name} is not a text log. It is binary: {description}.")
    head = data.lstrip(b"\0") if data.startswith(bytes(4)) else data  # a truncated log starts with NULs
    decoder = codecs.getincrementaldecoder(encoding_of(head))(errors="replace")
    text = decoder.decode(data)
    # A crash or a truncation leaves runs of NULs in a real log, so those alone prove nothing.
    without_nuls = text.replace("\0", "")
    if len(_CONTROL.findall(without_nuls)) > max(2, len(without_nuls) / 25) or (
        len(data) < BLOCK_SIZE and text and not without_nuls
    ):
        raise InputError(f"{name} is not a text log: it holds binary data. Give the text that was printed.")
    blank = not without_nuls.strip()
    yield text
    while data := stream.read(BLOCK_SIZE):
        text = decoder.decode(data)
        blank = blank and not text.replace("\0", "").strip()
        yield text
    if blank:
        raise InputError(f"{name} is empty. Theano writes its errors to standard error: capture with 2>&1.")


def _unescape(match: re.Match[str]) -> str:
    """Return what a backslash escape stands for, unless it is part of a Windows path."""
    escape, text = match.group(), match.string
    if escape[-1] not in "nt":
        return '"' if escape[-1] in '"cd' else "'"
    if _REST_OF_PATH.match(text, match.end()) and _DRIVE.search(
        text, max(0, match.start() - 260), match.end()
    ):
        return escape  # C:\CUDA\bin\nvcc.exe
    return SOFT_BREAK if escape[-1] == "n" else "\t"


def tidy(text: str) -> str:
    """Undo what terminals, CI systems, JSON and web pages do to a log."""
    text = text.replace("\0", "").replace("\xa0", " ").replace("\r\r\n", "\n").replace("\r\n", "\n")
    text = text.replace("\r", SOFT_BREAK)
    text = _BARE_COLOUR.sub("", without_colour(text))
    text = _ENTITY.sub(lambda match: html.unescape(match.group()), text)
    text = _JSON_LINE.sub(r"\1", text)
    text = _ESCAPE.sub(_unescape, text)
    text = _FLATTENED.sub(lambda match: match.group().replace(". ", SOFT_BREAK), text)
    return _MARGIN.sub("\n", f"\n{text}")[1:]


def _with_newlines(chunks: Iterable[str]) -> Iterator[str]:
    """Yield the text with CR as a line end, if its start has no other. Elsewhere a CR redraws a line."""
    rest, head = iter(chunks), ""
    while len(head) < BLOCK_SIZE and (chunk := next(rest, None)) is not None:
        head += chunk
    start = head[:BLOCK_SIZE].rstrip()
    only_cr = "\r" in start and "\n" not in start
    for text in chain([head], rest):
        yield text.replace("\r\n", "\n").replace("\r", "\n") if only_cr else text


def blocks(chunks: Iterable[str]) -> Iterator[str]:
    """Yield tidied text in blocks that end at a line break. A line longer than a block is split."""
    rest = ""
    for chunk in _with_newlines(chunks):
        for start in range(0, len(chunk), BLOCK_SIZE):
            rest += chunk[start : start + BLOCK_SIZE]
            if len(rest) < BLOCK_SIZE:
                continue
            if cut := rest.rfind("\n") + 1:
                yield tidy(rest[:cut])
            else:
                cut = rest.rfind(" ", len(rest) - 1000) + 1 or len(rest) - 1
                yield tidy(rest[:cut]) + SOFT_BREAK
            rest = rest[cut:]
    if rest:
        yield tidy(rest) + "\n"
