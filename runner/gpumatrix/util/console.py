"""Messages for the terminal."""

import shutil
import textwrap

import click

from gpumatrix.util.redact import redact


def say(message: str) -> None:
    click.echo(redact(message), err=True)


def paragraph(text: str, lead: str = "") -> str:
    """Wrapped under `lead`. Control characters, which a log or a record may hold, never reach a terminal."""
    width = max(60, min(100, shutil.get_terminal_size((100, 24)).columns))
    plain = "".join(char if char.isprintable() else " " for char in text)
    indent = " " * len(lead)
    return textwrap.fill(
        plain,
        width,
        initial_indent=lead,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
