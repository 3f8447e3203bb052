"""Child processes and waits that end on a deadline or an interruption."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gpumatrix.util.files import flock

POLL = 0.1
STOP = threading.Event()  # set when the run is interrupted; every worker then unwinds


class Stopped(Exception):
    """Raised in a worker once STOP is set."""


class DeadlinePassed(Exception):
    pass


def check_stop() -> None:
    if STOP.is_set():
        raise Stopped


def run(
    argv: Sequence[str | Path],
    output: Callable[[bytes], None],
    timeout: float,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> int:
    """Run to the end, handing on the output as it comes. Leaves no descendant behind."""
    deadline = time.monotonic() + timeout
    with subprocess.Popen(
        [sys.executable, "-I", "-S", Path(__file__).with_name("tether.py"), *argv],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=env,
        cwd=cwd,
        start_new_session=True,
    ) as child:
        assert child.stdout
        while True:
            check_stop()
            if time.monotonic() > deadline:
                raise DeadlinePassed
            if select.select([child.stdout], [], [], POLL)[0]:
                if not (chunk := os.read(child.stdout.fileno(), 1 << 16)):
                    return child.wait()
                output(chunk)


@contextmanager
def holding(slots: threading.Semaphore) -> Iterator[None]:
    slots.acquire()
    try:
        check_stop()
        yield
    finally:
        slots.release()


@contextmanager
def wait_for_flock(path: Path, shared: bool = False) -> Iterator[None]:
    """Hold a file lock against other threads and other runs, and stay interruptible while waiting."""
    with ExitStack() as stack:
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
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
