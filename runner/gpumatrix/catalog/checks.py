"""The registry of checks and the verdict rule, which the host side shares with the suite."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from smoke import checks as registry
    from smoke import verdict as rule
else:
    from gpumatrix.util.images.smoke import checks as registry
    from gpumatrix.util.images.smoke import verdict as rule

__all__ = ["registry", "rule"]
