"""Ranks the stacks for a GPU, reads what a project needs, and formats a diagnosis."""
