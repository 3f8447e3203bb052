"""The Docker engine. `engine.py` has it; this file stays empty so that the janitor starts quickly."""
