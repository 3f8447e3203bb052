"""Checks that the cache's folder can be used, so that a fault there is named before anything is built."""

import os
import tempfile

from gpumatrix.util.errors import HostError
from gpumatrix.util.paths import store_dir


def require_writable() -> None:
    """Create the cache. Raise HostError if this user cannot write there."""
    try:
        store_dir().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=store_dir()).close()
    except OSError as error:
        raise HostError(
            f"The cache {store_dir()} cannot be written ({error.strerror}). "
            "Set GPUMATRIX_CACHE to a folder of your own."
        ) from None


def require_executable() -> None:
    """Raise HostError if programs cannot run from the cache, as a stack's Python must."""
    require_writable()
    if os.statvfs(store_dir()).f_flag & os.ST_NOEXEC:
        raise HostError(
            f"The cache {store_dir()} is on a file system that is mounted noexec. "
            "Set GPUMATRIX_CACHE to a folder from which programs may run."
        )
