"""From a log to its causes.

`reading` decodes and tidies the text, `window` and `source` prepare a stretch of it, `scan` finds the
patterns that `book` loads from the catalog, `facts` reads the versions, and `reason` weighs it all.
"""

from collections.abc import Iterable, Mapping

from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.causes import Diagnosis, Finding, weigh
from gpumatrix.diagnosis.rules import Cause
from gpumatrix.diagnosis.scan import scan

__all__ = ["Cause", "Diagnosis", "Finding", "describe", "diagnose", "explain"]


def diagnose(log: str | Iterable[str], given: Mapping[str, str] | None = None) -> Diagnosis:
    """Diagnose a log, whole or in pieces. `given` adds or overrides versions, as in {"cuda": "11.8"}."""
    return weigh(scan([log] if isinstance(log, str) else log), given or {})


def explain(text: str, given: Mapping[str, str] | None = None) -> Finding | None:
    """The best cause for the output of one failed check."""
    return next(iter(diagnose(text, given).causes), None)


def describe(cause_id: str) -> Cause | None:
    return rules.load().causes.get(cause_id)
