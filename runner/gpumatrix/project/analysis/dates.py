"""Finds the date as of which a project's packages are resolved."""

import shutil
import subprocess
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from gpumatrix.project.index import Index
from gpumatrix.project.packages import name_of, pinned_version


def last_code_change(folder: Path) -> date | None:
    """Return the day of the last commit that changed code in the folder, or None if git knows of none."""
    if not shutil.which("git"):
        return None
    # A repository's own settings can name a program for signatures.
    command = ["git", "log", "-1", "--no-show-signature", "--format=%as", "--", "*.py", "*.ipynb"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return date.fromisoformat(done.stdout.strip()) if done.stdout.strip() and not done.returncode else None


def newest_pin(packages: Iterable[str], index: Index) -> date | None:
    """Return the day on which the last of the pinned releases came out."""
    days = []
    for package in packages:
        if pin := pinned_version(package):
            releases = (r for r in index.releases(name_of(package)) if f"{r.version}.".startswith(f"{pin}."))
            days.append(min((release.date for release in releases if release.date), default=None))
    return max(filter(None, days), default=None)
