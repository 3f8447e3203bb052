"""Shows what a run is doing: live on a terminal, as plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from gpumatrix.util.redact import redact

_WAITING = "waiting"


class Progress:
    """Shows the current step of each cell, and counts finished cells, on standard error."""

    def __init__(self, total: int) -> None:
        # A notebook's kernel sets FORCE_COLOR, and its cells cannot redraw a line.
        self._console = Console(
            stderr=True,
            force_terminal=sys.stderr.isatty(),
            highlight=False,
            markup=False,
            emoji=False,
            soft_wrap=True,
        )
        self._total, self._done, self._started = total, 0, time.monotonic()
        self._steps: dict[str, tuple[str, float]] = {}
        self._mutex = threading.Lock()

    def step(self, cell: str, text: str) -> None:
        """Show what a cell is doing now."""
        self._steps[cell] = redact(text), time.monotonic()
        if not self._console.is_terminal and not text.startswith(_WAITING):
            self._console.print(f"{cell}: {redact(text)}")

    def check(self, cell: str, text: str, on_card: bool) -> None:
        """Show a finished check. On a terminal, only the lines of checks that ran on a card are kept."""
        self._steps[cell] = redact(text), time.monotonic()
        if on_card or not self._console.is_terminal:
            self._console.print(f"{cell}: {redact(text)}")

    def finished(self, cell: str, summary: str) -> None:
        with self._mutex:
            self._steps.pop(cell, None)
            self._done += 1
            self._console.print(f"[{self._done}/{self._total}] {cell}: {redact(summary)}")

    def _view(self) -> RenderableType:
        now, steps = time.monotonic(), list(self._steps.items())
        table = Table.grid(padding=(0, 2))
        for cell, (text, since) in steps:
            if not text.startswith(_WAITING):
                table.add_row(Text(cell, "cyan"), Text(text), Text(f"{now - since:.0f} s", "dim"))
        table.add_row(
            Text(f"{self._done} of {self._total} cells done", "bold"), "", f"{now - self._started:.0f} s"
        )
        return table

    @contextmanager
    def live(self) -> Iterator[None]:
        """Keep the live display on while the block runs, if standard error is a terminal."""
        if not self._console.is_terminal:
            yield
            return
        with Live(get_renderable=self._view, console=self._console, transient=True, refresh_per_second=2):
            yield
