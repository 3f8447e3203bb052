"""What a researcher uses once a stack runs their code.

`folder` writes a cell as an environment, and `kernel` offers that to Jupyter.
`pickles` converts saved models.
"""
