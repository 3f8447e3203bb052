"""A stretch of a log, ready for matching, with the way back from a match to its line."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

from gpumatrix.diagnosis.decoding import BREAK, SOFT
from gpumatrix.diagnosis.patterns import squeeze

CONTEXT = 3000  # characters seen on either side, so that nothing depends on where the log was cut
_QUOTED = 400


@dataclass
class Window:
    """Matches must start in `body`. All three texts end with a line."""

    before: str
    body: str
    after: str
    number: int  # of the body's first line in the file

    @cached_property
    def text(self) -> str:
        return self.before + self.body + self.after

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace(SOFT, "").split("\n")

    @cached_property
    def _width(self) -> int:
        """The column at which a terminal wrapped the text, if one did."""
        lengths = list(map(len, self.lines))
        return max(lengths) if max(lengths) <= 250 and lengths.count(max(lengths)) > 1 else -1

    @cached_property
    def _squeezed_lines(self) -> list[str]:
        squeezed = squeeze(self.text).split("\n")
        for index in range(len(squeezed) - 1):
            digits = squeezed[index][-1:].isdigit() and not squeezed[index + 1][:1].isalpha()
            if digits and len(self.lines[index]) != self._width:
                squeezed[index] += "~"
        return squeezed

    @cached_property
    def squeezed(self) -> str:
        return "".join(self._squeezed_lines)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._squeezed_lines))]

    @property
    def span(self) -> tuple[int, int]:
        """Where the body lies in `squeezed`."""
        first = self.before.count("\n")
        return self._starts[first], self._starts[first + self.body.count("\n")]

    def index(self, position: int) -> int:
        """The line that holds a position of `squeezed`."""
        return bisect_right(self._starts, position) - 1

    def line_number(self, index: int) -> int:
        above = self.body.split("\n")[: index - self.before.count("\n")]
        return self.number + sum(not line.endswith(SOFT) for line in above)

    def _column(self, position: int) -> int:
        index = self.index(position)
        line, offset = self.lines[index], position - self._starts[index]
        return bisect_left(range(len(line)), offset + 1, key=lambda end: len(squeeze(line[: end + 1])))

    def ends_word(self, position: int) -> bool:
        """Whether a word of the original text ends just before a position of `squeezed`."""
        return not re.match(r".\w", self.text_from(position - 1))

    def _unwrap(self, first: int, last: int, gap: str = " ") -> str:
        return "".join(
            line if len(line) == self._width else line + gap for line in self.lines[first : last + 1]
        )

    def text_from(self, position: int) -> str:
        """The original text from a position to the end of the next line, which follows a tab."""
        index = self.index(position)
        return self._unwrap(index, index + 1, "\t")[self._column(position) :][:_QUOTED]

    def quote(self, start: int, end: int) -> str:
        """The line of a match, or the part around the match where the line is long."""
        text = self._unwrap(self.index(start), self.index(end - 1))
        if len(text) > _QUOTED:
            text = text[max(0, self._column(start) - _QUOTED // 4) :][:_QUOTED]
        return printable(text)


def printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\t" else " " for char in text[:_QUOTED]).strip()


def windows(pieces: Iterable[str]) -> Iterator[Window]:
    before, body, number = "", "", 1
    for piece in chain(pieces, [""]):
        if body:
            yield Window(before, body, f"{piece[:CONTEXT]}\n", number)
            number += body.count("\n") - body.count(BREAK)
        before, body = (before + body)[-CONTEXT:], piece
