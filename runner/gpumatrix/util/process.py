"""Runs child processes and waits for semaphores and flocks, stopping on a timeout or an interruption."""

import itertools
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gpumatrix.util.errors import InputError
from gpumatrix.util.files import flock

POLL = 0.1
STOP = threading.Event()  # set when the run is interrupted; every worker then unwinds
_queues: dict[Path, "RankedSemaphore"] = {}


class Stopped(Exception):
    """Raised in a worker once STOP is set."""


class TimeoutExpired(Exception):
    """A child process ran past its timeout and was killed."""


def check_stop() -> None:
    """Raise Stopped if the run has been interrupted."""
    if STOP.is_set():
        raise Stopped


def run(
    argv: Sequence[str | Path],
    output: Callable[[bytes], None],
    timeout: float,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> int:
    """Run a command, pass its output to `output` as it arrives, and return its exit status.

    Raise TimeoutExpired after `timeout` seconds. No descendant process is left running.
    """
    deadline = time.monotonic() + timeout
    with subprocess.Popen(
        [sys.executable, "-S", Path(__file__).with_name("supervisor.py"), *argv],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    ) as child:
        assert child.stdin and child.stdout
        start = {"env": dict(os.environ if env is None else env), "cwd": cwd and str(cwd)}
        with suppress(BrokenPipeError):  # its output says why it did not start
            child.stdin.write(f"{json.dumps(start)}\n".encode())
        while True:
            check_stop()
            if time.monotonic() > deadline:
                raise TimeoutExpired
            if select.select([child.stdout], [], [], POLL)[0]:
                if not (chunk := os.read(child.stdout.fileno(), 1 << 16)):
                    return child.wait()
                output(chunk)


class RankedSemaphore:
    """A semaphore whose next turn goes to the lowest rank that is waiting, and among equals to the first."""

    def __init__(self, turns: int) -> None:
        self._free, self._arrivals = turns, itertools.count()
        self._waiting: set[tuple[int, int]] = set()
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, rank: int = 0) -> Iterator[None]:
        """Hold a turn. Raise Stopped if the run was interrupted during the wait."""
        with self._changed:
            self._waiting.add(place := (rank, next(self._arrivals)))
            try:
                self._changed.wait_for(lambda: self._free and place == min(self._waiting))
                self._free -= 1
            finally:
                self._waiting.remove(place)
                self._changed.notify_all()
        try:
            check_stop()
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()


@contextmanager
def wait_for_flock(path: Path, shared: bool = False) -> Iterator[None]:
    """Hold an flock against other threads and other runs, and stay interruptible while waiting."""
    with ExitStack() as stack:
        if not shared:  # this run's threads sleep in a queue, and only the first polls
            stack.enter_context(_queues.setdefault(path, RankedSemaphore(1)).turn())
        while True:
            check_stop()
            try:
                stack.enter_context(flock(path, shared=shared, wait=False))
                break
            except BlockingIOError:
                time.sleep(POLL / 2)
        yield


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    """Make an interruption reach the workers at once, before the main thread starts to wait for them."""

    def interrupt(number: int, frame: object) -> None:
        STOP.set()
        raise KeyboardInterrupt

    numbers = [
        n for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN
    ]
    previous_handlers = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def find_python(name: str) -> str:
    """Return the absolute path of an interpreter, given its path, its name or its environment's folder.

    Links are not resolved, since a virtual environment's interpreter is one.
    """
    path = Path(os.path.expanduser(name))
    executable = shutil.which(path / "bin/python" if path.is_dir() else os.path.expanduser(name))
    if not executable:
        raise InputError(
            f"{name} is not a program that can be run. Give --python the path of an interpreter."
        )
    return os.path.abspath(executable)
