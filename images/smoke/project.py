"""The user's own command as a check."""

import os
import subprocess

from smoke import isolate, settings
from smoke.evidence import Failed
from smoke.text import decode, last_exception, native

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_HOOK = os.path.join(os.path.dirname(os.path.abspath(__file__)), "hook")


def run(project, device, work):
    # type: (dict[str, Any], str, str) -> int
    """Runs the command with the installation's own settings, but for the device and an empty cache."""
    flags = dict(settings.cache_flags(os.path.join(work, "project")), device=device)
    if device == "cpu":
        flags["force_device"] = "False"
    else:
        os.environ["GPUMATRIX_FUNCTIONS"] = os.path.join(work, "functions")
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_HOOK, os.environ.get("PYTHONPATH")]))
    settings.add_flags(flags)
    os.environ["PYTHONUNBUFFERED"] = "1"  # or a command that is stopped leaves no output
    command = [native(word) for word in project["command"]]
    try:
        return subprocess.call(command, cwd=native(project["folder"]))
    except OSError as error:
        raise Failed("%s cannot be run: %s." % (decode(command[0]), error.strerror))


def _functions(work):
    # type: (str) -> set[str]
    """Where the functions that the command compiled were placed, as the hook noted it."""
    path = os.path.join(work, "functions")
    if not os.path.exists(path):
        return set()
    with open(path) as notes:
        return set(notes.read(65536).split())


def interpret(outcome, device, work):
    # type: (isolate.Outcome, str, str) -> isolate.Outcome
    if outcome.status != "pass":
        return outcome
    if outcome.value < 0:
        result = isolate.killed(-outcome.value)
    elif outcome.value:
        result = isolate.Outcome("fail", last_exception(outcome.output) or "Exit status %d." % outcome.value)
    elif device == "cpu":
        result = isolate.Outcome("pass", "The command completed on the CPU.")
    elif "device" in _functions(work):
        result = isolate.Outcome("pass", "The command completed, with GPU ops in its functions.")
    elif _functions(work):
        detail = "Theano fell back to the CPU: the command exited 0, but none of its functions held a GPU op."
        result = isolate.Outcome("fail", detail)
    else:
        result = isolate.Outcome(
            "fail", "The command exited 0, but was not seen to compile a Theano function."
        )
    result.output = outcome.output
    return result
