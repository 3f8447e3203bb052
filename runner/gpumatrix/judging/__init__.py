"""Turns the suite's raw report into checks and records."""
