"""Reads what a project needs of a stack, for `recommend --project` and `revive`. Nothing in it is run.

`sources` lists its files, and `reach` finds those that a command leads to. `code` and `pins` find the `clues`
in those and in its `declarations`, and `dates` dates it. `choosing` ranks stacks by the clues, and `remedies`
finds more of them in the output of a failed run.
"""
