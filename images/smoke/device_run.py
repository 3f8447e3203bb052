"""The checks on a device: an NVIDIA card, or OpenCL, which counts as a CPU."""

import re
from functools import partial

from smoke import driver, internals, settings, steps
from smoke.checks import CUDNN, FAILED, GPUARRAY, USUAL
from smoke.evidence import measurement, renamed
from smoke.session import measured
from smoke.text import native

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401

    from smoke.checks import CheckSpec  # noqa: F401
    from smoke.evidence import Measurement  # noqa: F401
    from smoke.session import Session  # noqa: F401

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
    """Whether other programs hold much of the card. The suite's own context may take up to a gigabyte."""
    return bool(card["total"] - card["free"] > max(card["total"] // 5, 1024 * _MB))


def _numbers(version):
    # type: (str) -> list[int]
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def _host_fault(entry, card, toolkit):
    # type: (Measurement, dict[str, Any], str) -> str | None
    if entry["status"] not in FAILED:
        return None
    if entry["name"] == "device" and _numbers(card["cuda"]) < _numbers(toolkit):
        facts = card["cuda"], toolkit
        return "The driver is too old for this stack: it supports CUDA %s, and the toolkit is %s." % facts
    if entry["cause"] == "driver-too-old":
        return "The driver is too old for this stack: %s" % entry["detail"]
    busy = _is_shared(card) or card["free"] < card["total"] // 2
    if (
        busy
        and entry["status"] == "fail"
        and _OUT_OF_MEMORY.search(entry["detail"] + entry["output"][-4000:])
    ):
        state = card["free"] // _MB, card["total"] // _MB, entry["name"]
        return "The card is busy: only %d of %d MiB were free, and `%s` ran out of memory." % state
    return None


class _DeviceRun(object):
    def __init__(self, session, setup, device):
        # type: (Session, dict[str, Any], str) -> None
        self._session, self._setup, self._device = session, setup, device
        self._card = session.report.card
        self._evidence = "gpu" if self._card else "cpu"
        self._cudnn_start = None  # type: Measurement | None
        self._accepts_cudnn = False
        self.passed = set()  # type: set[str]

    def _run_with_retry(self, name, step):
        # type: (str, Callable[[], Any]) -> tuple[Measurement, Any]
        """Try again after a failure that may not last. Return the first measurement and the last value."""
        first = self._session.run(step)
        entry = measured(name, self._evidence, first)
        if first.status not in FAILED or first.lasting:
            return entry, first.value
        self._session.progress(name, "retry", first.detail)
        second = self._session.run(step)
        if second.status not in (first.status, "not-run"):
            entry["flaky"] = True
            entry["detail"] = "%s (Flaky: a second try gave `%s`.)" % (first.detail, second.status)
        return entry, second.value

    def _start_cudnn(self):
        # type: () -> Measurement
        """Start cuDNN once for all the checks, so that one hang does not cost each of them its time."""
        if not self._cudnn_start:
            step = partial(steps.start_cudnn, self._setup, self._session.cache("device"), self._device)
            self._cudnn_start, accepted = self._run_with_retry("cuDNN", step)
            self._accepts_cudnn = accepted is not False
            if self._cudnn_start["status"] == "pass":
                detail = "Theano uses it." if accepted else "Theano does not use it."
                self._session.progress("start cuDNN", "done", detail)
        return self._cudnn_start

    def _uses_cudnn(self, check, route):
        # type: (CheckSpec, str) -> bool
        if route != USUAL:
            return route == CUDNN
        if not (self._card and self._setup["cudnn"]) or (
            check.cudnn_after and check.cudnn_after not in self.passed
        ):
            return False
        self._start_cudnn()
        return self._accepts_cudnn

    def _on_route(self, name, cudnn):
        # type: (str, bool) -> tuple[Measurement, bool]
        """Return the measurement, and whether the last try passed."""
        if cudnn and self._start_cudnn()["status"] != "pass":
            return renamed(self._start_cudnn(), name), False
        step = partial(steps.on_device, name, self._setup, self._session.cache("device"), self._device, cudnn)
        entry, sentence = self._run_with_retry(name, step)
        return entry, bool(sentence)

    def measure(self, check):
        # type: (CheckSpec) -> Measurement
        """Run the check on each of its routes. The first that does not pass stands, else the last."""
        if check.whole_card and self._card and _is_shared(self._card):
            detail = "Other programs use the card, and would be left no memory: only %d of %d MiB are free."
            detail %= self._card["free"] // _MB, self._card["total"] // _MB
            return measurement(check.name, "not-run", self._evidence, detail)
        routes = sorted({self._uses_cudnn(check, route) for route in check.routes})
        for cudnn in routes:
            entry, passed_at_last = self._on_route(check.name, cudnn)
            if entry["status"] != "pass":
                break
        if passed_at_last:
            self.passed.add(check.name)
        if cudnn and entry["status"] == "pass" and len(routes) > 1:
            entry["detail"] += " It passed without cuDNN too."
        fails_with_cudnn = cudnn and entry["status"] in FAILED and not check.needs_cudnn
        if fails_with_cudnn and (len(routes) > 1 or self._on_route(check.name, False)[0]["status"] == "pass"):
            entry["detail"] = "%s. It passes with %s=False." % (
                entry["detail"].rstrip("."),
                internals.flag_name("dnn.enabled"),
            )
        return entry


def _compiler_refuses_card(session, setup):
    # type: (Session, dict[str, Any]) -> bool
    """Ask first: on a card that it does not know, cuBLAS can outlast any timeout in the driver's JIT."""
    refusals = session.run(
        partial(steps.refusals, setup, session.cache("host"), session.report.card_arch)
    ).value
    if refusals:
        session.keep("device compiled", refusals)
    return bool(refusals)


def import_once(session, setup):
    # type: (Session, dict[str, Any]) -> None
    """Import here what each step would import while it has the card. This process then suits no CPU step.

    The old backend starts on the card as Theano is imported, so there only SciPy can be.
    """
    names = ["scipy.sparse", "scipy.special", "scipy.stats"]
    if setup["backend"] == GPUARRAY:
        settings.for_any_gpuarray_step(session.cache("device"), setup["kernels"])
        names = ["smoke.backends"]  # not theano.gpuarray, whose import settles whether cuDNN is used
    for name in names:
        if session.run(partial(steps.try_import, name)).status != "pass":
            return  # the steps will meet the fault, and report it
        steps.import_for_later_steps(name)


def run(session, setup, device, checks):
    # type: (Session, dict[str, Any], str, Sequence[CheckSpec]) -> None
    """Run the checks on the device, unless the backend cannot start."""
    report, runner = session.report, _DeviceRun(session, setup, device)
    if report.card and _compiler_refuses_card(session, setup):
        return
    for check in checks:
        if not (report.card or check.on_opencl) or (check.needs_cudnn and not setup["cudnn"]):
            continue
        entry = runner.measure(check)
        if report.card:
            report.card_fault = _host_fault(entry, report.card, report.observed.get("cuda", ""))
        session.keep("%s on %s" % (check.name, device), [entry])
        if report.card_fault or (check.name == "device" and "device" not in runner.passed):
            return
