"""Locks a project for one cell, giving up only the pins that the cell cannot have."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import Requirement

from gpumatrix.catalog import packages as package_facts
from gpumatrix.planning.cell import Cell, changed
from gpumatrix.project import Project
from gpumatrix.project.packages import name_of
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.stacks.packages.fetching import UnreachableError
from gpumatrix.stacks.packages.solve import ConflictError
from gpumatrix.util.errors import HostError
from gpumatrix.util.versions import matches, parts, series

_TITLES = {"numpy": "NumPy", "scipy": "SciPy"}


def _version_in(cell: Cell, name: str, resolver: LockfileResolver) -> str:
    """Return the version of a package that the cell's Python has."""
    files = (file.file for part in resolver.resolve(cell).components for file in part.lock.files)
    return next(file.split("-")[-2] for file in files if file.partition("/")[2].rsplit("-", 2)[0] == name)


def with_pins(cell: Cell, pins: Mapping[str, str], resolver: LockfileResolver) -> tuple[Cell, list[str]]:
    """Return the cell with the project's NumPy and SciPy, and a note on each that it cannot have."""
    notes = []
    for package, title in _TITLES.items():
        if not (pin := pins.get(package)):
            continue
        present = _version_in(cell, package, resolver)
        newest = package_facts.load().pythons.get(cell.python, {}).get("numpy", cell.numpy)
        limit = newest if package == "numpy" else cell.scipy or "1.7"
        if series(pin) != series(present) and parts(pin)[:2] <= parts(limit):
            other = changed(cell, None, **{package: series(pin)})
            with suppress(HostError):  # the channel has no such build for this Python
                cell, present = other, _version_in(other, package, resolver)
        if not matches(pin, present):
            notes.append(f"{title} {present} stands in for {pin}.")
    return cell, notes


def _loosened(package: str) -> str | None:
    """Return a package without its version, or None if it has none."""
    requirement = Requirement(package)
    if not requirement.specifier:
        return None
    requirement.specifier = Requirement("any").specifier
    return str(requirement)


def fit_packages(
    cell: Cell, project: Project, optional: Sequence[str], resolver: LockfileResolver
) -> tuple[Project, list[str]]:
    """Return the project with packages that lock for the cell, and notes. An optional one gives way."""
    wanted = [text for text in optional if name_of(text) not in map(name_of, project.packages)]
    if not wanted:
        return _fit_needed(cell, project, resolver)
    notes, is_fitted = list[str](), False
    while True:
        whole = replace(project, packages=(*project.packages, *wanted))
        try:
            resolver.resolve(cell, whole)
        except (ConflictError, UnreachableError) as error:
            problems = error.problems if isinstance(error, ConflictError) else {}
            blamed = [text for text in wanted if text in problems or f"Cannot fetch {text}:" in str(error)]
            if not blamed and not is_fitted:
                (project, changes), is_fitted = _fit_needed(cell, project, resolver), True
                notes += changes
                continue
            notes.append(f"Left out, though other scripts use it: {', '.join(blamed or wanted)}. {error}")
            wanted = [text for text in wanted if blamed and text not in blamed]
        else:
            return whole, notes


def _fit_needed(cell: Cell, project: Project, resolver: LockfileResolver) -> tuple[Project, list[str]]:
    """Return the project with packages that lock for the cell, and a note on each that had to change.

    A pin that stands in the way is dropped, and then the package. Raise HostError if that does not help.
    A package with an address always stays: without it, an import would bring in a stranger's from the index.
    """
    notes: dict[str, str] = {}
    while True:
        try:
            resolver.resolve(cell, project)
        except ConflictError as error:
            if not project.cuda_libraries and re.search(package_facts.load().cuda_libraries, str(error)):
                project = replace(project, cuda_libraries=True)
                notes[""] = "A package is built with CUDA's other libraries, so the project gets them."
                continue
            blamed = [
                text for text in project.packages if text in error.problems and not Requirement(text).url
            ]
            if not blamed:
                raise
            # Where some of the blamed have pins, loosening those may be enough for the rest.
            blamed = [text for text in blamed if _loosened(text)] or blamed
            for text in blamed:
                outcome = "It is left unpinned." if _loosened(text) else "It is left out."
                notes[name_of(text)] = f"{text}: {error.problems[text]} {outcome}"
            kept = (_loosened(text) if text in blamed else text for text in project.packages)
            project = replace(project, packages=tuple(filter(None, kept)))
        else:
            return project, list(notes.values())
