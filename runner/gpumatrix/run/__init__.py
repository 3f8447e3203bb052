"""The `run` and `check` commands: builds each cell, runs its suite, and records what happened."""
