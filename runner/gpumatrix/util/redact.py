"""Removes credentials from text on its way to a log, a record or a Dockerfile."""

import re
from collections.abc import Iterable

_IN_QUERY = (
    r"[\w-]{0,40}(?:token|key|passw(?:or)?d|secret|signature|sig|auth|authorization|jwt|credentials?)="
)
_RULES = [
    (r"(?<=://)[^/\s]{1,2000}@", "***@"),
    (r"(?i)(_proxy[\"']?\s?[=:]\s?[\"']?)(?![a-z0-9]{1,12}://)[^/\s]{1,2000}@", r"\1***@"),
    (r"(://[^/\s]{1,300}/t/)[^/\s]+", r"\1***"),  # conda's tokens sit in the path
    (rf"(?i)([?&]{_IN_QUERY})[^&\s\"']+", r"\1***"),
]
_TOO_COMMON = re.compile(r"(?s).{0,5}|[a-z]{6,9}|[\d.]{6,15}")  # hiding these would garble other text
_hidden: list[str] = []  # longest first, since one may hold another


def is_distinctive(value: str) -> bool:
    """Whether a text is unlikely to turn up by chance."""
    return not _TOO_COMMON.fullmatch(value)


def hide(values: Iterable[str]) -> None:
    """Have `redact` remove these texts too, for as long as this process runs."""
    _hidden[:] = sorted({*filter(is_distinctive, values), *_hidden}, key=len, reverse=True)


def hidden() -> list[str]:
    return list(_hidden)


def has_hidden(text: str) -> bool:
    return any(value in text for value in _hidden)


def redact(text: str) -> str:
    """Return `text` with logins, tokens and keys replaced by "***"."""
    for value in _hidden:
        text = text.replace(value, "***")
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return text


def without_credentials(address: str) -> str:
    """Return an address, or a package with one, less its login and its tokens. An ssh user is no secret."""
    address = re.sub(r"(?<=://)(?<!ssh://)[^/\s]+@", "", address)
    address = re.sub(r"(://[^/]+)/t/[^/]+", r"\1", address)
    address, tokens = re.subn(rf"(?i)(?<=[?&]){_IN_QUERY}[^&\s#]*&?", "", address)
    return re.sub(r"[?&](?=[#\s]|$)", "", address) if tokens else address
