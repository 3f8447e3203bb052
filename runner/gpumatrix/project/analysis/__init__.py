"""Finds what a project's code needs of a stack. Nothing in the project is run.

`sources` lists its files, and `reach` finds those that a command leads to. `code` and `pins` find the `clues`
in those files, in the project's `declarations` and in its `mentions` of versions. `imports` finds the
packages behind its modules, `dates` dates it, and `scan` puts all of that together.
"""
