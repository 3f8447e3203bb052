"""Measurements, and which of them stands for a check on one card."""

from smoke.checks import FAILED, NAMES, PROJECT

MYPY = False
if MYPY:
    from typing import Any

    Measurement = dict[str, Any]

_STRENGTH = ("rule", "cpu", "compile", "gpu")


class Failed(Exception):
    """A check found a fault, and can say what it is. A `lasting` one is not worth a second try."""

    def __init__(self, detail, cause=None, lasting=True):
        # type: (str, str | None, bool) -> None
        Exception.__init__(self, detail)
        self.detail, self.cause, self.lasting = detail, cause, lasting


class Skipped(Exception):
    """A check cannot be tried here, through no fault of the stack."""


class NotApplicable(Exception):
    """The stack has no such feature."""


def measurement(name, status, evidence, detail="", **more):
    # type: (str, str, str, str, **Any) -> Measurement
    """`arch` names the one architecture that it speaks of; without it, it holds for every card."""
    entry = {"name": name, "status": status, "evidence": evidence, "detail": detail}  # type: Measurement
    entry.update(arch=None, cause=None, output="", warnings=[], flaky=False)
    entry.update(more)
    return entry


def _rank(entry):
    # type: (Measurement) -> tuple[bool, bool, bool, int]
    return (
        entry["evidence"] == "gpu",
        entry["status"] in FAILED,
        entry["status"] != "not-run",
        _STRENGTH.index(entry["evidence"]),
    )


def standing(measurements, arch, on_card):
    # type: (list[Measurement], str, bool) -> list[Measurement]
    """One measurement per check: the card's, else a failure, else the strongest; the first of equals."""
    relevant = [
        entry
        for entry in measurements
        if entry["arch"] in (None, arch) and (on_card or entry["evidence"] != "gpu")
    ]
    if any(e["name"] == "device" and e["status"] in FAILED for e in relevant):
        # Code that builds is no credit where the backend cannot start.
        relevant = [e for e in relevant if (e["evidence"], e["status"]) != ("compile", "pass")]
    chosen = []
    for name in NAMES + (PROJECT,):
        entries = [entry for entry in relevant if entry["name"] == name]
        if entries:
            warnings = sorted({warning for entry in entries for warning in entry["warnings"]})
            chosen.append(dict(max(entries, key=_rank), warnings=warnings))
    return chosen
