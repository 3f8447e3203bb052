"""From records to what people read: the terminal table, the site and the files beside it."""

from gpumatrix.report.loading import load
from gpumatrix.report.merging import merge
from gpumatrix.report.publishing import publish
from gpumatrix.report.terminal import show

__all__ = ["load", "merge", "publish", "show"]
