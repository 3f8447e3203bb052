"""Messages for the terminal."""

import shutil
import textwrap

import click

from gpumatrix.util.redact import redact


def say(message: str) -> None:
    """Print a message to standard error, with credentials removed."""
    click.echo(redact(message), err=True)


def paragraph(text: str, prefix: str = "") -> str:
    """Return `text` wrapped to the terminal, after `prefix` and with a hanging indent.

    Control characters, which a log or a record may hold, become spaces.
    """
    width = max(60, min(100, shutil.get_terminal_size((100, 24)).columns))
    printable = "".join(char if char.isprintable() else " " for char in text)
    indent = " " * len(prefix)
    return textwrap.fill(
        printable,
        width,
        initial_indent=prefix,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
