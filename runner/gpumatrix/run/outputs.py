"""Keeps what a project wrote in a trial that passed."""

import mmap
import os
import shutil
from pathlib import Path

from gpumatrix.util import redact
from gpumatrix.util.files import flock, unused_path
from gpumatrix.util.log import Log
from gpumatrix.util.output_folders import OUTPUT_MARK, OUTPUTS


def _mask(path: Path) -> bool:
    """Overwrite each secret in a file with as many asterisks, so that a pickle still loads."""
    found = False
    with path.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as content:
        for secret in map(os.fsencode, redact.hidden()):
            start = 0
            while (start := content.find(secret, start)) >= 0:
                content[start : (start := start + len(secret))] = b"*" * len(secret)
                found = True
    return found


def keep(written: Path, out: Path, cell: str, log: Log) -> Path | None:
    """Move the files under `written` to a new folder of `out`, and return it, or None if there are none."""
    paths = (Path(parent, name) for parent, _, names in os.walk(written) for name in names)
    files = (
        [] if written.is_symlink() else [path for path in paths if path.is_file() and not path.is_symlink()]
    )
    if not files:
        return None
    with flock(out / OUTPUT_MARK):
        folder = unused_path(out / OUTPUTS / cell)
        folder.mkdir(parents=True)
    for path in files:
        name = path.relative_to(written)
        path.chmod(path.stat().st_mode & 0o777 | 0o600)
        if path.stat().st_size and _mask(path):
            log.step(f"the project wrote a secret to {name}, where it is overwritten with asterisks")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, folder / name)
    log.step(f"what the project wrote is kept in {OUTPUTS}/{folder.name}")
    return folder
