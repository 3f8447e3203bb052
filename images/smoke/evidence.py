"""Measurements, and which of them stands for a check on one card."""

from smoke.checks import FAILED, NAMES, PROJECT

MYPY = False
if MYPY:
    from typing import Sequence, TypedDict  # noqa: F401

    Measurement = TypedDict(
        "Measurement",
        {
            "name": str,
            "status": str,
            "evidence": str,
            "detail": str,
            "arch": str | None,  # the one architecture that it speaks of; None if it holds for every card
            "cause": str | None,
            "output": str,
            "warnings": list[str],
            "flaky": bool,
            "through_cudnn": bool,
        },
    )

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


def measurement(name, status, evidence, detail="", arch=None, cause=None, output="", warnings=()):
    # type: (str, str, str, str, str | None, str | None, str, Sequence[str]) -> Measurement
    return {
        "name": name,
        "status": status,
        "evidence": evidence,
        "detail": detail,
        "arch": arch,
        "cause": cause,
        "output": output,
        "warnings": list(warnings),
        "flaky": False,
        "through_cudnn": False,
    }


def renamed(entry, name):
    # type: (Measurement, str) -> Measurement
    """Return the same finding as another check's."""
    entry = entry.copy()
    entry["name"] = name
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
            chosen.append(max(entries, key=_rank).copy())
            chosen[-1]["warnings"] = warnings
    return chosen
