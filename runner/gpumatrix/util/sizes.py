"""Parses and formats sizes in bytes."""

import re

from gpumatrix.util.errors import InputError

SIZE_PATTERN = r"(?i)([0-9]+(?:\.[0-9]+)?) ?([kmgt]?)i?b?"


def parse_size(text: str) -> int:
    """Return the bytes in a size such as "20G". Units are powers of 1000."""
    if not (match := re.fullmatch(SIZE_PATTERN, text.strip())):
        raise InputError(f"{text!r} is not a size. Write one such as 20G or 500M.")
    return int(float(match[1]) * 1000 ** " kmgt".index(match[2].lower() or " "))


def format_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
