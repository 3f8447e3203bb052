"""Orders the stacks for one GPU."""

from typing import Any

from gpumatrix import catalog, sources
from gpumatrix.results.records import FAILED, STRENGTH, Evidence, Result
from gpumatrix.util.versions import PATCHED, parts

VERDICTS = ("works", "unverified", "partial", "error", "broken")
# No public report shows Theano computing on a card with a later major version of CUDA.
LAST_REPORTED_CUDA = 11
LAST_NATIVE_CUDNN = 7  # the last that Theano was written for


def evidence_of(result: Result) -> Evidence:
    """Return the evidence that the backend starts, which every other check depends on."""
    for check in result.checks:
        if check.name == "device" and check.status == "pass":
            return check.evidence
    return "rule"


def _newest_first(version: str) -> tuple[int, ...]:
    return tuple(-number for number in parts(version))


def rank_key(result: Result) -> tuple[Any, ...]:
    """Return a sort key, best first: measured results decide, and then the more conservative stack wins."""
    stack = result.stack
    return (
        VERDICTS.index(result.verdict),
        sum(check.status in FAILED for check in result.checks),
        -STRENGTH[evidence_of(result)],
        stack.backend == "old",
        any(release.is_fork for release in catalog.load().theano.get(stack.theano, [])),
        stack.cudnn is None,
        bool(sources.caution_for(stack.source)),
        stack.theano.endswith(PATCHED),
        _newest_first(stack.theano),
        max(parts(stack.cuda)[:1], (LAST_REPORTED_CUDA,)),
        _newest_first(stack.cuda),
        max(parts(stack.cudnn or "")[:1], (LAST_NATIVE_CUDNN,)),
        _newest_first(stack.cudnn or ""),
        result.cell,
    )
