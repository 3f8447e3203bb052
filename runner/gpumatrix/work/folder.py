"""Writes a cell as a folder that behaves as a virtual environment does, and needs nothing outside itself.

bin/        python, pip, activate, and the programs of the packages
lib/        what the user's pip installs
stack/      the cell's components
compiled/   its compiler cache
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gpumatrix.engines.base import COMPILER_CACHE, cache_of
from gpumatrix.engines.local import LocalEngine, require_a_plain_path
from gpumatrix.project import Project, links, secrets
from gpumatrix.stacks import environment
from gpumatrix.stacks.locked import OF_CUDA, LockedCell
from gpumatrix.stacks.templates import template
from gpumatrix.util.console import say
from gpumatrix.util.digests import digest, folder_digest
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.files import flock, unused_path, write_atomic
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES, store_dir

RECORD = "gpumatrix-env.json"
_NEVER_EDITED = (*OF_CUDA, "toolchain", "tools")  # so their gigabytes can be hard links
_LISTS = {"PATH": ":", "LD_LIBRARY_PATH": ":", "PYTHONPATH": ":", "THEANO_FLAGS": ","}


def check(folder: Path) -> None:
    """Raise InputError if an environment cannot be written there."""
    require_a_plain_path(folder, "Choose an --out without it.")
    if folder.exists() and not (folder / RECORD).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds files that `env` did not write. Choose another --out.")


def _scripts(locked: LockedCell, project: Project, folder: Path, programs: list[str]) -> dict[str, str]:
    """Return the text of each file of bin/."""
    cell, stack = locked.cell, folder / "stack"
    fixed = environment.variables(cell, str(stack)) | environment.project_variables(
        project, cell, str(project.folder)
    )
    fixed["PATH"] = f"{folder}/bin:" + fixed["PATH"].replace(f":{environment.SYSTEM_PATH}", "")
    fixed["PATH"] = fixed["PATH"].replace(f":{stack}/extras/bin", "")
    fixed |= {"PYTHONUSERBASE": str(folder), "PIP_USER": "1", COMPILER_CACHE: f"{folder}/compiled"}
    if "MPLBACKEND" not in project.env:
        del fixed["MPLBACKEND"]
    fixed = {name: shlex.quote(value) for name, value in fixed.items()}
    first = {name: (fixed.pop(name), separator) for name, separator in _LISTS.items() if name in fixed}
    yours = {*project.env, "THEANORC", "LANG", COMPILER_CACHE}  # the user's own values stand
    defaults = {name: fixed.pop(name) for name in sorted(yours & fixed.keys())}
    python = template("env/python.j2").render(
        cell=cell, stack=stack, fixed=fixed, first=first, defaults=defaults
    )
    start = f"#!/bin/sh\nexec {folder}/bin/python"
    # An old `jupyter` would hide the user's own, and start a server of the project's age.
    scripts = {
        name: f'{start} {stack}/extras/bin/{name} "$@"\n' for name in programs if "jupyter" not in name
    }
    for ending in ("", cell.python[0], cell.python):
        scripts |= {f"python{ending}": python, f"pip{ending}": f'{start} -m pip "$@"\n'}
    return scripts | {"activate": template("env/activate.j2").render(folder=folder, name=folder.name)}


def _python_programs(root: Path) -> list[str]:
    paths = (path for path in sorted(root.glob("extras/bin/*")) if path.is_file())
    return [
        path.name
        for path in paths
        if re.fullmatch(r"[\w.+-]+", path.name) and path.read_bytes().startswith(b"#!/usr/bin/env python")
    ]


def _copy(source: Path, target: Path, may_link: bool) -> None:
    is_near = source.stat().st_dev == target.parent.stat().st_dev
    for how in ["--link"] * (may_link and is_near) + ["--reflink=auto"]:
        shutil.rmtree(target, ignore_errors=True)
        done = subprocess.run(
            ["cp", "-dR", "--preserve=mode,timestamps", how, source, target], capture_output=True
        )
        if not done.returncode:
            return
    reason = done.stderr.decode(errors="replace").partition("\n")[0]
    raise HostError(f"{reason}. An environment needs a few gigabytes on a disk that has links and run bits.")


def _write_stack(locked: LockedCell, root: Path, folder: Path) -> Path:
    """Copy a built cell to a new folder beside `folder`/stack, and return that."""
    shutil.rmtree(partial := folder / "stack.partial", ignore_errors=True)
    partial.mkdir()
    for kind in ("suite", *(component.kind for component in locked.components)):
        _copy((root / kind).resolve(), partial / kind, kind in _NEVER_EDITED)
    for name, content in environment.theanorc_files(
        locked.cell, f"{folder}/stack", f"{folder}/.theano"
    ).items():
        (partial / name).write_bytes(content)
    [packages] = {path.resolve() for path in partial.glob("python/lib/python*/site-packages")}
    shutil.copy(IMAGES / "env/gpumatrix_env.py", packages)
    (packages / "gpumatrix_env.pth").write_text("import gpumatrix_env\n")
    return partial


def _state(path: Path) -> str:
    """Return a hash that changes with a file, or with any in a folder but Python's compiled ones."""
    inside = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    files = sorted(one for one in (inside if path.is_dir() else [path]) if one.suffix != ".pyc")
    return digest([(str(one), one.lstat().st_size, int(one.lstat().st_mtime)) for one in files])


