"""Searches a log in one pass. It keeps only the first match of each pattern, so its memory is bounded."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from gpumatrix.diagnosis import listings, mentions, rules, tracebacks
from gpumatrix.diagnosis.decoding import blocks
from gpumatrix.diagnosis.patterns import normalize
from gpumatrix.diagnosis.rules import LogPattern
from gpumatrix.diagnosis.window import Window, printable, windows
from gpumatrix.util.redact import redact

_ERROR = re.compile(
    rf"\n[ \t]{{0,12}}((?:{listings.EXCEPTION}(?::|[ \t]*(?=\n))|ERROR\b|Traceback \(most|FAILED\b|FATAL\b"
    r"|Segmentation fault|Aborted\b|Killed\b|error:|fatal:|nvcc fatal|\S{1,200} ?: (?:fatal )?error[: ]).*)"
)
# Words that may tell of a failure in a line that does not look like an error. "error: 3%" is a model's score.
_TROUBLE = re.compile(
    r"\b(?:can ?not|can't|could ?not|couldn't|unable to|fail(?:s|ed|ure)|fatal|invalid|illegal|denied|refused"
    r"|not (?:found|supported|defined|permitted|recognized)|no such|no space|already exists|unsupported"
    r"|undefined|unknown|unexpected|abort(?:ed|ing)|terminate[ds]?|killed|died|crash(?:ed)?|core dumped"
    r"|timed out|exceeded|cancelled|stopped working|exit(?:ed with)? (?:code|status):? -?[1-9]\d*"
    r"|exception|error(?![a-z\s:=]{0,30}(?:\d+ ?%|\d*\.\d)))\b",
    re.IGNORECASE,
)
_OF_A_BUILD = re.compile(r"ompilation(?: failed|_error)|return status|during compilation|\bmod\.c|\bld:")
# Theano joins a compiler's lines with ". ". The summaries that follow a linker's own words are left out.
_TOOL_ERROR = re.compile(
    r"(?<![^\s\"'])(?:\S{0,200}?\b(?:ld(?:64|\.\w+)?|cc1plus(?:\.exe)?|as):"
    r"(?! ?warning| ld returned| cannot be)"
    r"|\S{1,200}?\.(?:cpp|cu|c|h|hpp|s)(?::\d+){1,2}: (?:fatal )?[Ee]rror: "
    r"|\S{1,200}?\(\d+\) ?: (?:fatal )?error[: ]"
    r"|\S{0,200}?(?:g\+\+|gcc|clang\S{0,4})(?:\.exe)?: (?:fatal |internal compiler )?error: "
    r"(?!linker command)"
    r"|Undefined symbols for architecture)(?:(?!\. |\\n).){1,300}"
)
_WARNING = re.compile(r"\bWARN(?:ING)?\b|\bINFO\b|Warning\b|^\s*warning\b")
_MENTIONS = 40  # the most that are judged for one pattern in a window, since a warning may repeat one forever
_TAIL = 200  # the lines at the end of a log in which such words count
# TensorFlow, which Keras imports, reports on its own CUDA libraries in the same words.
_FOREIGN = re.compile(r"\b[IWE] (?:tensorflow|external/\w+)/\S+:\d+\]")


@dataclass(frozen=True)
class Match:
    """A place in the log where a pattern matched, or where an error was printed."""

    line: str
    number: int
    value: str = ""  # what the pattern captured
    text: str = ""  # the log's own text from there on
    packages: frozenset[str] | None = None  # of an exception: the folders of the file that raised it
    imported: str = ""  # of an exception: the package that the failing statement imports from
    place: tracebacks.Place = field(default_factory=tracebacks.Place)  # of an exception


@dataclass
class Scan:
    """The first match of each pattern by its id, and the log's last error.

    `trouble` is, in a log with no error, a line near its end that sounds like one and that no rule knows.
    """

    matches: dict[str, Match] = field(default_factory=dict)
    last_error: Match | None = None
    trouble: Match | None = None
    tool_error: Match | None = None  # the first complaint of a compiler or a linker


def _is_genuine(pattern: LogPattern, window: Window, hit: re.Match[str]) -> bool:
    """Whether a regex match is a real occurrence: not in source code, and raised by the right package."""
    lines, index = window.lines, window.index(hit.start())
    if "end" in hit.groupdict() and not window.ends_word(hit.start("end")):
        return False
    if pattern.mention and not mentions.is_reported(
        window.text_before(hit.start()), window.text_from(hit.start())
    ):
        return False
    if pattern.anywhere:
        return True
    if listings.is_source_code(lines, index) or _FOREIGN.search(lines[index], 0, 200):
        return False
    packages = listings.raised_in(lines, index) if pattern.within else None
    if packages is None:
        return not pattern.needs_traceback
    return not packages.isdisjoint(pattern.within)


def _to_match(window: Window, hit: re.Match[str]) -> Match:
    line, number = redact(window.quote(*hit.span())), window.line_number(window.index(hit.start()))
    group = "value" if hit.groupdict().get("value") else 0
    return Match(line, number, hit[group], printable(window.text_from(hit.start(group))))


def _last_error(window: Window) -> Match | None:
    """Return the last line of the window's body that looks like an error, or None."""
    errors = list(_ERROR.finditer(f"\n{window.body}"))
    if not errors:
        return None
    index = window.before.count("\n") + window.body.count("\n", 0, errors[-1].start())
    line = redact(printable(errors[-1][1] + window.wrapped_rest(index)))
    return Match(
        line,
        window.line_number(index),
        packages=listings.raised_in(window.lines, index),
        imported=listings.imported_from(window.lines, index),
        place=tracebacks.place_of(window.lines, index),
    )


