"""Turns records into what people read: the terminal table, the site and the files beside it."""
