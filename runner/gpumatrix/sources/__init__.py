"""Where a cell's CUDA and cuDNN come from: a module for each source, behind `CudaSource`."""

from gpumatrix.catalog import Toolkit
from gpumatrix.sources.base import CudaSource
from gpumatrix.sources.conda_forge import CondaForge
from gpumatrix.sources.debian import Debian
from gpumatrix.sources.image import OwnImage
from gpumatrix.sources.runfile import Runfile

# The values of a matrix's `source` key. Without the key, a cell takes the first that will do.
DOWNLOADED: dict[str, CudaSource] = {source.name: source for source in (CondaForge(), Debian(), Runfile())}
DEFAULT = DOWNLOADED[CondaForge.name]
OWN_IMAGE = OwnImage()  # chosen by the key `image`


def with_nvcc(toolkit: Toolkit) -> CudaSource | None:
    """Return the first source that has the toolkit with its nvcc, and that has been built from."""
    tried = (source for source in DOWNLOADED.values() if not source.caution and source.has_toolkit(toolkit))
    return next((source for source in tried if source.has_nvcc(toolkit)), None)


def rank_of(name: str) -> int:
    """Return the place of the source that a record names. A later one is likelier to be unreachable."""
    return list(DOWNLOADED).index(name) if name in DOWNLOADED else 0


def caution_for(name: str) -> str:
    """Return the caution of the source that a record names, or "" if it has none or is unknown."""
    return DOWNLOADED[name].caution if name in DOWNLOADED else ""
