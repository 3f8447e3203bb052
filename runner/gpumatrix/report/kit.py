"""What a visitor needs beside the site: gpumatrix's own wheel, and the notebooks for a free GPU."""

import base64
import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from gpumatrix.report import repository
from gpumatrix.util.output_folders import KIT
from gpumatrix.util.paths import DATA, DEFAULT_MATRIX, IMAGES, PACKAGE, SHIPPED_RESULTS

_NOTEBOOKS = DATA / "notebooks"
_WHEEL_FILE = "Wheel-Version: 1.0\nGenerator: gpumatrix\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def wheel_path() -> str:
    """Return the wheel's path from the site's folder."""
    return f"{KIT}/gpumatrix-{metadata.version('gpumatrix')}-py3-none-any.whl"


def _members() -> Iterator[tuple[str, Path]]:
    """Yield the package's files under their names in a wheel, from a checkout or from an installed wheel."""
    data = [*IMAGES.rglob("*"), *_NOTEBOOKS.glob("*.ipynb"), DEFAULT_MATRIX, SHIPPED_RESULTS]
    for path in sorted({*PACKAGE.rglob("*"), *data}):
        inside = path.relative_to(PACKAGE) if PACKAGE in path.parents else "_data" / path.relative_to(DATA)
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in inside.parts):
            yield f"gpumatrix/{inside.as_posix()}", path


@cache
def _wheel() -> bytes:
    """Pack the running gpumatrix again. A build would need its source tree and the network."""
    installed = metadata.distribution("gpumatrix")
    info = f"gpumatrix-{installed.version}.dist-info"
    files = {name: (path.read_bytes(), path.stat().st_mode & 0o100) for name, path in _members()}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode(), 0
    files[f"{info}/WHEEL"] = _WHEEL_FILE.encode(), 0
    record = "".join(
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()[:-1]},"
        f"{len(content)}\n"
        for name, (content, _) in files.items()
    )
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode(), 0
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, (content, runs) in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if runs else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, 1)
    return stream.getvalue()


def _notebook(path: Path) -> bytes:
    """Return a notebook that installs gpumatrix from its repository, where that is known."""
    notebook, address = json.loads(path.read_bytes()), repository.address()
    settings = notebook["cells"][1]["source"]
    settings[0] = settings[0].replace('""', f'"git+{address}"' if address else '""', 1)
    return json.dumps(notebook, indent=1).encode()


def files() -> dict[str, bytes]:
    """Return each file by its path from the site's folder."""
    notebooks = {f"{KIT}/{path.name}": _notebook(path) for path in sorted(_NOTEBOOKS.glob("*.ipynb"))}
    return {wheel_path(): _wheel(), **notebooks}
