"""Renders a cell's Dockerfile and its build context."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpumatrix.project import Project, secrets
from gpumatrix.project.files import ProjectSnapshot
from gpumatrix.stacks import context_folder, environment
from gpumatrix.stacks.channels import CHANNELS
from gpumatrix.stacks.locked import Component, LockedCell
from gpumatrix.stacks.run_commands import RunCommands
from gpumatrix.stacks.templates import template
from gpumatrix.util.errors import InputError
from gpumatrix.util.output_folders import OUTPUTS, REPLACED, STACKS, WORK
from gpumatrix.util.paths import IMAGES
from gpumatrix.util.redact import without_credentials
from gpumatrix.util.settings import DEFAULT_BASE, Settings
from gpumatrix.util.text import listed, quoted

STAGE_LABEL = "gpumatrix.stage"  # names what a stage installs. Stages are no part of the image
# BuildKit's cache keeps no labels, only commands. These comments end the first RUN of a stage.
MARKS = {name: f"# gpumatrix: {name}" for name in ("mirror", "installer", "stack")}
INSTALLER_PACKAGES = ("ca-certificates", "python3", "python3-zstandard")
COMMON_PYTHON = "python-3.8-numpy1.21-pygpu0.7.6"  # that of most cells
_PURPOSES = {
    "tools": "The suite's tools: cuobjdump reads what cards a library holds code for, and ccache saves time.",
    "toolchain": "The C++ compiler. Theano compiles as it runs.",
    "cuda": "CUDA, less the libraries that Theano never loads.",
    "cudnn": "cuDNN.",
    "libraries": "CUDA's other libraries, which the project asks for.",
    "python": "Python, with a NumPy that this Theano runs on.",
    "theano": "Theano, from its source.",
    "extras": "The project's own packages.",
}


def _mirrors_of(component: Component) -> list[str]:
    """Return the names of the mirror variables that installing this component needs."""
    used = (channel for name, channel in CHANNELS.items() if name in component.channels)
    return [variable for channel in used for variable in channel.variables]


def mirrors(locked: LockedCell, settings: Settings) -> dict[str, str]:
    """Return the mirror URLs that this host would build the cell from. They may hold credentials."""
    addresses = settings.mirrors({name for component in locked.components for name in component.channels})
    if not re.fullmatch(r"https?://[\w.~:/@%+=-]+", addresses.get("NVIDIA_MIRROR", "")):
        addresses.pop("NVIDIA_MIRROR", None)  # a folder of this host means nothing inside a build
    return addresses | ({"DEBIAN_MIRROR": settings.debian_mirror} if settings.debian_mirror else {})


def stages(locked: LockedCell) -> list[Component]:
    """Return the components in the order of their stages. What is likeliest to fail comes first."""
    return sorted(locked.components, key=lambda component: not component.is_often_unreachable)


def layers(locked: LockedCell) -> list[Component]:
    """Return the components in the order of the image's layers, lowest first.

    Images share a layer only if they agree on all below it. So the common Python lies below CUDA and is
    stored once. Any other lies above cuDNN, so that all the others share one more copy of CUDA and cuDNN.
    """
    return sorted(
        locked.components,
        key=lambda part: part.kind not in ("tools", "toolchain") and part.name != COMMON_PYTHON,
    )


def start_argument(component: Component) -> str:
    """Return the build argument that names the image which the component's stage starts from."""
    return f"{component.kind.upper()}_FROM"


def downloads_folder(component: Component) -> str:
    """Return the folder of the context in which the installer looks for a file before it fetches it."""
    return f"locks/{component.name}.files"


def _literal(value: str) -> str:
    """Quote a value so that a Dockerfile expands nothing in it."""
    if re.search(r"[\r\n]", value):
        raise InputError(f"A Dockerfile cannot set a variable to {quoted(value)}, which has a line break.")
    return '"' + re.sub(r'(["$\\])', r"\\\1", value) + '"'


def _command(project: Project) -> str:
    """Return the JSON for CMD. A shell fills in the secrets, if the command has any."""
    words = [secrets.references(project).split(word) for word in project.command]
    if all(len(pieces) == 1 for pieces in words):
        return json.dumps(project.command)
    script = (
        "".join(
            f'"${{{piece}:?}}"' if n % 2 else piece and shlex.quote(piece) for n, piece in enumerate(pieces)
        )
        for pieces in words
    )
    return json.dumps(["sh", "-c", "exec " + " ".join(word or "''" for word in script)])


def suite_files() -> dict[str, bytes]:
    """Return the content of each file of the suite, by its path under images/."""
    folder = IMAGES / "smoke"
    return {
        str(path.relative_to(IMAGES)): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if _is_suite_file(path)
    }


