"""Cuts a log into overlapping windows for matching, and maps a match back to its line."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

from gpumatrix.diagnosis.decoding import SOFT_BREAK, SOFT_MARK
from gpumatrix.diagnosis.patterns import normalize

OVERLAP = 3000  # characters on either side of the body, so that nothing depends on where the log was cut
_MAX_QUOTE = 400


@dataclass
class Window:
    """A block of the log with the text around it.

    Matches must start in `body`. All three texts end with a line break.
    """

    before: str
    body: str
    after: str
    number: int  # of the body's first line in the file

    @cached_property
    def text(self) -> str:
        return self.before + self.body + self.after

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace(SOFT_MARK, "").split("\n")

    @cached_property
    def _width(self) -> int:
        """Return the column at which a terminal wrapped the text, or -1 if it is not wrapped."""
        lengths = list(map(len, self.lines))
        return max(lengths) if max(lengths) <= 250 and lengths.count(max(lengths)) > 1 else -1

    @cached_property
    def _normalized_lines(self) -> list[str]:
        normalized = normalize(self.text).split("\n")
        for index in range(len(normalized) - 1):
            digits = normalized[index][-1:].isdigit() and not normalized[index + 1][:1].isalpha()
            if digits and len(self.lines[index]) != self._width:
                normalized[index] += "~"
        return normalized

    @cached_property
    def normalized(self) -> str:
        return "".join(self._normalized_lines)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._normalized_lines))]

    @property
    def span(self) -> tuple[int, int]:
        """Return the start and end of the body in `normalized`."""
        first = self.before.count("\n")
        return self._starts[first], self._starts[first + self.body.count("\n")]

    def index(self, position: int) -> int:
        """Return the index in `lines` of the line that holds a position of `normalized`."""
        return bisect_right(self._starts, position) - 1

    def line_number(self, index: int) -> int:
        """Return the line number in the file for an index in `lines`."""
        ends = [not line.endswith(SOFT_MARK) for line in self.text.split("\n")]
        return self.number + sum(ends[:index]) - sum(ends[: self.before.count("\n")])

    def _column(self, position: int) -> int:
        """Return the column in the original line for a position of `normalized`."""
        index = self.index(position)
        line, offset = self.lines[index], position - self._starts[index]
        return bisect_left(range(len(line)), offset + 1, key=lambda end: len(normalize(line[: end + 1])))

    def ends_word(self, position: int) -> bool:
        """Whether a word of the original text ends just before a position of `normalized`."""
        return not re.match(r".\w", self.text_from(position - 1))

    def _unwrap(self, first: int, last: int, gap: str = " ") -> str:
        return "".join(
            line if len(line) == self._width else line + gap for line in self.lines[first : last + 1]
        )

    def wrapped_rest(self, index: int) -> str:
        """Return what a terminal wrapped from this line onto the next ones."""
        last = index
        while len(self.lines[last]) == self._width and last < min(index + 10, len(self.lines) - 1):
            last += 1
        return "".join(self.lines[index + 1 : last + 1])

    def text_from(self, position: int) -> str:
        """Return the original text from a position to the end of the next line, with a tab between lines."""
        index = self.index(position)
        return self._unwrap(index, index + 1, "\t")[self._column(position) :][:_MAX_QUOTE]

    def text_before(self, position: int) -> str:
        """Return the original text from the start of the line above up to a position."""
        index = self.index(position)
        above = self._unwrap(max(0, index - 1), index - 1, "\t") if index else ""
        return (above + self.lines[index][: self._column(position)])[-_MAX_QUOTE:]

    def quote(self, start: int, end: int) -> str:
        """Return the line of a match, or only the part around the match if the line is long."""
        text = self._unwrap(self.index(start), self.index(end - 1))
        if len(text) > _MAX_QUOTE:
            text = text[max(0, self._column(start) - _MAX_QUOTE // 4) :][:_MAX_QUOTE]
        return printable(text)


def printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\t" else " " for char in text[:_MAX_QUOTE]).strip()


def windows(blocks: Iterable[str]) -> Iterator[Window]:
    """Yield a window for each block."""
    before, body, number = "", "", 1
    for block in chain(blocks, [""]):
        if body:
            yield Window(before, body, f"{block[:OVERLAP]}\n", number)
            number += body.count("\n") - body.count(SOFT_BREAK)
        before, body = (before + body)[-OVERLAP:], block
