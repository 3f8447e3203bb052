"""One pass over a log, which keeps the first sighting of each sign and so needs bounded memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from gpumatrix.diagnose import book, source
from gpumatrix.diagnose.book import Sign
from gpumatrix.diagnose.reading import pieces
from gpumatrix.diagnose.window import Window, printable, windows
from gpumatrix.redact import redact

_ERROR = re.compile(
    rf"\n[ \t]{{0,12}}((?:{source.EXCEPTION}(?::|[ \t]*(?=\n))|ERROR\b|Traceback \(most|FAILED\b|FATAL\b"
    r"|Segmentation fault|Aborted\b|Killed\b|error:|fatal:|nvcc fatal|\S{1,200} ?: (?:fatal )?error[: ]).*)"
)
# TensorFlow, which Keras imports, reports on its own CUDA libraries in the same words.
_FOREIGN = re.compile(r"\b[IWE] (?:tensorflow|external/\w+)/\S+:\d+\]")


@dataclass(frozen=True)
class Sighting:
    line: str
    number: int
    value: str = ""  # what the pattern captured
    text: str = ""  # the log's own text from there on
    packages: frozenset[str] | None = None  # of an exception: the folders of the file that raised it


@dataclass
class Scan:
    sightings: dict[str, Sighting] = field(default_factory=dict)
    last_error: Sighting | None = None


def _counts(sign: Sign, window: Window, found: re.Match[str]) -> bool:
    lines, index = window.lines, window.index(found.start())
    if "end" in found.groupdict() and not window.ends_word(found.start("end")):
        return False
    if sign.anywhere:
        return True
    if source.is_source(lines, index) or _FOREIGN.search(lines[index], 0, 200):
        return False
    packages = source.raised_in(lines, index) if sign.within else None
    return not (sign.needs_traceback if packages is None else packages.isdisjoint(sign.within))


def _sighting(window: Window, found: re.Match[str]) -> Sighting:
    line, number = redact(window.quote(*found.span())), window.line_number(window.index(found.start()))
    group = "value" if found.groupdict().get("value") else 0
    return Sighting(line, number, found[group], printable(window.text_from(found.start(group))))


def _last_error(window: Window) -> Sighting | None:
    errors = list(_ERROR.finditer(f"\n{window.body}"))
    if not errors:
        return None
    index = window.before.count("\n") + window.body.count("\n", 0, errors[-1].start())
    line = redact(printable(errors[-1][1]))
    return Sighting(line, window.line_number(index), packages=source.raised_in(window.lines, index))


def scan(chunks: Iterable[str]) -> Scan:
    finder, seen, retired = book.load().finder, Scan(), 0
    for window in windows(pieces(chunks)):
        if len(seen.sightings) > retired:  # long logs repeat themselves, so stop looking for what was seen
            finder = book.finder(sign for sign in book.load().signs.values() if sign.id not in seen.sightings)
            retired = len(seen.sightings)
        seen.last_error = _last_error(window) or seen.last_error
        if not finder.might_match(window.text):
            continue
        refused: set[tuple[str, int]] = set()
        for sign, found in finder.find(window.squeezed, *window.span):
            if sign.id in seen.sightings:
                continue
            index = window.index(found.start())
            if (sign.id, index) not in refused and _counts(sign, window, found):
                seen.sightings[sign.id] = _sighting(window, found)
            else:
                refused.add((sign.id, index))
    return seen
