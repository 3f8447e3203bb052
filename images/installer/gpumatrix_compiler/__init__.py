"""Stands between a cell's Theano and its compilers, so that a module is compiled quickly and only once.

The installer copies this package into the cell's Python, which may be 2.7, and gpumatrix_startup starts it
when a program imports Theano. It keeps only successes. After any failure Theano's own command runs unchanged,
and its outcome stands.

    hooks      where Theano's modules call this package
    command    a compiler's command, in a form that holds in any folder and any cell
    inputs     the files that a command has read, and whether they are still the same
    recipes    quicker commands for the same module
    builder    makes a module from the cache, or else by a recipe
    cache      the compiler cache's folder
    ahead      compiles a function's modules on all cores
    compiledir a compile folder for each process
"""
