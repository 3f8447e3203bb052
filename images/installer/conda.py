"""Installs a conda package without conda. Link scripts are not run: NVIDIA's only print its licence."""

import json
import re
import shlex
import tempfile
import zipfile
from pathlib import Path

import zstandard

from .unpack import CHUNK, Place, decompressed, untar

_NOTES = {"info/paths.json", "info/has_prefix"}
_OLD_PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"


def _placeholders(info: Path) -> list[tuple[str, str, str]]:
    """Files that hold the folder they were built in: (placeholder, text or binary, path)."""
    if (info / "paths.json").exists():
        paths = json.loads((info / "paths.json").read_bytes())["paths"]
        marked = [entry for entry in paths if entry.get("prefix_placeholder")]
        return [
            (entry["prefix_placeholder"], entry.get("file_mode", "text"), entry["_path"]) for entry in marked
        ]
    if not (info / "has_prefix").exists():
        return []
    rows = [shlex.split(line) for line in (info / "has_prefix").read_text().splitlines() if line]
    return [(row[0], row[1], row[2]) if len(row) == 3 else (_OLD_PLACEHOLDER, "text", row[0]) for row in rows]


def _replace(path: Path, placeholder: bytes, prefix: bytes, binary: bool) -> None:
    content = path.read_bytes()
    if binary:  # a C string keeps its length, so that nothing after it moves
        content = re.sub(
            re.escape(placeholder) + b"[^\0]*",
            lambda found: found[0].replace(placeholder, prefix).ljust(len(found[0]), b"\0"),
            content,
        )
    else:
        content = re.sub(b"\\A#!" + re.escape(placeholder) + b"/bin/", b"#!/usr/bin/env ", content)
        content = content.replace(placeholder, prefix)
    path.write_bytes(content)


def install(archive: Path, root: Path, prefix: str, wanted: Place, site_packages: str) -> None:
    with tempfile.TemporaryDirectory(dir=root, prefix=".info-") as folder:
        info = Path(folder)

        def place(name: str) -> str | None:
            if name in _NOTES:
                return f"{info.name}/{name.removeprefix('info/')}"
            if name.startswith("info/licenses/"):
                package = archive.name.rsplit("-", 2)[0]
                return f"licenses/{package}/{name.removeprefix('info/licenses/')}"
            if name.startswith("info/"):
                return None
            if name.startswith("site-packages/"):  # a package for any Python
                name = site_packages + name.removeprefix("site-packages")
            return wanted(re.sub("^python-scripts/", "bin/", name))

        if archive.suffix == ".conda":
            with zipfile.ZipFile(archive) as bundle:
                for part in bundle.namelist():
                    if part.endswith(".tar.zst"):
                        reader = zstandard.ZstdDecompressor().stream_reader
                        with reader(bundle.open(part), read_size=CHUNK, read_across_frames=True) as stream:
                            untar(stream, root, place)
        else:
            with decompressed(archive) as stream:
                untar(stream, root, place)
        for placeholder, mode, name in _placeholders(info):
            if (placed := place(name)) and (root / placed).is_file() and not (root / placed).is_symlink():
                _replace(root / placed, placeholder.encode(), prefix.encode(), mode == "binary")
