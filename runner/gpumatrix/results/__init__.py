"""The results format, and what is computed from records alone: verdicts, merging, history and predictions."""
