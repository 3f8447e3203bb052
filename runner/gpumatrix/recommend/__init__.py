"""Ranks stacks for a card. Importing the package loads only `rank_key`; the rest is in `advice`."""

from gpumatrix.recommend.rank import rank_key

__all__ = ["rank_key"]
