"""Runs steps one at a time within the job's time, prints a line for each and keeps their measurements."""

import os
import shutil

from smoke import isolate, text
from smoke.checks import FAILED
from smoke.evidence import measurement

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from smoke.evidence import Measurement  # noqa: F401
    from smoke.report import Report  # noqa: F401

_DISK_FULL = ("No space left on device", "Disk quota exceeded")
_LEAST_FREE = 8 << 20


def line(label, status, seconds, detail):
    # type: (str, str, float, str) -> str
    """Return a line of progress. The host side recognises these lines by their form."""
    return "%-26s %-8s %5.1f s  %s" % (label, status, seconds, detail)


class HostFault(Exception):
    """The host cannot give the suite what it needs; nothing more can be learned."""


class Session(object):
    def __init__(self, report, work, timeout, budget):
        # type: (Report, str, float, float) -> None
        self.report, self.work = report, work
        self.timeout, self._end = timeout, isolate.clock() + budget
        self._last_line = isolate.clock()

    def cache(self, name):
        # type: (str) -> str
        return os.path.join(self.work, name)

    def time_left(self):
        # type: () -> float
        return self._end - isolate.clock()

    def _disk_is_full(self, output):
        # type: (str) -> bool
        space = os.statvfs(self.work)
        return any(sign in output for sign in _DISK_FULL) or space.f_bavail * space.f_frsize < _LEAST_FREE

    def run(self, function, timeout=None):
        # type: (Callable[[], Any], float | None) -> isolate.Outcome
        started = isolate.clock()
        if timeout is None and started + self.timeout > self._end:
            return isolate.Outcome("not-run", "Earlier checks used up the suite's time.")
        outcome = isolate.run(function, timeout or self.timeout)
        if timeout:  # a step with a deadline of its own is outside the budget
            self._end += isolate.clock() - started
        for name in os.listdir(self.work):  # a step that was killed may have held Theano's compile lock
            shutil.rmtree(os.path.join(self.work, name, "modules", "lock_dir"), ignore_errors=True)
        if outcome.status in FAILED:
            outcome.output = text.without_listings(outcome.output)
            outcome.detail = outcome.detail or text.telling_line(outcome.output)
            outcome.lasting |= (
                "Compilation failed" in outcome.output or "nvcc return status" in outcome.output
            )
            self.require_disk(outcome.output)
        return outcome

    def require_disk(self, output):
        # type: (str) -> None
        if self._disk_is_full(output):
            text.say(output)
            raise HostFault("The disk that holds the suite's temporary folder is full. Free some space.")

    def progress(self, label, status, detail):
        # type: (str, str, str) -> None
        """Print a line, with the time since the last."""
        since, self._last_line = self._last_line, isolate.clock()
        text.say(line(label, status, self._last_line - since, detail))

    def keep(self, label, entries, output="", status=None):
        # type: (str, list[Measurement], str, str | None) -> None
        """One line for the step, and the output of whatever failed."""
        failures = [entry for entry in entries if entry["status"] in FAILED]
        for entry in failures:
            self.require_disk(entry["output"])
        self.report.measurements += entries
        self.report.save()
        if entries:
            shown = (failures or entries)[0]
            word = status if status and not failures else shown["status"]
            self.progress(label, "flaky" if shown["flaky"] else word, shown["detail"])
        for printed in sorted({entry["output"].strip() for entry in failures} | {output.strip()}):
            if printed:
                text.say("\n".join("    " + line for line in printed.splitlines()))


def measured(name, evidence, outcome):
    # type: (str, str, isolate.Outcome) -> Measurement
    detail = outcome.detail or text.decode(outcome.value or "")
    output = outcome.output if outcome.status in FAILED else ""
    evidence = "rule" if outcome.status == "n/a" else evidence  # nothing was tried
    return measurement(name, outcome.status, evidence, detail, cause=outcome.cause, output=output)
