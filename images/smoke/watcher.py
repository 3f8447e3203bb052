"""Loaded into every Python that a project's command starts. It notes what the process does with Theano.

Each event is a line of JSON in the file GPUMATRIX_EVENTS: a process id, a kind and a value.
    start     it began to import Theano
    compiled  it made a function for the "device" or the "host"
    steps     it has taken this many training steps. At GPUMATRIX_STEPS it notes `enough`, and exits
    error     it ended with this traceback
    exit      it ended, with this status and this `device` setting
"""

import atexit
import os
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_EVENTS = os.environ["GPUMATRIX_EVENTS"]
_MAX_STEPS = int(os.environ.get("GPUMATRIX_STEPS") or 0)
_HOMES = ("theano.compile.function_module", "theano.compile.function.types")  # the second is Theano-PyMC's
_PID, _os_exit, _sys_exit = os.getpid(), os._exit, sys.exit


class _State(object):
    started = watching = False
    steps = status = 0
    places = set()  # type: set[str]


def _note(kind, value=None):
    # type: (str, Any) -> None
    import json

    descriptor = os.open(_EVENTS, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, (json.dumps([os.getpid(), kind, value]) + "\n").encode())
    os.close(descriptor)


def _computes_on_device(node):
    # type: (Any) -> bool
    on_device = any(type(out.type).__name__ in ("GpuArrayType", "CudaNdarrayType") for out in node.outputs)
    return on_device and type(node.op).__name__ != "GpuFromHost"


def _is_self_test():
    # type: () -> bool
    """Theano compiles as it is imported and as its old backend starts. Neither is the project's doing."""
    frame = sys._getframe()  # type: Any
    while frame:
        name, module = frame.f_code.co_name, str(frame.f_globals.get("__name__"))
        if name == "test_nvidia_driver1" or (name == "<module>" and module.partition(".")[0] == "theano"):
            return True
        frame = frame.f_back
    return False


def _count_step():
    # type: () -> None
    _State.steps += 1
    if _State.steps == _MAX_STEPS:
        sys.stdout.flush()
        _note("steps", _State.steps)
        _note("enough")
        _os_exit(0)


def _watch(maker, function):
    # type: (Any, Any) -> None
    create, call = maker.__dict__["create"], function.__dict__["__call__"]

    def creating(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        place = "device" if any(map(_computes_on_device, self.fgraph.apply_nodes)) else "host"
        if place not in _State.places and not _is_self_test():
            _State.places.add(place)
            _note("compiled", place)
        created = create(self, *arguments, **options)
        # A random stream updates its state too, by default.
        updated = [item.variable for item in self.inputs if item.update is not None]
        created.gpumatrix_trains = any(getattr(item, "default_update", None) is None for item in updated)
        return created

    def calling(*arguments, **options):  # no `self`, which an input may be named
        # type: (*Any, **Any) -> Any
        result = call(*arguments, **options)
        _State.status = 0  # a SystemExit was caught
        if getattr(arguments[0], "gpumatrix_trains", False):
            _count_step()
        return result

    maker.create, function.__call__ = creating, calling


def _report(kind, error, trace):
    # type: (Any, BaseException, Any) -> None
    """Note a traceback, with the lines before the one that raised: they often hold the test that failed."""
    import linecache
    import traceback

    frames = traceback.extract_tb(trace)
    path, number = tuple(frames[-1])[:2] if frames else ("", 0)
    context = [linecache.getline(path, line) for line in range(number - 2, number)]
    texts = ["".join(lines) for lines in (traceback.format_exception(kind, error, trace), context)]
    _note("error", [(t.decode("utf-8", "replace") if isinstance(t, bytes) else t)[-8000:] for t in texts])


def _finish():
    # type: () -> None
    if getattr(sys, "last_value", None) is not None:  # set by an exception that nothing caught
        _report(sys.last_type, sys.last_value, sys.last_traceback)  # type: ignore[arg-type]
    _note("steps", _State.steps)
    device = getattr(getattr(sys.modules.get("theano"), "config", None), "device", "")
    _note("exit", [_State.status, str(device)])


def _exiting(status=None):
    # type: (Any) -> None
    _State.status = status if isinstance(status, int) else int(status is not None)
    _sys_exit(status)


def _exiting_at_once(status):
    # type: (int) -> None
    _State.status = status if os.getpid() == _PID else 0  # a forked worker's status is its parent's to judge
    _finish()
    _os_exit(status)


class _Finder(object):
    """Finds no module. Python asks it about each import, which is when Theano can be seen to arrive."""

    def find_spec(self, name, *_):
        # type: (str, *Any) -> None
        if not _State.started and name.startswith("theano."):  # so not a mere search for Theano
            _State.started = True
            if os.getpid() == _PID:  # a forked worker may be terminated by design
                _note("start")
            atexit.register(_finish)
            sys.exit, os._exit = _exiting, _exiting_at_once  # type: ignore[assignment]
        if _State.started and not _State.watching:
            for home in map(sys.modules.get, _HOMES):
                if home and hasattr(home, "FunctionMaker"):
                    _State.watching = True
                    _watch(home.FunctionMaker, home.Function)

    find_module = find_spec  # its name on Python 2


sys.meta_path.insert(0, _Finder())
