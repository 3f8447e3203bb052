"""The errors that end a command. Each message names the cause and what to do next."""

from collections.abc import Iterable


class GpumatrixError(Exception):
    """The base of every error that is shown as a message, without a traceback."""

    exit_status = 3


class InputError(GpumatrixError):
    """The user gave something that cannot be used."""

    exit_status = 2


class HostError(GpumatrixError):
    """The host, the engine or a download failed. It says nothing about whether a stack works."""


class TransientError(HostError):
    """A host failure that may go away on a retry."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest choice, or lists the choices if none is close."""
    from difflib import get_close_matches

    by_lowercase = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lowercase, n=1, cutoff=0.6):
        return f"Did you mean {by_lowercase[close[0]]}?"
    names = list(by_lowercase.values())
    return f"Choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."
