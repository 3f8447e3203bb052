"""The archive's results.json: the suite's raw report, which `gpumatrix report` judges.

Beside it are records in the results format, for scripts that read the file where there is no gpumatrix. Their
verdicts follow the same rule, but only `report` has the catalog's predictions and can find a cause in a log.
"""

import time

from smoke.checks import NAMES
from smoke.verdict import killed_for_memory, verdict

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_CHECK_FIELDS = ("name", "status", "evidence", "cause", "detail", "warnings", "flaky")
_STACK_FIELDS = ("cuda", "cudnn", "theano", "python", "numpy", "pygpu", "compiler")


def _series(version):
    # type: (str) -> str
    return ".".join(version.split(".")[:2])


def _record(report, gpu, capability, entries, fault):
    # type: (dict[str, Any], str, str, list[dict[str, Any]], str | None) -> dict[str, Any]
    seen = report["observed"]
    checks = {name: {"name": name, "status": "not-run", "evidence": "rule"} for name in NAMES}
    for entry in entries:
        checks[entry["name"]] = {field: entry[field] for field in _CHECK_FIELDS}
        if (entry["status"], entry["evidence"]) == ("not-run", "compile"):  # a look at a library, no more
            checks[entry["name"]].update(evidence="rule", detail="")
    outcomes = [(c["name"], c["status"], c["evidence"], c.get("cause")) for c in checks.values()]
    killed = killed_for_memory(outcomes)
    fault = fault or (killed and "`%s`: %s" % (killed, checks[killed]["detail"]))
    cuda = "cuda" + _series(seen["cuda"]) if "cuda" in seen else "nocuda"
    cudnn = "cudnn" + _series(seen["cudnn"]) if "cudnn" in seen else "nocudnn"
    stack = {name: seen[name] for name in _STACK_FIELDS if name in seen}
    return {
        "cell": "%s-%s-theano%s-portable" % (cuda, cudnn, seen.get("theano", "unknown")),
        "gpu": gpu,
        "capability": capability,
        "verdict": verdict(outcomes, bool(fault)),
        "checks": [checks[name] for name in NAMES],
        "stack": dict(stack, backend=report["backend"], source="host"),
        "engine": "host",
        "observed": seen,
        "failure": {"phase": "host", "message": fault} if fault else None,
    }


def _records(report, device):
    # type: (dict[str, Any], str) -> list[dict[str, Any]]
    """One for the card and one for each architecture asked about; with neither, one for `device`."""
    fault = report["fault"] or (
        None if report["complete"] else "The suite was stopped before it had finished."
    )
    found, card = [], report["card"]
    if card:
        name, capability = card.get("name", device), card.get("capability", "")
        found.append(_record(report, name, capability, report["on_card"], fault or report["card_fault"]))
        found[0].update(device=card.get("name"), driver=card.get("driver") or None)
    for arch, entries in sorted(report["targets"].items()):
        if arch:
            found.append(_record(report, "sm_" + arch, arch[:-1] + "." + arch[-1], entries, fault))
    return found or [_record(report, device, "", report["targets"][""], fault)]


def content(report, device, log, notes):
    # type: (dict[str, Any], str, str, list[str]) -> dict[str, Any]
    run = {"date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "log": log, "notes": notes}
    return {
        "format": 1,
        "results": [dict(record, **run) for record in _records(report, device)],
        "suite": dict(run, device=device, report=report),
    }
