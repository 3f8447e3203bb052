"""Finds the causes of failure in a log.

`decoding` turns the log into clean text, and `window` cuts that into overlapping parts. `scan` searches them
for the patterns that `rules` loads from the catalog, in the language of `patterns`, and `listings` tells
messages from source code. `facts` extracts the versions, less those that `mentions` takes for advice.
`installation` adds what an interpreter shows. `causes` ranks the causes, with those that `mismatches` finds
among libraries and `places` from where an error arose, and `systems` and `flags`
word each fix for the user's system and Theano.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.causes import Diagnosis, Finding, diagnose_scan
from gpumatrix.diagnosis.flags import spell_flags
from gpumatrix.diagnosis.installation import Installation
from gpumatrix.diagnosis.rules import Cause
from gpumatrix.diagnosis.scan import scan

__all__ = ["Cause", "Diagnosis", "Finding", "describe", "diagnose", "explain"]


def diagnose(
    log: str | Iterable[str],
    overrides: Mapping[str, str] | None = None,
    installation: Installation | None = None,
) -> Diagnosis:
    """Diagnose a log, whole or in chunks. `overrides` sets versions, as in {"cuda": "11.8"}."""
    return diagnose_scan(
        scan([log] if isinstance(log, str) else log), overrides or {}, installation or Installation()
    )


def explain(text: str, overrides: Mapping[str, str] | None = None) -> Finding | None:
    """Return the most likely cause in the output of one failed check, or None."""
    return next(iter(diagnose(text, overrides).causes), None)


def describe(cause_id: str, theano: str = "") -> Cause | None:
    """Return the catalog's cause with this id, or None. Its fix suits that version of Theano."""
    cause = rules.load().causes.get(cause_id)
    return cause and replace(cause, fix=spell_flags(cause.fix, theano))
