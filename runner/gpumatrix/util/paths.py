"""Where the shipped data and the cache are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the data inside the package; a checkout has it at the top.
DATA = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parents[1]
IMAGES = DATA / "images"
DEFAULT_MATRIX = DATA / "matrix.yaml"
SHIPPED_RESULTS = DATA / "docs" / "results.json"


def cache_dir() -> Path:
    if chosen := os.environ.get("GPUMATRIX_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("gpumatrix")


def store_dir() -> Path:
    """The one folder of the cache that we write to, so that `clean` can remove it whole."""
    return cache_dir() / "gpumatrix-store"
