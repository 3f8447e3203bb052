"""A user's project: which of its files and settings may be shared, and what a trial or a shell gets."""
