"""Where the shipped data and the cache are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the data inside the package; a checkout has it at the top.
DATA = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parents[1]
IMAGES = DATA / "images"
DEFAULT_MATRIX = DATA / "matrix.yaml"
SHIPPED_RESULTS = DATA / "docs" / "results.json"


def cache_dir() -> Path:
    """Return GPUMATRIX_CACHE, or else the user's cache folder for gpumatrix."""
    if configured := os.environ.get("GPUMATRIX_CACHE"):
        return Path(configured).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("gpumatrix")


def store_dir() -> Path:
    """Return the only folder in the cache that gpumatrix writes to, so that `clean` can remove all of it."""
    return cache_dir() / "gpumatrix-store"
