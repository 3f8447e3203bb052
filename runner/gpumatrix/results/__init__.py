"""The results format, and what follows from records alone: verdicts, merging, history and predictions."""
