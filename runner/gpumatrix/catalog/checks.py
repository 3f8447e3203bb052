"""The registry of checks and the job, which the host side shares with the suite."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from smoke import checks as registry
    from smoke.job import Job
else:
    from gpumatrix.util.images.smoke import checks as registry
    from gpumatrix.util.images.smoke.job import Job

__all__ = ["Job", "registry"]
