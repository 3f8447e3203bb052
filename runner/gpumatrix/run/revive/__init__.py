"""`gpumatrix revive`. `main` tries stacks in turn, `fitting` makes the packages fit one, `folder` keeps the
output, and `summary` says how it ended.
"""
