"""The user's own command as a check: runs it, and judges it by its status and by the watcher's events."""

import fcntl
import json
import os
import re
import signal
import subprocess
import time

from smoke import compiler_cache, isolate, session
from smoke.evidence import Failed
from smoke.isolate import Outcome
from smoke.text import decode, last_exception, native

MYPY = False
if MYPY:
    from typing import Any, Iterator  # noqa: F401

    from smoke.job import ProjectJob  # noqa: F401

_BETWEEN_LINES = 10  # seconds
_NEEDS_CARD = re.compile(
    r"theano/(gpuarray|sandbox/(cuda|gpuarray))/|\bpygpu\b|\bpycuda\b|\bsandbox\.cuda\b|ContextNotDefined"
    r"|requires GPU|only runs on GPUs|\bskcuda\b|libcuda\.so\.1: cannot open"
    r"|(?:[Cc]u)?(?:DNN|dnn)\b.* not available|requires cuDNN"
)
_FAILS_ON_ANY_CARD = re.compile(r"old GPU back-end|No module named|^SyntaxError", re.MULTILINE)


class Events(object):
    """What the watcher has noted so far. Nothing counts after a process has taken enough steps."""

    def __init__(self, work):
        # type: (str) -> None
        self._events = []  # type: list[tuple[int, str, Any]]
        for line in isolate.read(os.path.join(work, "events")).split("\n")[:-1]:
            if not self._events or self._events[-1][1] != "enough":
                self._events.append(json.loads(line))

    def values(self, kind):
        # type: (str) -> list[Any]
        return [value for _, other, value in self._events if other == kind]

    def unfinished(self):
        # type: () -> set[int]
        """Return the processes that began to import Theano and were not seen to end."""
        started = {pid for pid, kind, _ in self._events if kind == "start"}
        return started - {pid for pid, kind, _ in self._events if kind == "exit"}


def _has_live_children():
    # type: () -> bool
    """Whether a process that the command left in the background is still running Python."""
    return any("python" in isolate.read("/proc/%d/cmdline" % pid) for pid in isolate.children())


def _write_settings(device, work):
    # type: (str, str) -> None
    """The device and the cache go in a theanorc, since launchers overwrite THEANO_FLAGS."""
    path = os.path.join(work, "theanorc")
    with open(path, "w") as stream:
        stream.write(
            "[global]\ndevice = %s\nbase_compiledir = %s\n" % (device, os.path.join(work, "project"))
        )
    os.environ["GPUMATRIX_THEANORC"] = os.pathsep.join([os.environ["THEANORC"], path])


def _showing_the_compiler(terminal):
    # type: (int) -> Iterator[None]
    """At each step, say how far the compiler has come, if it is at work and that has not just been said."""
    started = last = isolate.clock()
    while True:
        log = compiler_cache.Log() if isolate.clock() > last + _BETWEEN_LINES else None
        if log and log.waited_for:
            last, label = isolate.clock(), "compiling module %d" % (len(log.compiled) + 1)
            os.write(terminal, (session.line(label, "running", last - started, "") + "\n").encode())
        yield None


def run(project, device, work, terminal):
    # type: (ProjectJob, str, str, int) -> int
    """Run the command, wait for the Pythons that it leaves running, and return its status.

    What the command prints is collected. `terminal` is a descriptor that reaches the user at once.
    """
    fcntl.fcntl(terminal, fcntl.F_SETFD, fcntl.FD_CLOEXEC)
    showing = _showing_the_compiler(terminal)
    _write_settings(device, work)
    os.environ["GPUMATRIX_EVENTS"] = os.path.join(work, "events")
    os.environ["GPUMATRIX_STEPS"] = str(project.get("steps", 0))
    os.environ.pop("GPUMATRIX_PRESETS", None)  # a shell's, which would override the device
    os.environ["PYTHONUNBUFFERED"] = "1"  # or a command that is stopped leaves no output
    os.environ.update({native(name): native(value) for name, value in project.get("env", {}).items()})
    # Any user of a host can read a job, so a command with secrets comes by the environment.
    words = json.loads(os.environ.pop("GPUMATRIX_COMMAND", "null")) or project["command"]
    command = [native(word) for word in words]
    isolate.adopt_orphans()
    folder = os.path.join(project["folder"], project.get("workdir", ""))
    try:
        process = subprocess.Popen(command, cwd=native(folder))
    except OSError as error:
        raise Failed("%s cannot be run: %s." % (decode(command[0]), error.strerror))
    while True:
        has_ended = process.poll() is not None
        next(showing)
        time.sleep(0.1)  # also lets a process that was just put in the background become Python
        if Events(work).values("enough"):
            return 0
        if has_ended and (process.returncode or not _has_live_children()):
            return process.returncode


def _as_the_user_sees(reason, cwd, folder):
    # type: (str, str, str) -> str
    """Rewrite the paths in an error to count from the project's folder or from ~, and not from a trial's."""
    here = os.path.relpath(cwd or folder, os.path.realpath(folder))
    back = os.path.relpath(os.path.realpath(folder), cwd or folder) + "/" if here != "." else ""
    for path, name in [(folder, back), (os.environ.get("HOME", "~"), "~/")]:
        for form in (os.path.realpath(path), path):
            reason = reason.replace(form + "/", name)
    return reason + " (in the folder %s)" % here if here != "." else reason


