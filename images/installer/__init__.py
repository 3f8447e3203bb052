"""Installs one component of a stack from its lock, checking every file's sha256.

The same code runs on the host and in a Dockerfile, so both make the same files. It needs Python 3.10 and
zstandard, and imports nothing from runner/.
"""

PREFIX = "/opt/stack"  # where components live in an image; they also run from any other folder


class InstallError(Exception):
    """A failure to tell the user in one sentence."""


class NotFoundError(InstallError):
    """A server or a folder has no such file."""