def _make_way(folder: Path, names: Iterable[str], written: Mapping[str, str]) -> None:
    """Remove what is as an earlier `env` wrote it. Keep anything else under a new name, and say so."""
    for name in dict.fromkeys(name for name in (*written, *names) if os.path.lexists(folder / name)):
        if _state(path := folder / name) != written.get(name):
            kept = path.rename(unused_path(Path(f"{path}.orig")))
            say(f"{path} has your edits, and is kept as {kept.name}.")
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _link_data(project: Project, earlier: Mapping[str, str]) -> dict[str, str]:
    """Put links to the data in place of the earlier ones, and return them."""
    for path, target in earlier.items():
        if os.path.islink(path) and os.readlink(path) == target:
            os.unlink(path)
    places = links.places_on_host(project)
    made = {str(link): str(places[link]) for link in links.link_for_good(places)}
    for link, source in places.items():
        if link.resolve() != source:
            say(f"warning: {link} is there already, so the project reads that, and not {source}.")
        elif str(link) in made.keys() - earlier.keys():
            say(f"{link} is now a link to the project's data.")
    return made


def write(engine: LocalEngine, locked: LockedCell, project: Project, folder: Path) -> None:
    """Write the environment, or bring an earlier one up to date. What pip has installed there stays."""
    engine.build(locked, Log(say))
    root, cell = engine.root(locked), locked.cell
    files = {
        f"bin/{name}": text
        for name, text in _scripts(locked, project, folder, _python_programs(root)).items()
    }
    files |= {
        "pyvenv.cfg": f"home = {folder}/stack/python/bin\nversion = {cell.python}\n",
        ".gitignore": "*\n",
    }
    key = digest(root.name, files, folder_digest(IMAGES / "env"))
    if not (folder / RECORD).exists():
        write_atomic(folder / RECORD, "{}")
    with flock(folder / ".lock"):
        record = read(folder)
        record["links"] = _link_data(project, record.get("links", {}))
        write_atomic(folder / RECORD, json.dumps(record))
        if record.get("key") != key:
            say(f"copying {cell.id} to {folder}")
            partial = _write_stack(locked, root, folder)
            _make_way(folder, ["stack", *files], record.get("files", {}))
            partial.rename(folder / "stack")
            for name, text in files.items():
                write_atomic(folder / name, text)
                (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
            record |= {"key": key, "cell": cell.id, "kernel": any(root.glob("extras/ipykernel"))}
            record["files"] = {name: _state(folder / name) for name in ("stack", *files)}
            write_atomic(folder / RECORD, json.dumps(record))
        trials = store_dir() / "compiler-cache" / cache_of(project)
        if trials.exists() and not (folder / "compiled").exists():
            _copy(trials, folder / "compiled", False)
    if names := secrets.removed(project).secrets:
        say(f"An environment stores no secret. Export these before you use it: {', '.join(names)}.")


def read(folder: Path) -> dict[str, Any]:
    """Return what `write` has noted of an environment. Raise InputError if the folder is none."""
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"{folder} is no environment. Write one with: gpumatrix env CELL --kernel --out DIR"
        ) from None
