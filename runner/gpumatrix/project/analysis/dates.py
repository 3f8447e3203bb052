"""Finds the date as of which a project's packages are resolved."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

from gpumatrix.project.index import Index
from gpumatrix.project.packages import name_of, pinned_version

_PAUSE = timedelta(days=180)
_FEW_LINES, _COMMITS = 20, 200


def _changes(folder: Path) -> list[tuple[date, int]]:
    """Return the day of each of the last commits that changed code, newest first, with its changed lines."""
    if not shutil.which("git"):
        return []
    # A repository's own settings can name a program for signatures and for differences.
    options = ["--no-show-signature", "--no-textconv", "--no-ext-diff", "--format=%as", "--numstat"]
    command = ["git", "log", f"-{_COMMITS}", *options, "--", "*.py", "*.ipynb"]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    commits = re.findall(rb"(?m)^(\d{4}-\d\d-\d\d)\n((?:\n|[\d-]+\t.*)*)", done.stdout)
    lines = (
        sum(max(map(int, pair)) for pair in re.findall(rb"(\d+)\t(\d+)\t", files)) for _, files in commits
    )
    return sorted(
        zip((date.fromisoformat(day.decode()) for day, _ in commits), lines, strict=True), reverse=True
    )


def code_changes(folder: Path) -> tuple[date, date] | None:
    """Return the day on which work on the code ended, and that of its last change. None if git knows of none.

    They differ if only a few lines changed after a long pause, as for a reader's correction.
    """
    if not (changes := _changes(folder)):
        return None
    ended, few, since = changes[0][0], max(_FEW_LINES, sum(lines for _, lines in changes) // 200), 0
    for (day, lines), (before, _) in pairwise(changes):
        if (since := since + lines) > few:
            break
        ended = before if day - before > _PAUSE else ended
    return ended, changes[0][0]


def newest_paper(readme: str) -> date | None:
    """Return the end of the month of the newest paper on arXiv that a README names."""
    months = re.findall(r"(?i)arxiv(?:\.org/(?:abs|pdf)/|: ?)([12]\d)(0[1-9]|1[0-2])\.\d{4}", readme)
    return max((date(2000 + int(year), int(month), 28) for year, month in months), default=None)


def newest_pin(packages: Iterable[str], index: Index) -> date | None:
    """Return the day on which the last of the pinned releases came out."""
    days = []
    for package in packages:
        if pin := pinned_version(package):
            releases = (r for r in index.releases(name_of(package)) if f"{r.version}.".startswith(f"{pin}."))
            days.append(min((release.date for release in releases if release.date), default=None))
    return max(filter(None, days), default=None)
