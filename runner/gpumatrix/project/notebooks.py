"""Runs a notebook as a project's command, with nbconvert."""

import re
from dataclasses import replace

from gpumatrix.project import Project

KERNEL, RUNNER = "ipykernel", "nbconvert"


def with_runner(project: Project) -> Project:
    """Return a project whose command is a notebook, or calls nbconvert, with what it takes to run that."""
    command, name = project.command, " ".join(project.command)
    if name.endswith(".ipynb") and (len(command) == 1 or (project.folder / project.workdir / name).is_file()):
        command = ("python", "-m", "smoke.notebook", name)
    elif not re.search(rf"\bsmoke\.notebook\b|\b{RUNNER}\b.* --execute\b", name):
        return project
    listed = {re.split(r"[^\w-]", text.lower())[0] for text in project.packages}
    lacking = (package for package in (KERNEL, RUNNER) if package not in listed)
    return replace(project, command=command, packages=(*project.packages, *lacking))
