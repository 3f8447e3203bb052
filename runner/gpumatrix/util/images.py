"""Makes the Python packages under images/ importable as `gpumatrix.util.images.smoke` and so on.

They are files to copy into a cell, so they are not installed under their own names.
"""

from gpumatrix.util.paths import IMAGES

__path__ = [str(IMAGES)]
