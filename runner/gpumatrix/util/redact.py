"""Removes credentials from text on its way to a log, a record or a Dockerfile."""

import re

_RULES = [
    (r"(?<=://)[^/\s]{1,2000}@", "***@"),
    (r"(?i)(_proxy[\"']?\s?[=:]\s?[\"']?)(?![a-z0-9]{1,12}://)[^/\s]{1,2000}@", r"\1***@"),
    (r"(://[^/\s]{1,300}/t/)[^/\s]+", r"\1***"),  # conda's tokens sit in the path
    (r"(?i)([?&][\w-]{0,40}(?:token|key|password|secret|signature|sig)=)[^&\s\"']+", r"\1***"),
]


def redact(text: str) -> str:
    """Return `text` with logins, tokens and keys replaced by "***"."""
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return text
