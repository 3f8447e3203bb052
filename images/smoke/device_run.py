"""The checks on a device: an NVIDIA card, or OpenCL, which counts as a CPU."""

import re
from functools import partial

from smoke import driver, steps
from smoke.evidence import CHECKS, FAILED, measurement
from smoke.session import measured
from smoke.text import native

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from smoke.evidence import Measurement  # noqa: F401
    from smoke.session import Session  # noqa: F401

CUDA_ONLY = ("conv-cudnn", "curand", "curand-pressure")
_MB = 1 << 20
_OUT_OF_MEMORY = re.compile(
    r"(?i)out.of.memory|ALLOC(ATION)?_FAILED|MemoryError|of free GPU memory|preallocate"
)


def find_card(session, ordinal):
    # type: (Session, int) -> None
    outcome = session.run(partial(driver.describe, ordinal))
    card = outcome.value or {"fault": "The NVIDIA driver does not answer. %s" % outcome.detail}
    session.report.card, session.report.card_fault = card, card["fault"]
    if card["fault"]:
        session.progress("card", "error", card["fault"])
    else:
        facts = card["name"], card["capability"], card["free"] // _MB, card["total"] // _MB, card["cuda"]
        session.progress("card", "found", "%s, capability %s, %d of %d MiB free, driver for CUDA %s" % facts)


def theano_device(device, backend, ordinal):
    # type: (str, str, int) -> str
    return native(device) if device != "cuda" else "%s%d" % ("gpu" if backend == "old" else "cuda", ordinal)


def _is_shared(card):
    # type: (dict[str, Any]) -> bool
    """Whether others hold so much of the card that a pool of 80% would not fit."""
    return bool(card["free"] < 0.8 * card["total"] + 100 * _MB)


def _tried(session, name, evidence, step):
    # type: (Session, str, str, Callable[[], Any]) -> tuple[Measurement, bool]
    """The measurement, and whether the last try passed. A failure that may not last gets a second try."""
    first = session.run(step)
    entry = measured(name, evidence, first)
    if first.status not in FAILED or first.lasting:
        return entry, first.status == "pass"
    session.progress(name, "retry", first.detail)
    second = session.run(step)
    if second.status not in (first.status, "not-run"):
        entry.update(flaky=True, detail="%s (Flaky: a second try gave `%s`.)" % (first.detail, second.status))
    return entry, second.status == "pass"


def _numbers(version):
    # type: (str) -> list[int]
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def _host_fault(entry, card, toolkit):
    # type: (Measurement, dict[str, Any], str) -> str | None
    if entry["status"] not in FAILED:
        return None
    if entry["name"] == "device" and _numbers(card["cuda"]) < _numbers(toolkit):
        return "The driver is too old for this stack: it supports CUDA %s, and the toolkit is %s." % (
            card["cuda"],
            toolkit,
        )
    if _is_shared(card) and entry["status"] == "fail" and _OUT_OF_MEMORY.search(entry["detail"]):
        facts = card["free"] // _MB, card["total"] // _MB, entry["name"]
        return "The card is busy: only %d of %d MiB were free, and `%s` ran out of memory." % facts
    return None


def run(session, setup, device):
    # type: (Session, dict[str, Any], str) -> bool
    """Whether the backend started."""
    report, card = session.report, session.report.card
    evidence = "gpu" if card else "cpu"
    passed = set()
    for name in CHECKS:
        if (not card and name in CUDA_ONLY) or (name == "conv-cudnn" and not setup["cudnn"]):
            continue
        label = "%s on %s" % (name, device)
        if card and name == "curand-pressure" and _is_shared(card):
            detail = "Only %d of %d MiB are free, so a pool cannot take 80%% of the card."
            detail %= card["free"] // _MB, card["total"] // _MB
            session.keep(label, [measurement(name, "not-run", evidence, detail)])
            continue
        cudnn = bool(card) and setup["cudnn"] and name in ("device", "conv-cudnn")
        cudnn = cudnn or (name == "train" and "conv-cudnn" in passed)
        step = partial(steps.on_device, name, setup, session.cache("device"), device, cudnn)
        entry, works = _tried(session, name, evidence, step)
        if works:
            passed.add(name)
        if card:
            report.card_fault = _host_fault(entry, card, report.observed.get("cuda", ""))
        session.keep(label, [entry])
        if report.card_fault or "device" not in passed:
            return False
    return True
