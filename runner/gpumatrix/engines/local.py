"""The engine for hosts with no Docker: components in the cache, and the suite as a child process."""

import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gpumatrix.engines import cards
from gpumatrix.engines.active_runs import ActiveRun
from gpumatrix.engines.base import (
    COMPILER_CACHE,
    MAX_REPORT,
    Access,
    DiskPlan,
    DoctorLine,
    Engine,
    SuiteExit,
    SuiteSpec,
    cache_of,
    passed_variables,
)
from gpumatrix.engines.cards import Card
from gpumatrix.project import Project, trial
from gpumatrix.project.files import ProjectSnapshot
from gpumatrix.project.links import data_linked, places_on_host
from gpumatrix.stacks import environment, sizes
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.packages import building
from gpumatrix.stacks.store import Store, clean_environment
from gpumatrix.util import cache_folder, confinement, process
from gpumatrix.util.digests import digest, folder_digest
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES, store_dir
from gpumatrix.util.settings import Settings
from gpumatrix.util.sizes import parse_size
from gpumatrix.util.versions import parts


def _driver_folders() -> list[str]:
    """Return the folders of LD_LIBRARY_PATH that have the driver. On clusters it is often only there."""
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return [name for name in folders if os.path.exists(f"{name}/libcuda.so.1") and "stubs" not in name]


def _driver_library_version() -> str:
    """Return the version in the name of the libcuda that a cell would load, or an empty string."""
    script = "import ctypes; ctypes.CDLL('libcuda.so.1'); print(open('/proc/self/maps').read())"
    path = ":".join(filter(None, [*_driver_folders(), os.environ.get("LD_LIBRARY_PATH")]))
    variables = {**os.environ, "LD_LIBRARY_PATH": path}
    maps = subprocess.run([sys.executable, "-S", "-c", script], env=variables, capture_output=True).stdout
    match = re.search(rb"/libcuda\.so\.(\d{3}\.[\d.]+)", maps)
    return match[1].decode() if match else ""


def _start_driver() -> None:
    """Have the driver make its device nodes. It does so through a setuid program, which confinement stops."""
    if not os.path.exists("/dev/nvidia-uvm") and shutil.which("nvidia-modprobe"):
        subprocess.run(
            ["nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0"], capture_output=True
        )


def _compiler_cache(name: str) -> Path:
    folder = store_dir() / "compiler-cache" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _why_not_link(path: str) -> str:
    if confinement.guards(path):
        return ""
    return f"Nothing on this host would keep the command from changing the rest. {confinement.REMEDY}"


def missing_system_packages(names: Sequence[str]) -> list[str]:
    """Return the Debian packages among `names` that this host has not installed, as far as dpkg can tell."""
    if not names or not shutil.which("dpkg-query"):
        return []
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.replace(",", " ").splitlines()
    installed = {word for line in lines if line.startswith("installed ") for word in line.split()}
    return [name for name in names if name not in installed]


def require_a_plain_path(folder: Path, advice: str) -> None:
    if unsafe := re.search(r"[^\w@+=./-]", str(folder), re.ASCII):
        raise InputError(f"Theano cannot compile under {folder}, which has {unsafe[0]!r} in it. {advice}")


