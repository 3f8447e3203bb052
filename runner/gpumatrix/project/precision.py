"""Chooses a project's floatX. It keeps Theano's default of float64 unless it shows otherwise."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gpumatrix.project import Project, default_floatx
from gpumatrix.project.analysis import pins, scan
from gpumatrix.project.analysis.clues import Clue
from gpumatrix.util.console import say

_FLAG = re.compile(r"\bfloatX\s*=\s*(float(?:16|32|64))")


def _shown(project: Project, clues: Sequence[Clue]) -> tuple[str, str] | None:
    """Return the floatX that something shows the project to want, with the reason."""
    if project.floatx:
        return project.floatx, "as given"
    if flags := _FLAG.findall(" ".join([project.env.get("THEANO_FLAGS", ""), *project.command])):
        return flags[-1], "its THEANO_FLAGS say so"
    if "floatx" in project.keras:
        return project.keras["floatx"], "its Keras settings say so"
    # Between equals, the precision that loses nothing.
    clue = max((c for c in clues if c.floatx), key=lambda c: (c.strength, c.floatx), default=None)
    return (clue.floatx, f"{clue.place} {clue.says}") if clue else None


def choose(project: Project, clues: Sequence[Clue], backend: str) -> tuple[str, str]:
    """Return the project's floatX on this backend, and the reason."""
    reason = "the old backend computes only in it" if backend == "old" else "Theano's own default"
    return _shown(project, clues) or (default_floatx(backend), reason)


def settled(project: Project) -> Project:
    """Return a matrix's project with the floatX that its files show, unless it has one, and say which."""
    if project.floatx:
        return project
    own = dict.fromkeys(project.packages, "Your list")
    clues = scan.analyse(project).clues if project.command else [*pins.package_clues(own, None)]
    if not (shown := _shown(project, clues)):
        say("The project shows no floatX, so it is float64, or float32 on the old backend.")
        return project
    say(f"floatX is {shown[0]}: {shown[1]}.")
    return replace(project, floatx=shown[0])
