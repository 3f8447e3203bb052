"""The smoke suite. It runs inside a cell, on Python 2.7 and 3, and imports nothing from the host side."""
