"""The one rule for a verdict. The host side applies it to every record, and so does the portable archive."""

from .checks import BY_NAME, CHECKS, FAILED

MYPY = False
if MYPY:
    from typing import Iterable, Literal, Sequence  # noqa: F401

    Verdict = Literal["error", "broken", "partial", "works", "unverified"]
    Outcome = tuple[str, str, str, str | None]  # a check's name, status, evidence and cause


def killed_for_memory(outcomes):
    # type: (Sequence[Outcome]) -> str | None
    """Return the first check that was killed because the host's memory ran out."""
    for name, status, _, cause in outcomes:
        if (status, cause) == ("crash", "out-of-memory"):
            return name
    return None


def suite_version(names):
    # type: (Iterable[str]) -> int
    """Return the earliest version of the suite that has all of these checks."""
    return max([1] + [BY_NAME[name].since for name in names if name in BY_NAME])


def verdict(outcomes, host_failed):
    # type: (Sequence[Outcome], bool) -> Verdict
    """Return the first verdict that fits."""
    if host_failed or killed_for_memory(outcomes):
        return "error"
    failed = [name for name, status, _, _ in outcomes if status in FAILED]
    if failed:
        return "broken" if "device" in failed else "partial"
    names = {outcome[0] for outcome in outcomes}
    newest = suite_version(names)
    required = names | {check.name for check in CHECKS if check.since <= newest}
    passed = {name for name, status, evidence, _ in outcomes if (status, evidence) == ("pass", "gpu")}
    absent = {name for name, status, _, _ in outcomes if status == "n/a"}
    return "works" if "device" in passed and required <= passed | absent else "unverified"
