"""The main job: builds each cell, runs its suite, and turns what happened into records."""
