"""What a cell is made of: its components, their lock files, the store of installed ones, its Dockerfile."""
