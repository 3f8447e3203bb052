"""The portable archive's command: finds the host's CUDA, runs the suite and writes a results.json."""
