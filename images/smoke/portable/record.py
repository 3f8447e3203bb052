"""The suite's report as a results.json, for a host that has nothing of gpumatrix but the suite."""

import time

from smoke.evidence import CHECKS, FAILED

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_CHECK_FIELDS = ("name", "status", "evidence", "cause", "detail", "warnings", "flaky")
_STACK_FIELDS = ("cuda", "cudnn", "theano", "python", "numpy", "pygpu", "compiler")


def _verdict(checks, fault):
    # type: (list[dict[str, Any]], str | None) -> str
    failed = [check["name"] for check in checks if check["status"] in FAILED]
    if fault:
        return "error"
    if failed:
        return "broken" if "device" in failed else "partial"
    ran = all(c["status"] == "n/a" or (c["status"], c["evidence"]) == ("pass", "gpu") for c in checks)
    return "works" if ran else "unverified"


def _series(version):
    # type: (str) -> str
    return ".".join(version.split(".")[:2])


def _result(report, gpu, capability, entries, fault):
    # type: (dict[str, Any], str, str, list[dict[str, Any]], str | None) -> dict[str, Any]
    seen = report["observed"]
    checks = {name: {"name": name, "status": "not-run", "evidence": "rule"} for name in CHECKS}
    for entry in entries:
        checks[entry["name"]] = {field: entry[field] for field in _CHECK_FIELDS}
        if (entry["status"], entry["evidence"]) == ("not-run", "compile"):  # a look at a library, no more
            checks[entry["name"]].update(evidence="rule", detail="")
    cuda = "cuda" + _series(seen["cuda"]) if "cuda" in seen else "nocuda"
    cudnn = "cudnn" + _series(seen["cudnn"]) if "cudnn" in seen else "nocudnn"
    stack = {name: seen[name] for name in _STACK_FIELDS if name in seen}
    return {
        "cell": "%s-%s-theano%s-portable" % (cuda, cudnn, seen.get("theano", "unknown")),
        "gpu": gpu,
        "capability": capability,
        "verdict": _verdict(list(checks.values()), fault),
        "checks": [checks[name] for name in CHECKS],
        "stack": dict(stack, backend=report["backend"], source="host"),
        "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "engine": "host",
        "observed": seen,
        "failure": {"phase": "host", "message": fault} if fault else None,
    }


def results(report, device, shared):
    # type: (dict[str, Any], str, dict[str, Any]) -> dict[str, Any]
    """One record for the card and one for each architecture asked about; with neither, one for `device`."""
    fault = report["fault"] or (
        None if report["complete"] else "The suite was stopped before it had finished."
    )
    found, card = [], report["card"]
    if card:
        name, capability = card.get("name", device), card.get("capability", "")
        found.append(_result(report, name, capability, report["on_card"], fault or report["card_fault"]))
        found[0].update(device=card.get("name"), driver=card.get("driver") or None)
    for arch, entries in sorted(report["targets"].items()):
        if arch:
            found.append(_result(report, "sm_" + arch, arch[:-1] + "." + arch[-1], entries, fault))
    found = found or [_result(report, device, "", report["targets"][""], fault)]
    return {"format": 1, "results": [dict(result, **shared) for result in found]}
