"""A cell's log: bounded in memory however much is written, keeping its head and its tail."""

import re
import threading
from collections.abc import Callable

from gpumatrix.util.redact import redact
from gpumatrix.util.text import without_colour

HEAD = TAIL = 256 * 1024
LINE_START = 200
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def clip(text: str, head: int, tail: int) -> str:
    """Return the first `head` and last `tail` characters of `text`, with a note of how many were left out."""
    if len(text) <= head + tail:
        return text
    return f"{text[:head]}\n[... {len(text) - head - tail:,} characters left out ...]\n{text[-tail:]}"


class Log:
    """A thread-safe buffer for output, which keeps only the first HEAD and the last TAIL bytes."""

    def __init__(
        self, on_step: Callable[[str], None] = lambda step: None, on_line: Callable[[str], None] | None = None
    ) -> None:
        """`on_step` is called with each step's text, and `on_line` with the start of each complete line."""
        self._on_step, self._on_line, self._line = on_step, on_line, b""
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        self._mutex = threading.Lock()

    def write(self, chunk: bytes) -> None:
        with self._mutex:
            room = HEAD - len(self._head)
            self._head += chunk[:room]
            self._tail += chunk[room:]
            if (excess := len(self._tail) - TAIL) > 0:
                del self._tail[:excess]
                self._dropped += excess
            if self._on_line:
                *complete, self._line = (line[:LINE_START] for line in (self._line + chunk).split(b"\n"))
                for line in complete:
                    self._on_line(line.decode(errors="replace"))

    def step(self, text: str) -> None:
        """Start a step: write a line to the log, and set the cell's state in the progress display."""
        self.write(f"== {text}\n".encode())
        self._on_step(text)

    def text(self) -> str:
        """Return the log as text, without control characters or credentials."""
        with self._mutex:
            head, tail = bytes(self._head), bytes(self._tail)
            if self._dropped:  # whole lines only: half an address could slip past `redact`
                head, tail = head.rpartition(b"\n")[0] or head, tail.partition(b"\n")[2] or tail
                head += f"\n[... {self._dropped:,} bytes left out ...]\n".encode()
        return redact(_CONTROL.sub("", without_colour((head + tail).decode(errors="replace"))))

    def last_line(self) -> str:
        return self.text().rstrip().rpartition("\n")[2][:500]
