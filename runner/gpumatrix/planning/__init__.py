"""Turns a matrix file and the command line's options into cells. It uses no engine and no network."""
