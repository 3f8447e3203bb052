"""Other ways to build the cells. All use gpumatrix's lock files and installer, so all make the same files."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from gpumatrix.engines.docker.base_images import BOOTSTRAPPED
from gpumatrix.engines.docker.client import read_events
from gpumatrix.stacks import dockerfile
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.lockfile import LockedFile
from gpumatrix.stacks.templates import template
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES
from gpumatrix.util.settings import Settings
from tools.bench.daemon import Daemon

BUILDX = "docker-buildx 0.17.*"  # has `network` in bake files, and still speaks to Docker 20.10
_PLUGIN = "cli-plugins/docker-buildx"


def write_contexts(
    cells: Sequence[LockedCell], settings: Settings, folder: Path, layered: bool
) -> list[Path]:
    """Write a build context for each cell with the baseline's Dockerfile, and return their folders."""
    for locked in cells:
        mirrors, target = dockerfile.mirrors(locked, settings), folder / locked.cell.id
        context = dockerfile.BuildContext(locked, None, BOOTSTRAPPED, mirrors, settings.certificates, target)
        target.mkdir(parents=True)
        context.write()
        text = template("baseline.j2").render(
            context.template_variables(), layered=layered, no_mirrors=lambda _: []
        )
        (target / "Dockerfile").write_text(text)
    return [folder / locked.cell.id for locked in cells]


def build_sequentially(daemon: Daemon, folders: Sequence[Path]) -> None:
    """Build the contexts one after another with the classic builder."""
    for folder in folders:
        events = daemon.api.build(str(folder), tag=folder.name, rm=True, decode=True, network_mode="host")
        read_events(events, Log(), f"building {folder.name}")


def install_buildx(settings: Settings, scratch: Path) -> Path:
    """Install buildx once, and return a folder for DOCKER_CONFIG under which `docker` finds it."""
    import rattler

    async def install() -> None:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve([settings.conda_channel], [BUILDX], virtual_packages=system)
        await rattler.install(records, scratch / "buildx", scratch / "packages", show_progress=False)

    config = scratch / "docker-config"
    if not (config / _PLUGIN).exists():
        asyncio.run(install())
        (config / _PLUGIN).parent.mkdir(parents=True, exist_ok=True)
        (config / _PLUGIN).symlink_to((scratch / "buildx/bin/docker-buildx").absolute())
    return config


def prepare_bake(folders: Sequence[Path], settings: Settings, scratch: Path) -> Callable[[Daemon], None]:
    """Install buildx, and return a function that builds the contexts with `buildx bake`."""
    config = install_buildx(settings, scratch)
    targets = {
        f"cell{number}": {"context": str(folder), "tags": [folder.name], "network": "host"}
        for number, folder in enumerate(folders)
    }
    (scratch / "bake.json").write_text(json.dumps({"target": targets}))

    def bake(daemon: Daemon) -> None:
        environment = {**os.environ, "DOCKER_HOST": daemon.address, "DOCKER_CONFIG": str(config)}
        argv = [
            str(config / _PLUGIN),
            "bake",
            "--allow=network.host",
            "-f",
            str(scratch / "bake.json"),
            *targets,
        ]
        subprocess.run(argv, env=environment, check=True, capture_output=True, text=True)

    return bake


def _fetch_and_unpack(kind: str, file: LockedFile, folder: Path) -> None:
    sys.path.append(str(IMAGES))
    from installer.__main__ import _unpack
    from installer.download import fetch

    folder.mkdir(parents=True)
    archive = fetch(file.model_dump(), folder)
    _unpack(kind, file.model_dump(), archive, folder, "site-packages")
    archive.unlink()


def prepare_floor(cells: Sequence[LockedCell], settings: Settings, folder: Path) -> Callable[[], None]:
    """Return a function that only downloads and unpacks, as a lower bound for an install.

    It takes each distinct package once, largest first, four at a time, and writes only what a cell keeps.
    """
    os.environ.update(settings.mirrors({"conda-forge", "pypi"}))
    files = {file: part.kind for locked in cells for part in locked.components for file in part.lock.files}
    ordered = sorted(files, key=lambda file: -(file.size or 0))
    shutil.rmtree(folder, ignore_errors=True)

    def work() -> None:
        with ProcessPoolExecutor(4) as pool:
            kinds, folders = [files[file] for file in ordered], [folder / file.sha256 for file in ordered]
            list(pool.map(_fetch_and_unpack, kinds, ordered, folders))

    return work
