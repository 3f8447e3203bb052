"""python3 -m installer LOCK FOLDER [--patches FOLDER] [--python PROGRAM] [--python-path FOLDER]

With --download-only, FOLDER gets the lock's files as they are.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import PREFIX, InstallError, conda, deb, decoder, layout, patch, runfile
from .download import File, fetch
from .unpack import Place, decompressed, untar, unzip

DOWNLOADS_AT_ONCE = 4
_SHEBANG = re.compile(rb"\A#!(\S*python\S*|/bin/sh\n'{3}exec' .*\n' '{3})")  # the second for a long path


def _under(pattern: str, replacement: str) -> Place:
    """Keeps the members whose names start with `pattern`, and renames that start."""
    return lambda name: re.sub(pattern, replacement, name, count=1) if re.match(pattern, name) else None


def _unpack(kind: str, file: File, archive: Path, root: Path, site_packages: str) -> None:
    if file["source"] == "conda-forge":
        conda.install(archive, root, f"{PREFIX}/{kind}", layout.wanted(kind), site_packages)
    elif file["source"] == "debian":
        deb.install(archive, root, layout.wanted(kind))
    elif kind == "theano":
        with decompressed(archive) as stream:
            untar(stream, root, _under(r"[^/]+/(?=theano/|\w+\.egg-info/|.*LICENSE)", ""))
    elif archive.suffix == ".whl":  # headers, for a toolkit whose package has none
        unzip(archive, root, _under(r"nvidia/\w+/include/(?!.*\.py$)", "include/"))
    elif kind in ("cuda", "libraries"):
        runfile.install(archive, root, layout.wanted(kind))
    else:
        with decompressed(archive) as stream:
            untar(stream, root, _cudnn_member)


def _cudnn_member(name: str) -> str | None:
    """NVIDIA's tarballs have had three layouts, so a member's own name decides."""
    base = os.path.basename(name)
    folder = "include" if base.endswith(".h") else "lib" if ".so" in base else "licenses"
    return None if base.endswith(".a") else f"{folder}/{base}"


def _install_extras(archives: list[Path], root: Path, python: str) -> None:
    options = [
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--no-cache-dir",
        "--disable-pip-version-check",
    ]
    command = [python, "-s", "-m", "pip", "--isolated", "install", *options, "--target", str(root)]
    # A package's setup.py runs here. These are the host's, and were only for this Python to start.
    variables = {k: v for k, v in os.environ.items() if k not in ("LD_LIBRARY_PATH", "PYTHONUSERBASE")}
    if subprocess.run([*command, *map(str, archives)], env={**variables, "CC": "gcc"}).returncode:
        raise InstallError("pip could not install the project's packages; its output is above.")
    for script in filter(Path.is_file, root.glob("bin/*")):  # pip wrote the path that Python had just now
        script.write_bytes(_SHEBANG.sub(b"#!/usr/bin/env python", script.read_bytes()))
    for name in ("theano", "numpy", "scipy", "pygpu"):
        if (root / name).exists():
            raise InstallError(
                f"One of the project's packages brings its own {name}, and the cell's must stay."
            )


def _compile(python: str, folder: Path) -> None:
    """Components are read-only where they run, so each process would compile the sources again."""
    subprocess.run(
        [python, "-s", "-m", "compileall", "-q", "-x", "/tests?/", str(folder)], capture_output=True
    )


def install(lock_file: Path, root: Path, patches: Path | None, python: str) -> None:
    lock = json.loads(lock_file.read_bytes())
    kind, files = lock["kind"], lock["files"]
    versions = [re.match(r"linux-64/python-(\d\.\d+)", file["file"]) for file in files]
    site_packages = "".join(f"lib/python{found[1]}/site-packages" for found in versions if found)
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root, prefix=".downloads-", ignore_cleanup_errors=True) as downloads:
        pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)
        try:
            # Downloads run ahead; unpacking keeps the lock's order, since a later package may overwrite.
            fetched = pool.map(lambda file: fetch(file, Path(downloads), lock_file.parent), files)
            if decoder.is_wanted(files):
                decoder.provide(Path(downloads), lock_file.parent)
            if kind == "extras":
                _install_extras(list(fetched), root, python)
            for file, archive in zip(files, fetched, strict=False):
                _unpack(kind, file, archive, root, site_packages)
                print(f"installed {archive.name}", flush=True)
                archive.unlink()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    for diff in sorted(patches.glob("*.patch")) if patches else []:
        patch.apply(diff, root)
        print(f"applied {diff.name}", flush=True)
    layout.finish(kind, root)
    if kind == "python":
        _compile(str(root / "bin/python"), (root / site_packages).parent)
    elif kind == "theano":
        _compile(python, root)


def download(lock_file: Path, folder: Path) -> None:
    files = [file for file in json.loads(lock_file.read_bytes())["files"] if file["source"] != "vendored"]
    folder.mkdir(parents=True, exist_ok=True)
    pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)
    try:
        for archive in pool.map(lambda file: fetch(file, folder, lock_file.parent), files):
            print(f"fetched {archive.name}", flush=True)
        if decoder.is_wanted(files):
            decoder.download(folder, lock_file.parent)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="installer", description=__doc__)
    parser.add_argument("lock", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--patches", type=Path, help="diffs to apply, in the order of their names")
    parser.add_argument("--python", default=f"{PREFIX}/python/bin/python", help="the stack's Python")
    parser.add_argument("--python-path", default="", help="its PYTHONPATH")
    parser.add_argument("--download-only", action="store_true", help="install nothing")
    options = parser.parse_args()
    # From here on, only the stack's Python reads these.
    os.environ.pop("PYTHONHOME", None)
    os.environ["PYTHONPATH"] = options.python_path
    os.umask(0o022)
    try:
        if options.download_only:
            download(options.lock, options.folder)
        else:
            install(options.lock, options.folder.absolute(), options.patches, options.python)
    except (InstallError, OSError) as error:
        print(f"error: {error}", flush=True)
        os._exit(1)  # without waiting for downloads that are still running
    sys.exit(0)


if __name__ == "__main__":
    main()
