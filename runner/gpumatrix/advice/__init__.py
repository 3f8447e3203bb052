"""Ranks the stacks for a card, reads what a project needs, and words a diagnosis."""