class LocalEngine(Engine):
    """Makes each cell a folder of links to installed components. A project's trial is confined in it."""

    name = "local"

    def __init__(self, settings: Settings, jobs: int = 2) -> None:
        system = (platform.system(), platform.machine())
        if system != ("Linux", "x86_64") or parts(platform.libc_ver()[1]) < (2, 28):
            raise HostError(
                "The local engine needs x86-64 Linux with glibc 2.28 or later. Use a Docker engine."
            )
        require_a_plain_path(store_dir(), "Set GPUMATRIX_CACHE to a path without it.")
        cache_folder.require_executable()
        super().__init__(settings, jobs)
        self._store = Store(settings, jobs)
        self._active_run = ActiveRun()

    def cards(self, verify: bool = False) -> list[Card]:
        # NVIDIA's forward-compatibility package puts a newer driver library in front of the kernel's driver.
        detected = cards.detect()
        library = _driver_library_version() if detected else ""
        # A simulated card's version keeps its suffix, which marks its records.
        return [
            replace(
                card, driver=max(card.driver, library + "".join(card.driver.partition("-")[1:]), key=parts)
            )
            for card in detected
        ]

    def image_key(self, locked: LockedCell) -> str:
        keys = [component.key for component in locked.components]
        setup = environment.variables(locked.cell, ""), environment.theanorc_files(locked.cell)
        return digest(keys, setup, folder_digest(IMAGES / "smoke"))[:12]

    def root(self, locked: LockedCell) -> Path:
        """Return the cell's folder, which has a link to each component."""
        return store_dir() / "cells" / self.image_key(locked)

    def image_id(self, locked: LockedCell) -> str | None:
        folders = [self.root(locked), *map(self._store.path, locked.components)]
        return f"local:{self.image_key(locked)}" if all(folder.exists() for folder in folders) else None

    def prepare(self, cells: Sequence[LockedCell]) -> DiskPlan:
        artifacts = {
            locked.cell.id: {
                c.key: sizes.installed(c) for c in locked.components if not self._store.path(c).exists()
            }
            for locked in cells
        }
        return DiskPlan(artifacts, [store_dir()], self._store.remove)

    def build(self, locked: LockedCell, log: Log) -> str:
        cell, root = locked.cell, self.root(locked)
        if cell.source.in_base_image:
            raise HostError(f"This cell takes CUDA from the image {cell.base}, so it needs --engine docker.")
        if missing := missing_system_packages(locked.apt):
            raise HostError(
                f"The project needs system packages that this host lacks: {', '.join(missing)}. "
                f"Run `sudo apt-get install {' '.join(missing)}`, or use --engine docker."
            )
        if locked.apt and not shutil.which("dpkg-query"):
            log.step(f"this host has no dpkg, so make sure that it has {', '.join(locked.apt)}")
        self._store.ensure_all(locked.components, log)
        if cell.compiler == "system":
            self._check_system_compiler(locked)
        with process.wait_for_flock(root.with_suffix(".lock")):
            if not root.exists():
                partial = root.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)
                shutil.copytree(
                    IMAGES / "smoke", partial / "suite/smoke", ignore=shutil.ignore_patterns("__py*")
                )
                for component in locked.components:
                    (partial / component.kind).symlink_to(self._store.path(component))
                compiled = str(store_dir() / "compiled" / root.name)
                for name, content in environment.theanorc_files(cell, str(root), compiled).items():
                    (partial / name).write_bytes(content)
                partial.rename(root)
        return f"local:{root.name}"

    def _check_system_compiler(self, locked: LockedCell) -> None:
        """Raise HostError if nvcc would refuse the host's g++, so that the stack is not blamed for it."""
        cell, newest = locked.cell, locked.cell.toolkit.max_gcc
        compiler = shutil.which("g++", path=environment.SYSTEM_PATH)
        version = (
            subprocess.run([compiler, "-dumpversion"], capture_output=True, text=True).stdout
            if compiler
            else ""
        )
        if not version or (newest and parts(version)[: len(parts(newest))] > parts(newest)):
            limit = f" to be {newest} or older" if newest else ""
            raise HostError(
                f"CUDA {cell.toolkit.version} needs the system's g++{limit}, "
                f"and this host has {version.strip() or 'none'}. Use --engine docker, "
                "whose base image has one."
            )

    def _variables(self, locked: LockedCell) -> dict[str, str]:
        """Return the environment variables for running in the cell on this host."""
        variables = environment.variables(locked.cell, str(self.root(locked)))
        # /usr/local is where a host has its own CUDA, whose nvcc must not be taken for the cell's.
        variables["PATH"] = variables["PATH"].replace(":/usr/local/sbin:/usr/local/bin:", ":")
        variables["LD_LIBRARY_PATH"] = ":".join([variables["LD_LIBRARY_PATH"], *_driver_folders()])
        return variables | {"PYTHONDONTWRITEBYTECODE": "1"}

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._active_run.folder, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def _copy_project(self, project: ProjectSnapshot, folder: Path) -> tuple[list[str], dict[str, Path]]:
        """Make a trial's copy. Return the host's paths that the command needs besides, and the grafts."""
        absolute = {name: path for name, path in project.project.data.items() if name.startswith("/")}
        in_place = [name for name, path in absolute.items() if Path(name).resolve() == path]
        if reason := next(filter(None, map(_why_not_link, in_place)), ""):
            raise HostError(f"Data at an absolute path cannot be copied. {reason}, or give a relative path.")
        grafts = {name: trial.copy_of_absolute(name, folder) for name in absolute if name not in in_place}
        if grafts and not confinement.can_graft():
            raise HostError(f"This host cannot show a trial data at {min(grafts)}. {confinement.REMEDY}.")
        layout = trial.lay_out(project, parse_size(self._settings.copy_limit), _why_not_link)
        under = tuple(f"{name}/" for name in in_place)
        trial.copy((entry for entry in layout.entries if not f"{entry.name}/".startswith(under)), folder)
        return [*in_place, *layout.linked], grafts

    def run_suite(self, locked: LockedCell, spec: SuiteSpec, log: Log) -> SuiteExit:
        with self._scratch() as home:
            variables = passed_variables() | {name: os.environ[name] for name in {"TZ"} & {*os.environ}}
            variables |= self._variables(locked)
            cache = _compiler_cache(spec.cache_name) if spec.cache_name else None
            variables |= spec.variables(str(cache), variables["PATH"])
            variables["CUDA_VISIBLE_DEVICES"] = spec.card.uuid if spec.card else ""
            variables["PYTHONNOUSERSITE"] = "1"
            job = spec.make_job(str(home / "project")).text()
            argv = [str(self.root(locked) / "python/bin/python"), "-m", "smoke", job, str(home / "out")]
            status: int | None
            try:
                if spec.is_trusted:
                    variables |= {"HOME": str(home), "TMPDIR": str(home)}
                    variables["THEANO_FLAGS"] = f"base_compiledir={home}/theano"
                    status = process.run(argv, log.write, spec.timeout, variables, home)
                else:
                    linked, grafts = (
                        self._copy_project(spec.project, home / "project") if spec.project else ([], {})
                    )
                    visible = [str(store_dir()), *_driver_folders(), *linked]
                    if spec.card:
                        _start_driver()
                    status = confinement.run(
                        argv,
                        log.write,
                        spec.timeout,
                        variables,
                        home,
                        visible=visible,
                        cache=cache,
                        grafts=grafts,
                    )
                    if spec.project and not (home / "out").is_symlink():
                        spec.take_written(home / "out/written")
                        spec.take_compiled(home / "out/compiled")
            except process.TimeoutExpired:
                status = None
            report = home / "out/report.json"
            return SuiteExit(
                status,
                report.read_bytes() if report.exists() and report.stat().st_size <= MAX_REPORT else None,
            )

    def build_wheel(
        self, below: LockedCell, with_cuda: bool, arguments: Sequence[str], folder: Path, log: Log
    ) -> int:
        return building.on_host(self._settings, below, with_cuda, arguments, folder, log)

    def shell(self, locked: LockedCell, argv: Sequence[str], project: Project, access: Access) -> int:
        variables = clean_environment() | self._variables(locked)
        variables |= environment.pip_variables(locked.cell, str(project.folder), variables["PATH"])
        (store_dir() / "compiled").mkdir(exist_ok=True)
        variables[COMPILER_CACHE] = str(_compiler_cache(cache_of(project)))
        variables["PS1"] = f"({locked.cell.id}) \\w\\$ "
        variables |= environment.shell_variables(
            project, locked.cell, str(project.folder), bool(cards.detect())
        )
        argv = argv or ["bash", "--norc"]
        with data_linked(project.folder, places_on_host(project)):
            # Leave Ctrl-C to the command. A handler, unlike SIG_IGN, is not inherited.
            previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
            try:
                return subprocess.run(argv, env=variables, cwd=project.folder / project.workdir).returncode
            except FileNotFoundError:
                raise InputError(f"There is no command {argv[0]!r} in {locked.cell.id}.") from None
            finally:
                signal.signal(signal.SIGINT, previous_handler)

    def close(self) -> None:
        self._active_run.close()

    def self_check(self) -> Iterator[DoctorLine]:
        name = confinement.mechanism()
        yield ("ok", f"A project's code is confined by {name}.") if name else ("note", confinement.UNCONFINED)

    @classmethod
    def clean(cls, dry_run: bool) -> Iterator[str]:
        """Remove the whole cache: this engine's cells are folders in it."""
        if store_dir().exists():
            if not dry_run:
                shutil.rmtree(store_dir())
            yield str(store_dir())
