"""The channels that a locked file can be downloaded from. A lock file calls them `source`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Channel:
    """A site or index that files are downloaded from."""

    variables: tuple[str, ...]  # the environment variables that give the installer its URLs
    advice: str  # shown when a download fails
    typical_size: int  # in bytes, assumed for a file whose lock gives no size
    often_unreachable: bool = False  # if so, its files are fetched first, to fail early


CHANNELS = {
    "conda-forge": Channel(("CONDA_MIRROR",), "Check the network, or set GPUMATRIX_CONDA_MIRROR.", 0),
    "pypi": Channel(("PYPI_INDEX",), "Check the network, or set GPUMATRIX_PYPI_INDEX.", 10_000_000),
    "debian": Channel(
        ("DEBIAN_PACKAGES", "DEBIAN_ARCHIVE"),
        "Check the network. If Debian has archived its release 11, set GPUMATRIX_DEBIAN_ARCHIVE.",
        0,
    ),
    "nvidia": Channel(
        ("NVIDIA_MIRROR",),
        "Set GPUMATRIX_NVIDIA_MIRROR to a mirror, or to a folder that holds the file.",
        1_500_000_000,
        often_unreachable=True,
    ),
    "url": Channel((), "", 10_000_000),
    "vendored": Channel((), "", 10_000_000),
}
