"""Renders a cell's Dockerfile and its build context."""

import json
import posixpath
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpumatrix.planning.matrix import Project
from gpumatrix.stacks import environment
from gpumatrix.stacks.channels import CHANNELS
from gpumatrix.stacks.locked import Component, LockedCell
from gpumatrix.stacks.project import ProjectSnapshot, keras_json
from gpumatrix.stacks.templates import template
from gpumatrix.util.paths import IMAGES
from gpumatrix.util.settings import DEFAULT_BASE, Settings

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
    "python": "Python, with a NumPy that this Theano runs on.",
    "theano": "Theano, from its source release.",
    "extras": "The project's own packages.",
}


def _mirrors_of(component: Component) -> list[str]:
    """Return the names of the mirror variables that installing this component needs."""
    used = component.channels
    return [channel.variable for name, channel in CHANNELS.items() if name in used and channel.variable]


def mirrors(locked: LockedCell, settings: Settings) -> dict[str, str]:
    """Return the mirror URLs that this host would build the cell from. They may hold credentials."""
    addresses = settings.mirrors({name for component in locked.components for name in component.channels})
    if not re.fullmatch(r"https?://[\w.~:/@%+=-]+", addresses.get("NVIDIA_MIRROR", "")):
        addresses.pop("NVIDIA_MIRROR", None)  # a folder of this host means nothing inside a build
    return addresses | ({"DEBIAN_MIRROR": settings.debian_mirror} if settings.debian_mirror else {})


def without_credentials(address: str) -> str:
    """Return a URL without its login and its conda token."""
    return re.sub(r"(://[^/]+)/t/[^/]+", r"\1", re.sub(r"(?<=://)[^/]+@", "", address))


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
    return '"' + re.sub(r'(["$\\])', r"\\\1", value) + '"'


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

    def template_variables(self) -> dict[str, Any]:
        """Return the variables for the Dockerfile templates."""
        components, cell = self.locked.components, self.locked.cell
        addresses = {name: "" for component in components for name in _mirrors_of(component)}
        addresses |= {name: without_credentials(address) for name, address in self.mirrors.items()}
        project = self.project.project if self.project else Project(Path(), ())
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
            "mirrors": addresses,
            "mirrors_of": _mirrors_of,
            "purposes": _PURPOSES,
            "certificates": self.certificates,
            "variables": environment.image_variables(cell),
            "system_path": environment.SYSTEM_PATH,
            "apt": self.locked.apt,
            "command": json.dumps(project.command) if project.command else None,
            "keras": bool(project.keras),
            "data": [posixpath.join("/work", target) for target in project.data],
            "project_variables": {
                name: _literal(value)
                for name, value in environment.project_variables(project, "/work").items()
            },
        }

    def dockerfile(self) -> str:
        return template("Dockerfile.j2").render(self.template_variables())

    def files(self) -> dict[str, bytes]:
        """Return the content of each file of the context by its path, except for the project's files."""
        cell = self.locked.cell
        files = {"Dockerfile": self.dockerfile().encode(), **environment.theanorc_files(cell)}
        files |= {
            f"installer/{path.name}": path.read_bytes() for path in sorted(IMAGES.glob("installer/*.py"))
        }
        for component in self.locked.components:
            files[f"locks/{component.name}.json"] = component.lock.text().encode()
            files |= {f"locks/{name}": content for name, content in component.vendored_files().items()}
            for patch in component.patches:
                files[f"patches/{patch.name}"] = patch.read_bytes()
        if cell.source.in_base_image:
            files["adopt-cuda.sh"] = (IMAGES / "adopt-cuda.sh").read_bytes()
        if self.project and (settings := keras_json(self.project.project)):
            files["keras.json"] = settings.encode()
        if self.certificates:
            files["ca-bundle.crt"] = Path(self.certificates).read_bytes()
        return files | suite_files()

    def write(self, folder: Path) -> None:
        """Write the context into `folder`, replacing an earlier one."""
        for stale in ("installer", "locks", "patches", "smoke", "project"):
            shutil.rmtree(folder / stale, ignore_errors=True)
        for name, content in self.files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        if self.project:
            self.project.copy_to(folder / "project")
