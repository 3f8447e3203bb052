"""The entry point for `python -m gpumatrix`."""

from gpumatrix.cli import main

main()
