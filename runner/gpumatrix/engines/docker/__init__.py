"""The Docker engine, which is in `engine.py`. This file stays empty so that `cleanup` starts quickly."""
