"""Words a fix and its command for the system that the log came from."""

import re
from dataclasses import replace
from typing import TypeVar

from gpumatrix.diagnosis.rules import Cause, Interpretation

Advice = TypeVar("Advice", Cause, Interpretation)

# What differs only in spelling. Where the advice itself differs, the catalog has it under the system's name.
_SPELLINGS = {
    "windows": [
        (r"~/\.theano\b", r"%LOCALAPPDATA%\\Theano"),
        (r"~/\.keras/", r"%USERPROFILE%\\.keras\\"),
        (r"\bLD_LIBRARY_PATH\b", "PATH"),
        (r"^([A-Z_]+=\S+) python\b", r'set "\1" && python'),
        (r"\| grep -i\b", "| findstr /i"),
    ],
    "macos": [(r"\bLD_LIBRARY_PATH\b", "DYLD_LIBRARY_PATH")],
}


def _respelled(text: str, system: str) -> str:
    for old, new in _SPELLINGS.get(system, []):
        text = re.sub(old, new, text)
    return text


def for_system(advice: Advice, system: str) -> Advice:
    """Return a cause or an interpretation with the `fix` and `confirm` that suit this system."""
    own = {"windows": advice.windows, "macos": advice.macos}.get(system, {})
    confirm = _respelled(own.get("confirm", advice.confirm), system)
    return replace(
        advice,
        fix=_respelled(own.get("fix", advice.fix), system),
        confirm=confirm.replace("; ", " & ") if system == "windows" and '-c "' not in confirm else confirm,
    )
