"""The variables and the theanorc that make a folder of components into a working Theano."""

import json
import os
from collections.abc import Mapping
from pathlib import PurePosixPath

from gpumatrix.planning.cell import Cell, id_with_cudnn
from gpumatrix.project import FLOATS, Project, default_floatx, secrets
from gpumatrix.project.files import PIP_FOLDER
from gpumatrix.stacks.templates import template
from gpumatrix.util.console import say
from gpumatrix.util.versions import series

IMAGE_ROOT = "/opt/stack"
IMAGE_CACHE = "/var/cache/gpumatrix"  # where an engine mounts a compiler cache
_ORDERINGS = {"th": "channels_first", "tf": "channels_last"}
_PRESETS = {"cpu": "device = cpu", **{name: f"floatX = {name}" for name in FLOATS}}
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def search_paths(folders: Mapping[str, object]) -> dict[str, str]:
    """Return the variables by which programs and compilers find components, given their folders by kind."""

    def under(*paths: str) -> str:
        split = (path.partition("/") for path in paths)
        return ":".join(f"{folders[kind]}{slash}{rest}" for kind, slash, rest in split if kind in folders)

    found = {
        "PATH": under("python/bin", "toolchain/bin", "cuda/bin", "tools/bin", "extras/bin")
        + f":{SYSTEM_PATH}",
        # Not python/lib: its ncurses and OpenSSL would replace the system's in every other program.
        "LD_LIBRARY_PATH": under("cuda/lib64", "cudnn/lib", "libraries/lib64", "toolchain/lib"),
        "LIBRARY_PATH": under("cuda/lib64", "cuda/lib64/stubs", "cudnn/lib", "libraries/lib64", "python/lib"),
        "CPATH": under("cuda/include", "cudnn/include", "libraries/include", "python/include"),
        "CUDA_ROOT": under("cuda"),
    }
    return {name: value for name, value in found.items() if value}


def variables(cell: Cell, root: str) -> dict[str, str]:
    """Return the environment variables of a cell whose components are under `root`."""
    kinds = ["python", "cuda", "libraries", "tools", "extras"]
    kinds += ["cudnn"] * bool(cell.cudnn) + ["toolchain"] * (cell.compiler != "system")
    environment = {
        "GPUMATRIX_STACK": root,
        **search_paths({kind: f"{root}/{kind}" for kind in kinds}),
        # A file, not THEANO_FLAGS, which the instructions of old projects overwrite.
        "THEANORC": f"{root}/theanorc",
        "KERAS_BACKEND": "theano",
        # Beside a project's own setuptools, if that is from 65.6 on, NumPy would take over the root logger.
        "SETUPTOOLS_USE_DISTUTILS": "stdlib",
        "LANG": "C.UTF-8",
    }
    # The patched old backend names this cell when a program calls cuDNN in one that has none.
    if cell.backend == "old" and cell.theano.patches and (twin := id_with_cudnn(cell)):
        environment["GPUMATRIX_CELL_WITH_CUDNN"] = twin
    return environment


def image_variables(cell: Cell) -> dict[str, str]:
    """Return the environment variables of a cell's image, with those for NVIDIA's container runtime."""
    environment = variables(cell, IMAGE_ROOT)
    environment["LD_LIBRARY_PATH"] += (
        ":/usr/local/nvidia/lib64"  # where Kubernetes' device plugins put the driver
    )
    return environment | {
        "NVIDIA_VISIBLE_DEVICES": "all",
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
        "NVIDIA_REQUIRE_CUDA": f"cuda>={series(cell.toolkit.version)}",
    }


def theanorc_files(cell: Cell, root: str = IMAGE_ROOT, compiled: str = "/tmp/theano") -> dict[str, bytes]:
    """Return the cell's Theano settings by file name. `compiled` is the folder for compiled modules.

    GPUMATRIX_PRESETS names those of the one-line files that count. A program's own settings override them.
    """
    return {f"theanorc-{name}": f"[global]\n{line}\n".encode() for name, line in _PRESETS.items()} | {
        name: template(f"{name}.j2").render(cell=cell, root=root, compiled=compiled).encode()
        for name in ("theanorc", "theanorc-paths")
    }


def _keras_json(project: Project) -> str:
    """Return the text of keras.json for Keras 1 and 2."""
    settings: dict[str, str | float] = {"backend": "theano", "floatx": project.floatx or "float32"}
    settings |= project.keras
    settings["epsilon"] = float(settings.get("epsilon", 1e-7))
    for old, new in _ORDERINGS.items():
        if {old, new} & set(project.keras.values()):
            settings = {"image_dim_ordering": old, "image_data_format": new} | settings
    return json.dumps(settings, sort_keys=True)


def project_variables(project: Project, cell: Cell, folder: str) -> dict[str, str]:
    """Return the project's variables but its secrets. PYTHONPATH counts from `folder`, wherever it goes."""
    own = {"MPLBACKEND": "agg", **secrets.removed(project).env}  # plots need no display
    own["GPUMATRIX_PRESETS"] = project.floatx or default_floatx(cell.backend)
    if project.keras:  # for the cell's Python, which hands it to Keras
        own["GPUMATRIX_KERAS"] = _keras_json(project)
    if project.import_as:
        own["GPUMATRIX_IMPORT_AS"] = f"{project.import_as}={folder}"
    if "PYTHONPATH" in own:
        own["PYTHONPATH"] = ":".join(
            str(PurePosixPath(folder, path)) for path in own["PYTHONPATH"].split(":")
        )
    return own


def shell_variables(project: Project, cell: Cell, folder: str, has_card: bool) -> dict[str, str]:
    """Return a project's variables for a shell: with its secrets, the user's THEANO_FLAGS, and a device."""
    own = project_variables(project, cell, folder) | secrets.variables(project)
    if "MPLBACKEND" not in project.env and {"DISPLAY", "MPLBACKEND"} & {*os.environ}:
        del own["MPLBACKEND"]
    if flags := ",".join(filter(None, (source.get("THEANO_FLAGS") for source in (own, os.environ)))):
        own["THEANO_FLAGS"] = flags
    if not has_card:
        own["GPUMATRIX_PRESETS"] += ",cpu"
        say("No card is here for this cell, so Theano's device is the CPU.")
    return own


def pip_variables(cell: Cell, folder: str, path: str) -> dict[str, str]:
    """Return the variables with which a shell's pip installs under `folder`, and not into the cell."""
    base = f"{folder}/{PIP_FOLDER}/{cell.id}"
    return {"PYTHONUSERBASE": base, "PIP_USER": "1", "PATH": f"{base}/bin:{path}"}
