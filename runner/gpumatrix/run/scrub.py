"""Removes this host's paths and credentials from a suite's output, before it is saved."""

import json
import re
from typing import Any

from gpumatrix.util.paths import store_dir
from gpumatrix.util.redact import redact


def paths(text: str) -> str:
    """Replace this host's cache paths with the cell's variables, since records are published."""
    for store in {re.escape(str(folder)) for folder in (store_dir(), store_dir().resolve())}:
        text = re.sub(rf"{store}/cells/\w+", "$GPUMATRIX_STACK", text)
        text = re.sub(rf"{store}/components/([a-z]+)-[\w.-]+", r"$GPUMATRIX_STACK/\1", text)
        text = re.sub(rf"{store}/runs/\w+/\w+", "$HOME", text)
    return text


def report(raw: bytes) -> str:
    """Return the suite's raw report without paths or credentials.

    It is redacted string by string, since redacting across JSON's escapes would break them.
    """

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: clean(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(clean, value))
        return redact(value) if isinstance(value, str) else value

    text = paths(raw.decode(errors="replace"))
    try:
        return json.dumps(clean(json.loads(text)))
    except ValueError:
        return redact(text)
