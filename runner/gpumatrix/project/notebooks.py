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
    return with_packages(replace(project, command=command), KERNEL, RUNNER)


def with_packages(project: Project, *names: str) -> Project:
    """Return the project with those of these packages that it lacks."""
    listed = {re.split(r"[^\w-]", text.lower())[0] for text in project.packages}
    return replace(project, packages=(*project.packages, *(name for name in names if name not in listed)))
