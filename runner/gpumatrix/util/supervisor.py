"""python supervisor.py COMMAND...: runs a command, and kills its process tree when standard input closes.

The first line of that input has the command's variables and folder, as JSON. They cannot be this process's
own, since the host's Python may need its LD_LIBRARY_PATH or PYTHONHOME, as under `module load`.

The kernel closes that pipe however the parent dies, so not even SIGKILL leaves a download or a suite behind.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def _children() -> list[int]:
    """Return the ids of this process's children."""
    pids = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                pids.append(int(stat.parent.name))
    return pids


def _kill_descendants() -> None:
    """Kill every descendant.

    A subreaper inherits each orphan, so killing children until none is left reaches them all.
    """
    while children := _children():
        for child in children:
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def main() -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, **json.loads(sys.stdin.readline()))
    except OSError as error:
        print(f"error: {error}")
        return 127

    def watch() -> None:
        os.read(0, 1)
        child.kill()

    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    _kill_descendants()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
