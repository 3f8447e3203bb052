"""`gpumatrix revive`: finds a stack that runs a project.

`choosing` ranks stacks by the project's clues, and `main` tries them in turn. `fitting` makes the packages
fit a stack, and `remedies` finds more clues in a failed run. `folder` keeps the output, and `summary` says
how the search ended.
"""
