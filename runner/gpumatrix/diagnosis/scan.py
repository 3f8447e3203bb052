"""One pass over a log, which keeps the first match of each sign and so needs bounded memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from gpumatrix.diagnosis import listings, rules
from gpumatrix.diagnosis.decoding import pieces
from gpumatrix.diagnosis.rules import LogPattern
from gpumatrix.diagnosis.window import Window, printable, windows
from gpumatrix.util.redact import redact

_ERROR = re.compile(
    rf"\n[ \t]{{0,12}}((?:{listings.EXCEPTION}(?::|[ \t]*(?=\n))|ERROR\b|Traceback \(most|FAILED\b|FATAL\b"
    r"|Segmentation fault|Aborted\b|Killed\b|error:|fatal:|nvcc fatal|\S{1,200} ?: (?:fatal )?error[: ]).*)"
)
# TensorFlow, which Keras imports, reports on its own CUDA libraries in the same words.
_FOREIGN = re.compile(r"\b[IWE] (?:tensorflow|external/\w+)/\S+:\d+\]")


@dataclass(frozen=True)
class Match:
    line: str
    number: int
    value: str = ""  # what the pattern captured
    text: str = ""  # the log's own text from there on
    packages: frozenset[str] | None = None  # of an exception: the folders of the file that raised it


@dataclass
class Scan:
    matches: dict[str, Match] = field(default_factory=dict)
    last_error: Match | None = None


def _counts(sign: LogPattern, window: Window, found: re.Match[str]) -> bool:
    lines, index = window.lines, window.index(found.start())
    if "end" in found.groupdict() and not window.ends_word(found.start("end")):
        return False
    if sign.anywhere:
        return True
    if listings.is_source(lines, index) or _FOREIGN.search(lines[index], 0, 200):
        return False
    packages = listings.raised_in(lines, index) if sign.within else None
    return not (sign.needs_traceback if packages is None else packages.isdisjoint(sign.within))


def _sighting(window: Window, found: re.Match[str]) -> Match:
    line, number = redact(window.quote(*found.span())), window.line_number(window.index(found.start()))
    group = "value" if found.groupdict().get("value") else 0
    return Match(line, number, found[group], printable(window.text_from(found.start(group))))


def _last_error(window: Window) -> Match | None:
    errors = list(_ERROR.finditer(f"\n{window.body}"))
    if not errors:
        return None
    index = window.before.count("\n") + window.body.count("\n", 0, errors[-1].start())
    line = redact(printable(errors[-1][1]))
    return Match(line, window.line_number(index), packages=listings.raised_in(window.lines, index))


def scan(chunks: Iterable[str]) -> Scan:
    finder, seen, retired = rules.load().finder, Scan(), 0
    for window in windows(pieces(chunks)):
        if len(seen.matches) > retired:  # long logs repeat themselves, so stop looking for what was seen
            finder = rules.finder(
                sign for sign in rules.load().patterns.values() if sign.id not in seen.matches
            )
            retired = len(seen.matches)
        seen.last_error = _last_error(window) or seen.last_error
        if not finder.might_match(window.text):
            continue
        refused: set[tuple[str, int]] = set()
        for sign, found in finder.find(window.squeezed, *window.span):
            if sign.id in seen.matches:
                continue
            index = window.index(found.start())
            if (sign.id, index) not in refused and _counts(sign, window, found):
                seen.matches[sign.id] = _sighting(window, found)
            else:
                refused.add((sign.id, index))
    return seen
