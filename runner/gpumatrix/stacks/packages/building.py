"""Where a source package is built. Its setup.py is a stranger's code, so it never runs freely."""

from collections.abc import Callable, Sequence
from pathlib import Path

from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.store import Store
from gpumatrix.util import confinement
from gpumatrix.util.console import say
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings

BUILD_TIMEOUT = 900
WHEELS = "wheels"

# Runs a cell's Python with some arguments in a folder, and returns its status or raises TimeoutExpired.
# Afterwards the folder has what the command wrote to WHEELS in it.
WheelBuilder = Callable[[LockedCell, Sequence[str], Path, Log], int]


def on_host(settings: Settings, below: LockedCell, arguments: Sequence[str], folder: Path, log: Log) -> int:
    """With `settings` given, the WheelBuilder that confines the command on this host."""
    store = Store(settings)
    store.ensure_all(below.components, Log(say))
    python = next(store.path(part) / "bin/python" for part in below.components if part.kind == "python")
    variables = store.environment(None, below.components)
    return confinement.run([python, *arguments], log.write, BUILD_TIMEOUT, variables, folder)
