"""The places that a lock file can take a file from. Its JSON calls them `source`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Channel:
    variable: str | None  # gives the installer its address
    advice: str  # for when a download fails
    typical_size: int  # of a file whose lock gives none
    often_unreachable: bool = False  # so its files are fetched before any time is spent on others


CHANNELS = {
    "conda-forge": Channel("CONDA_MIRROR", "Check the network, or set GPUMATRIX_CONDA_MIRROR.", 0),
    "pypi": Channel("PYPI_INDEX", "Check the network, or set GPUMATRIX_PYPI_INDEX.", 10_000_000),
    "nvidia": Channel(
        "NVIDIA_MIRROR",
        "Set GPUMATRIX_NVIDIA_MIRROR to a mirror, or to a folder that holds the file.",
        1_500_000_000,
        often_unreachable=True,
    ),
    "url": Channel(None, "", 10_000_000),
}
