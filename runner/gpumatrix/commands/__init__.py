"""One module per command; each exposes it as `command`."""
