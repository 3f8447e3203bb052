"""Gets the bzip2 decoder that gpumatrix uses on the host into a Dockerfile's stage, since Debian lacks it.

cuDNN before 8.2 comes as hundreds of megabytes of bzip2, which Python's own decoder reads five times slower.
The files that come out are the same, so an install goes on without it.
"""

import importlib.util
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

from . import InstallError
from .download import File, fetch

PYTHON = (3, 11)  # Debian 12's
WHEEL: File = {
    "source": "pypi",
    "project": "indexed-bzip2",
    "file": "indexed_bzip2-2.1.0-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl",
    "sha256": "b2b6d52e4e9805817b1f65d5f663a855a9156979c4ca42072043287301f79286",
}
_WORTH_IT = 20_000_000  # bytes of bzip2. The wheel has 5 MB


def is_wanted(files: Iterable[File]) -> bool:
    """Whether a lock's files have enough bzip2 to repay fetching the decoder."""
    return sum(file.get("size") or 0 for file in files if file["file"].endswith(".bz2")) > _WORTH_IT


def download(folder: Path, locks: Path) -> Path | None:
    """Fetch the wheel into `folder`, or say why it cannot be had."""
    try:
        return fetch(WHEEL, folder, locks)
    except InstallError as error:
        print(f"{error} Unpacking will be slower.", flush=True)
        return None


def provide(folder: Path, locks: Path) -> None:
    """Make it importable from `folder`, if this Python lacks it and the wheel fits."""
    is_missing = sys.version_info[:2] == PYTHON and not importlib.util.find_spec("indexed_bzip2")
    if is_missing and (wheel := download(folder, locks)):
        with zipfile.ZipFile(wheel) as bundle:
            bundle.extractall(folder / "decoder")
        sys.path.append(str(folder / "decoder"))