def _tool_error(window: Window) -> Match | None:
    """Return the window's first line in which a compiler or a linker says what is wrong, or None."""
    first = window.before.count("\n")
    for index in range(first, first + window.body.count("\n")):
        line = window.lines[index]
        is_likely = "rror" in line or "ld:" in line or "ld.exe:" in line or "Undefined sym" in line
        if (
            is_likely
            and (hit := _TOOL_ERROR.search(line))
            and not listings.is_source_code(window.lines, index)
        ):
            return Match(redact(printable(hit[0])), window.line_number(index))
    return None


def _is_known(line: str) -> bool:
    """Whether a pattern that has an interpretation matches within this line."""
    normalized = normalize(line)
    return any(pattern.means for pattern, _ in rules.load().finder.find(normalized, 0, len(normalized)))


def _trouble(window: Window) -> Match | None:
    """Return the last line of the window that sounds like a failure and that no rule knows, or None."""
    lines = window.lines
    for index in range(len(lines) - 1, max(-1, len(lines) - _TAIL), -1):
        line = printable(lines[index])
        if (
            _TROUBLE.search(line)
            and not (_WARNING.search(line) or _FOREIGN.search(line) or _is_known(line))
            and not listings.is_source_code(lines, index)
        ):
            return Match(redact(line), window.line_number(index))
    return None


def scan(chunks: Iterable[str]) -> Scan:
    """Search a log for every pattern of the catalog."""
    finder, result, dropped = rules.load().finder, Scan(), 0
    window = None
    for window in windows(blocks(chunks)):
        if len(result.matches) > dropped:  # long logs repeat themselves, so stop looking for what has matched
            finder = rules.make_finder(
                pattern for pattern in rules.load().patterns.values() if pattern.id not in result.matches
            )
            dropped = len(result.matches)
        result.last_error = _last_error(window) or result.last_error
        if not result.tool_error and _OF_A_BUILD.search(window.text):
            result.tool_error = _tool_error(window)
        if not finder.might_match(window.text):
            continue
        rejected: Counter[tuple[str, int]] = Counter()
        for pattern, hit in finder.find(window.normalized, *window.span):
            if pattern.id in result.matches:
                continue
            # A mention is judged by the words around it, so its next match in the same line may count.
            place = (pattern.id, -1 if pattern.mention else window.index(hit.start()))
            if rejected[place] < (_MENTIONS if pattern.mention else 1) and _is_genuine(pattern, window, hit):
                result.matches[pattern.id] = _to_match(window, hit)
            else:
                rejected[place] += 1
    if window and not result.last_error:
        result.trouble = _trouble(window)
    return result
