"""Which GPU code a binary holds, and whether a card can load it."""

import re

from smoke import elf
from smoke.evidence import measurement
from smoke.libraries import output_of, program

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401

    from smoke.evidence import Measurement  # noqa: F401

    Code = dict[str, Any]

_ENTRY = re.compile(r"^(ELF|PTX) file .*\.(?:sm|compute)_(\d+[af]?)\.(?:cubin|ptx)\s*$", re.MULTILINE)


def by_cuobjdump(path):
    # type: (str) -> set[tuple[str, str]] | None
    tool = program("cuobjdump")
    if not tool:
        return None
    status, listing = output_of([tool, "--list-elf", "--list-ptx", path])
    entries = _ENTRY.findall(listing)
    if status or not entries or len(entries) != len(re.findall(r"(?m)^\w+ file ", listing)):
        return None
    return set(entries)


def inspect(files):
    # type: (Sequence[str]) -> Code
    """`whole` is false where a file could not be read: what it holds is unknown, not absent."""
    listings = [elf.entries(path) for path in files]
    listings = [by_cuobjdump(path) if found is None else found for path, found in zip(files, listings)]
    entries = sorted(
        {entry for listing in listings for entry in listing or ()}, key=lambda e: (_number(e[1]), e[1])
    )
    return {
        "native": [arch for kind, arch in entries if kind == "ELF"],
        "ptx": [arch for kind, arch in entries if kind == "PTX"],
        "whole": None not in listings,
    }


def _number(arch):
    # type: (str) -> int
    return int(arch.rstrip("af"))


def _loads(built, card, is_ptx):
    # type: (str, int, bool) -> bool
    if built.endswith("a"):  # for that very chip
        return _number(built) == card
    same_major = _number(built) // 10 == card // 10
    return _number(built) <= card and (same_major or (is_ptx and not built.endswith("f")))


def fit(code, arch):
    # type: (Code, str) -> str
    """One of native, ptx, nothing and unknown."""
    if any(_loads(built, int(arch), False) for built in code["native"]):
        return "native"
    if not code["whole"] or not (code["native"] or code["ptx"]):
        return "unknown"
    return "ptx" if any(_loads(built, int(arch), True) for built in code["ptx"]) else "nothing"


def measure(check, title, code, arch, credit):
    # type: (str, str, Code, str, bool) -> Measurement
    """What a binary's code means for a check. Without `credit` it can only fail the check, or warn."""
    kind = fit(code, arch)
    if kind == "nothing":
        numbers = sorted(set(map(_number, code["native"] or code["ptx"])))
        held = ", ".join("sm_%d" % number for number in numbers)
        detail = "%s holds no code that sm_%s can load, only %s." % (title, arch, held)
        return measurement(check, "fail", "compile", detail, arch=arch, cause="arch-mismatch")
    detail = {
        "native": "%s holds native code for sm_%s.",
        "ptx": "%s holds only PTX for sm_%s: the first start is slow, and wrong results have been reported.",
        "unknown": "Whether %s holds code for sm_%s is unknown: its files could not be read.",
    }[kind] % (title, arch)
    status = "pass" if credit and kind != "unknown" else "not-run"
    warnings = [] if kind == "native" else [detail]
    return measurement(check, status, "compile", detail, arch=arch, warnings=warnings)
