"""Turns a matrix file and the command line's choices into cells. It uses no engine and no network."""
