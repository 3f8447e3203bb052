"""Locks a project's packages for one cell.

`solve` drives resolvelib through `provider`. `candidates` orders the releases that an index lists, and
`fetching` gets their `metadata`. `target` is the cell's Python, which decides what installs.
"""
