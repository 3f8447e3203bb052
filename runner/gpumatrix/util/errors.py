"""The errors that end a command. Each message names the cause and what to do next."""

from collections.abc import Iterable
from difflib import get_close_matches


class GpumatrixError(Exception):
    exit_status = 3


class InputError(GpumatrixError):
    """The user gave something that cannot be used."""

    exit_status = 2


class HostError(GpumatrixError):
    """The host, the engine or a download failed. Says nothing about a stack."""


class TransientError(HostError):
    """A failure of the host that a second try may get past."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices where none is near."""
    known = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), known, n=1, cutoff=0.6):
        return f"Did you mean {known[close[0]]}?"
    names = list(known.values())
    return f"Choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."