def _failure(outcome, events, device, folder):
    # type: (Outcome, Events, str, str) -> Outcome | None
    """Return how the command or one of its processes failed, or None."""
    status = outcome.value
    errors = events.values("error") or ([] if events.values("enough") else events.values("caught"))
    cell = ""
    for number, line, error in events.values("cell")[-1:] if status else []:
        if "Cell %d raised" % number not in outcome.output:  # which the runner says of an expected error
            cell, errors = "Cell %d of the notebook (%s) failed: " % (number, line[:60]), [error]
    lost = events.unfinished() and not events.values("enough")
    if status == -signal.SIGKILL or (outcome.out_of_memory and (status or lost or errors)):
        return isolate.killed(signal.SIGKILL, outcome.out_of_memory)
    if status < 0:
        return isolate.killed(-status)
    launcher = "" if status else "The command exited 0, but a process or a thread that it started "
    if errors:
        trace, test, cwd = errors[0]
        reason = last_exception(trace)
        needs_card = _NEEDS_CARD.search(trace + test) or re.search(r"\bconfig\.device\b", test)
        if device == "cpu" and needs_card and not _FAILS_ON_ANY_CARD.search(trace):
            return Outcome("not-run", "The project needs a card. Without one it stops with: " + reason)
        if cell or reason not in outcome.output:  # the launcher sent it to a file, or coloured it
            outcome.output += "\n" + trace
        reason = cell + _as_the_user_sees(reason, cwd, folder)
        if launcher and not events.values("error"):
            return Outcome("fail", "The command exited 0, but only by catching: " + reason)
        return Outcome("fail", (launcher and launcher + "failed: " + reason) or reason)
    if status:
        return Outcome("fail", last_exception(outcome.output) or "Exit status %d." % status)
    if lost:
        return Outcome("crash", launcher + "was killed, or crashed, after it imported Theano.")
    statuses = [code for code, _ in events.values("exit") if code]
    return Outcome("fail", launcher + "exited with status %d." % statuses[0]) if statuses else None


def _computed_nothing(outcome, events, device):
    # type: (Outcome, Events, str) -> Outcome
    """Judge a command that ended well, and called no function of its own."""
    said = [line.strip() for line in outcome.output.splitlines() if line.strip()][-1:]
    ending = "".join(" Its last line is: " + line[:200] for line in said)
    if not events.values("start"):
        return Outcome("fail", "The command exited 0, but never imported Theano." + ending)
    if device == "cpu" and any(asked.startswith(("gpu", "cuda")) for _, asked in events.values("exit")):
        return Outcome("not-run", "The project needs a card: it asked for one, and computed nothing without.")
    return Outcome("fail", "The command exited 0, but called no Theano function." + ending)


def _success(outcome, events, device):
    # type: (Outcome, Events, str) -> Outcome
    """Judge a command that ended well by what it did with Theano."""
    places, steps = events.values("called"), sum(events.values("steps"))
    if not places:
        return _computed_nothing(outcome, events, device)
    if device != "cpu" and "device" not in places:
        detail = "Theano fell back to the CPU: the command exited 0, but called no function with a GPU op."
        return Outcome("fail", detail)
    counted = "%d training step%s" % (steps, "s" * (steps != 1))
    if steps and "step" not in events.values("finite"):
        return Outcome(
            "fail", "It took %s, and the loss or the weights were not finite after each." % counted
        )
    if not events.values("finite"):
        return Outcome("fail", "The command exited 0, but its Theano functions gave only NaN.")
    ending = "was stopped, as `steps` asks," if events.values("enough") else "completed"
    where = "with GPU ops in its functions" if "device" in places else "on the CPU"
    seen = "It took %s." % counted if steps else "It called its functions, and took no training step."
    diverged = " The loss of the last was not finite." * bool(events.values("diverged"))
    copies = "".join(
        " It imported the Theano in %s, not the cell's." % path for path in events.values("copy")[:1]
    )
    return Outcome("pass", "The command %s %s. %s%s%s" % (ending, where, seen, diverged, copies))


def interpret(outcome, device, work, folder):
    # type: (Outcome, str, str, str) -> Outcome
    """Return the check's outcome, given that of `run`."""
    events = Events(work)
    compiler = compiler_cache.Log()
    if outcome.status == "timeout" and compiler.waited_for:
        outcome.detail += " Theano was still compiling, and the next run starts with its %d modules." % len(
            compiler.compiled | compiler.reused
        )
    elif outcome.status == "timeout" and events.values("called"):
        outcome.detail += " Theano was running: raise `timeout`, or set `steps` to stop it early."
    if outcome.status != "pass":
        return outcome
    result = _failure(outcome, events, device, folder) or _success(outcome, events, device)
    result.output = outcome.output
    return result
