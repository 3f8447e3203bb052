"""The parts of images/installer that the host side calls."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from installer import InstallError, NotFoundError, decoder, download, patch
else:
    from gpumatrix.util.images.installer import InstallError, NotFoundError, decoder, download, patch

__all__ = ["InstallError", "NotFoundError", "decoder", "download", "patch"]
