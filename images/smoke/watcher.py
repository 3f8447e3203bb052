"""Loaded into every Python that a project's command starts. It notes how the process ends.

Each event is a line of JSON in the file GPUMATRIX_EVENTS: a process id, a kind and a value.
    start     it began to import Theano. From then on `computing` notes what it computes
    error     it, or a thread or worker of its own, ended with this traceback, condition and working folder
    cell      a notebook's cell failed: its number and first line, and then what `error` has
    exit      it ended, with this status and this `device` setting
"""

import atexit
import linecache
import multiprocessing
import os
import re
import signal
import sys
import threading
import traceback

from smoke import computing
from smoke.computing import note

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

_PID, _os_exit, _sys_exit = os.getpid(), os._exit, sys.exit
_NOT_THE_PROJECTS = tuple(
    form(folder)
    for folder in (sys.prefix, os.environ.get("GPUMATRIX_STACK", sys.prefix))
    for form in (str, os.path.realpath)
)
_FAULTS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)


class _State(object):
    started = finished = has_cells = False
    status = cells = 0


def _is_the_projects(path):
    # type: (str) -> bool
    return not os.path.normpath(path).startswith(_NOT_THE_PROJECTS) and "/extras" not in os.path.realpath(
        path
    )


def _script():
    # type: () -> str
    """Return the script that this Python was told to run, or nothing. sys.argv may not be set yet."""
    with open("/proc/self/cmdline", "rb") as stream:
        words = [word if isinstance(word, str) else os.fsdecode(word) for word in stream.read().split(b"\0")]
    first = next((word for word in words[1:] if word in ("-c", "-m") or not word.startswith("-")), "")
    return first if first.endswith(".py") else ""


def _described(kind, error, trace):
    # type: (Any, Any, Any) -> list[str]
    """Return a traceback, the test that led to its `raise` or `assert` if any, and the working folder."""
    frames = traceback.extract_tb(trace)
    path, number = tuple(frames[-1])[:2] if frames else ("", 0)
    lines = [linecache.getline(path, line).strip() for line in range(number - 2, number + 1)]
    is_meant = re.search(r"(^|: *)(raise|assert)\b", lines[-1])
    tests = [line for line in lines if is_meant and re.match(r"(if|elif|assert)\b", line)]
    texts = ["".join(traceback.format_exception(kind, error, trace)), "\n".join(tests)]
    texts.append(os.readlink("/proc/self/cwd"))
    return [(t.decode("utf-8", "replace") if isinstance(t, bytes) else t)[-8000:] for t in texts]


def _finish():
    # type: () -> None
    """A Python without Theano counts if it is a script of the project's, and not a probe or a tool."""
    main = getattr(sys.modules.get("__main__"), "__file__", _SCRIPT)
    if not _State.finished and (_State.started or (main and _is_the_projects(main))):
        if getattr(sys, "last_value", None) is not None:  # set by an exception that nothing caught
            note("error", _described(sys.last_type, sys.last_value, sys.last_traceback))
        computing.finish()
        device = getattr(getattr(sys.modules.get("theano"), "config", None), "device", "")
        note("exit", [_State.status if computing.Seen.is_ending else 0, str(device)])
    _State.finished = True


def _exiting(status=None):
    # type: (Any) -> None
    _State.status = status if isinstance(status, int) else int(status is not None)
    computing.Seen.is_ending = True
    _sys_exit(status)


def _exiting_at_once(status):
    # type: (int) -> None
    _State.status = status if os.getpid() == _PID else 0  # a forked worker's status is its parent's to judge
    computing.Seen.is_ending = True
    _finish()
    _os_exit(status)


def _watch_run(cls, starter):
    # type: (Any, str) -> None
    """Note an exception that ends the `run` of a thread or a process, since the program goes on without."""
    start = getattr(cls, starter)

    def starting(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        run = self.run

        def running():
            # type: () -> Any
            try:
                return run()
            except Exception as error:
                is_cut_off = isinstance(error, EOFError) or "Broken pipe" in repr(
                    error
                )  # its reader has ended
                if (
                    _State is not None and not _State.finished and not is_cut_off
                ):  # Python 2 empties modules at exit
                    note("error", _described(*sys.exc_info()))
                raise

        self.run = running
        return start(self, *arguments, **options)

    setattr(cls, starter, starting)


def _watch_join(cls):
    # type: (Any) -> None
    join = cls.join

    def joining(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> None
        join(self, *arguments, **options)
        if self.exitcode and -self.exitcode in _FAULTS:
            note("error", ["RuntimeError: a worker process crashed with signal %d" % -self.exitcode, "", ""])

    cls.join = joining


def _watch_printing():
    # type: () -> None
    """A program that catches an error mostly prints its traceback, by `traceback` or by `logging`."""
    show = traceback.print_exception  # type: Callable[..., None]

    def showing(*arguments, **options):
        # type: (*Any, **Any) -> None
        trace = sys.exc_info()[2]
        if trace and _is_the_projects(trace.tb_frame.f_code.co_filename):
            computing.Seen.caught = _described(*sys.exc_info())
        show(*arguments, **options)

    traceback.print_exception = showing


def _watch_cells(shell):
    # type: (Any) -> None
    """IPython catches a cell's error. Whether that ends the notebook is for its runner to say."""
    run = shell.__dict__["run_cell"]

    def running(self, source, *arguments, **options):
        # type: (Any, str, *Any, **Any) -> Any
        _State.cells += not options.get("silent")  # a runner need not have IPython count them
        number = _State.cells
        result = run(self, source, *arguments, **options)
        if result is not None and not result.success:
            error = result.error_before_exec or result.error_in_exec
            trace = getattr(sys, "last_traceback", None) if result.error_in_exec else None
            note("cell", [number, source.strip().splitlines()[0], _described(type(error), error, trace)])
            sys.last_value = None
        return result

    shell.run_cell = running


class _Finder(object):
    """Finds no module. Python asks it about each import, which is when Theano can be seen to arrive."""

    def find_spec(self, name, *_):
        # type: (str, *Any) -> None
        if not _State.started and name.startswith("theano."):  # so not a mere search for Theano
            _State.started = True
            if os.getpid() == _PID:  # a forked worker may be terminated by design
                note("start")
            home = os.path.dirname(getattr(sys.modules.get("theano"), "__file__", sys.prefix + "/"))
            if _is_the_projects(os.path.abspath(home)):
                note("copy", os.path.relpath(home))
        shell = getattr(sys.modules.get("IPython.core.interactiveshell"), "InteractiveShell", None)
        if shell and not _State.has_cells:
            _State.has_cells = True
            _watch_cells(shell)
        if _State.started:
            computing.watch_what_is_loaded(lambda: _described(*sys.exc_info()))

    find_module = find_spec  # its name on Python 2


_SCRIPT = _script()
if _SCRIPT and not os.path.exists(_SCRIPT):  # Python then ends with no traceback
    note("error", ["IOError: No such file or directory: %r" % _SCRIPT, "", os.getcwd()])
atexit.register(_finish)
sys.exit, os._exit = _exiting, _exiting_at_once  # type: ignore[assignment]
_PROCESS = getattr(sys.modules["multiprocessing.process"], "BaseProcess", multiprocessing.Process)
_watch_run(threading.Thread, "start")
_watch_run(_PROCESS, "_bootstrap")  # in the child, so that the process can still be pickled
_watch_join(_PROCESS)
_watch_printing()
sys.meta_path.insert(0, _Finder())
