"""Reads what a project needs of a stack, for `recommend --project` and `revive`. Nothing in it is run.

`sources` lists its files, and `reach` finds those that a command leads to. `code` and `pins` find the `clues`
in those, in its `declarations` and in its `mentions` of versions. `dates` dates it, and `reading` has it all.
`choosing` ranks stacks by the clues, and `remedies` finds more of them in the output of a failed run.
"""
