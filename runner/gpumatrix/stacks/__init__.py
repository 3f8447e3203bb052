"""What a cell is made of: its components, their lock files, the store that holds them, and its Dockerfile."""
