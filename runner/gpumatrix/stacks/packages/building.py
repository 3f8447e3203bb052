"""Where a source package is built. Its setup.py is a stranger's code, so it never runs freely."""

from collections.abc import Callable, Sequence
from pathlib import Path

from gpumatrix.stacks.locked import OF_CUDA, LockedCell
from gpumatrix.stacks.store import Store
from gpumatrix.util import confinement
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings

BUILD_TIMEOUT = 900
WHEELS = "wheels"

# Runs a cell's Python with some arguments in a folder, and returns its status or raises TimeoutExpired.
# Afterwards the folder has what the command wrote to WHEELS in it. The flag says whether it needs the CUDA.
WheelBuilder = Callable[[LockedCell, bool, Sequence[str], Path, Log], int]


def on_host(
    settings: Settings, below: LockedCell, with_cuda: bool, arguments: Sequence[str], folder: Path, log: Log
) -> int:
    """With `settings` given, the WheelBuilder that confines the command on this host."""
    if with_cuda and below.cell.source.in_base_image:
        raise HostError(
            f"A package must be built with the CUDA of the image {below.cell.base}. "
            "`gpumatrix run --engine docker --build-only` builds it there, and locks it."
        )
    store, below = Store(settings), below if with_cuda else below.without(*OF_CUDA)
    store.ensure_all(below.components, Log(say))
    python = next(store.path(part) / "bin/python" for part in below.components if part.kind == "python")
    variables = store.environment(None, below.components)
    return confinement.run([python, *arguments], log.write, BUILD_TIMEOUT, variables, folder)
