"""Turns a user's own Theano into a value that a cell can hold.

`fetching` gets its files, `release` finds its base release and the patches that fit, and `locking` keeps the
files beside the matrix as one archive. None of its code is run, not even its setup.py.
"""
