"""Offers an environment to the user's own Jupyter, as a kernel."""

import json
import os
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from gpumatrix.util.digests import digest
from gpumatrix.util.files import write_atomic


def spec(folder: Path, cell: str) -> dict[str, Any]:
    """Return the content of kernel.json."""
    argv = [f"{folder}/bin/python", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    # The backend of a newer kernel, which may have started this one, is not in the stack.
    return {
        "argv": argv,
        "display_name": f"{folder.name} ({cell})",
        "language": "python",
        "env": {"MPLBACKEND": ""},
    }


def register(folder: Path, cell: str) -> str:
    """Register the kernel, and return its name. Two environments never have the same."""
    plain = "".join(letter if letter.isalnum() else "-" for letter in folder.name.lower())
    name = f"gpumatrix-{plain}-{digest(str(folder))[:6]}"
    path = Path(
        os.environ.get("JUPYTER_DATA_DIR") or user_data_path("jupyter"), "kernels", name, "kernel.json"
    )
    earlier = json.loads(path.read_bytes()) if path.exists() else {}
    wanted = spec(folder, cell)
    write_atomic(path, json.dumps(wanted | earlier | {"display_name": wanted["display_name"]}, indent=1))
    return name