def _is_suite_file(path: Path) -> bool:
    return path.is_file() and path.suffix != ".pyc"


@dataclass(frozen=True)
class BuildContext:
    """A cell's Dockerfile and the files that it is built from.

    With the defaults it names nothing of this host: the mirrors are then build arguments to fill in.
    """

    locked: LockedCell
    project: ProjectSnapshot | None = None
    base: str = DEFAULT_BASE
    mirrors: Mapping[str, str] = field(default_factory=dict)
    certificates: str | None = None
    folder: Path = Path()  # where it is written
    compiled: Mapping[str, bytes] = field(default_factory=dict)  # files of a compiler cache, by their paths

    @property
    def run_commands(self) -> RunCommands:
        return RunCommands(self.locked.cell.id, self.project, self.folder)

    def template_variables(self) -> dict[str, Any]:
        """Return the variables for the Dockerfile templates."""
        components, cell = self.locked.components, self.locked.cell
        addresses = {name: "" for component in components for name in _mirrors_of(component)}
        addresses |= {name: without_credentials(address) for name, address in self.mirrors.items()}
        project = secrets.removed(self.project.project) if self.project else Project(Path(), ())
        return {
            "cell": cell,
            "components": components,
            "stages": stages(self.locked),
            "layers": layers(self.locked),
            "start_argument": start_argument,
            "marks": MARKS,
            "installer_packages": INSTALLER_PACKAGES,
            "base": self.base,
            "stage_label": STAGE_LABEL,
            "root": environment.IMAGE_ROOT,
            "cache": environment.IMAGE_CACHE,
            "compiled": bool(self.compiled),
            "mirrors": addresses,
            "mirrors_of": _mirrors_of,
            "purposes": _PURPOSES,
            "certificates": self.certificates,
            "variables": environment.image_variables(cell),
            "system_path": environment.SYSTEM_PATH,
            "apt": self.locked.apt,
            "command": _command(project) if project.command else None,
            "workdir": project.workdir and _literal(f"/work/{project.workdir}"),
            "run": self.run_commands,
            "project_variables": {
                name: _literal(value)
                for name, value in environment.project_variables(project, cell, "/work").items()
            },
        }

    def dockerfile(self) -> str:
        return template("Dockerfile.j2").render(self.template_variables())

    def _dockerignore(self, project: ProjectSnapshot) -> str:
        """Return what keeps the user's work, and any data or secret that they put here, out of a build."""
        private = [e.name for e in project.private if os.path.lexists(self.folder / "project" / e.name)]
        paths = [self.folder.resolve() / "project" / name for name in (*private, *project.project.data)]
        paths += project.project.data.values()
        inside = {path for path in paths if self.folder.resolve() in path.parents}
        names = (path.relative_to(self.folder.resolve()) for path in inside if path.parent not in inside)
        own = [
            WORK,
            OUTPUTS,
            f"{REPLACED}*",
            "image",
            "image.tar",
            "logs",
            STACKS,
            "matrix.yaml*",
            "results*",
        ]
        return "\n".join([*own, *sorted(re.sub(r"[^\w./-]", "?", str(name)) for name in names), ""])

    def files(self) -> dict[str, bytes]:
        """Return the content of each file of the context by its path, except for the project's files."""
        cell = self.locked.cell
        files = {"Dockerfile": self.dockerfile().encode(), **environment.theanorc_files(cell)}
        files |= {
            path.relative_to(IMAGES).as_posix(): path.read_bytes()
            for path in sorted(IMAGES.glob("installer/**/*.py"))
        }
        for component in self.locked.components:
            files[f"locks/{component.name}.json"] = component.lock.text().encode()
            files |= {f"locks/{name}": content for name, content in component.vendored_files().items()}
            for patch in component.patches:
                files[f"patches/{patch.name}"] = patch.read_bytes()
        if cell.source.in_base_image:
            files["adopt-cuda.sh"] = (IMAGES / "adopt-cuda.sh").read_bytes()
        if self.project:
            files[".dockerignore"] = self._dockerignore(self.project).encode()
        if self.certificates:
            files["ca-bundle.crt"] = Path(self.certificates).read_bytes()
        files |= {f"compiled/{name}": content for name, content in self.compiled.items()}
        return files | suite_files()

    def write(self) -> list[str]:
        """Write the context into its folder, over an earlier one. Return what the user should be told."""
        notes = list(context_folder.update(self.folder, self.files(), self.project))
        if self.project and (names := self.project.with_secrets):
            notes.append(
                f"These hold a secret, so the image lacks them and its header mounts them: {listed(names)}."
            )
        return notes
