"""The installed components in the cache. A folder gets its final name only once it is complete."""

import os
import shutil
import site
import sys
import threading
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from gpumatrix.stacks.channels import CHANNELS
from gpumatrix.stacks.environment import search_paths
from gpumatrix.stacks.install_queue import InstallQueue
from gpumatrix.stacks.locked import Component
from gpumatrix.util import cache_folder, confinement, process
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import flock, write_atomic
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES, store_dir
from gpumatrix.util.settings import Settings

_OUR_PYTHON = ("PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH")


class FetchError(HostError):
    """A component could not be downloaded or installed."""


def installer_error(component: Component, reason: str) -> FetchError:
    """Return the error for the installer's last words, with advice if a download failed."""
    channels = [file.source for file in component.lock.files if Path(file.file).name in reason]
    needs_advice = channels and reason.startswith("Cannot fetch") and "GPUMATRIX_" not in reason
    advice = CHANNELS[channels[0]].advice if needs_advice else ""
    return FetchError(f"Could not install {component.name}. {reason} {advice}".strip())


def clean_environment() -> dict[str, str]:
    """Return this process's environment without the variables that would affect another Python or Theano."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "THEANO"))}


def build_variables(settings: Settings) -> dict[str, str]:
    """Return a package's build's variables. All that it learns of this host is the way to the index."""
    variables = {"PIP_CONFIG_FILE": "/dev/null", "LANG": "C.UTF-8", "CC": "gcc"}
    variables["SOURCE_DATE_EPOCH"] = "315532800"  # the same wheel each time
    variables["CFLAGS"] = "-g0"  # debugging information would name this host's folders
    return variables | index_variables(settings)


def index_variables(settings: Settings) -> dict[str, str]:
    """Return the variables by which pip reaches the package index."""
    variables = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    variables["PIP_INDEX_URL"] = settings.package_index
    if (index := urlsplit(settings.package_index)).scheme == "http":  # or pip would ignore it
        variables["PIP_TRUSTED_HOST"] = index.netloc.rpartition("@")[2]
    if settings.certificates:
        variables |= dict.fromkeys(("PIP_CERT", "SSL_CERT_FILE"), settings.certificates)
    return variables


class Store:
    """Installs each component once, and shares it among threads and runs. `jobs` limits parallel installs."""

    def __init__(self, settings: Settings, jobs: int = 2) -> None:
        cache_folder.require_writable()
        self.root = store_dir() / "components"
        self._settings = settings
        self._queue = InstallQueue(jobs)
        self._failed: dict[str, FetchError] = {}
        self._in_use: dict[str, ExitStack] = {}
        self._mutex = threading.Lock()

    def path(self, component: Component) -> Path:
        return self.root / component.key

    def environment(self, component: Component | None, needs: Sequence[Component]) -> dict[str, str]:
        """Return the environment for installing a component, or without one for building a package."""
        settings, paths = self._settings, {need.kind: self.path(need) for need in needs}
        with self._mutex:
            if component and component.kind != "extras":
                environment = clean_environment()
            else:
                environment = build_variables(settings)
            environment |= settings.mirrors(component.channels) if component else {}
        environment |= {"STALL_SECONDS": settings.stall_timeout, "PYTHONNOUSERSITE": "1"}
        if settings.certificates:
            environment["SSL_CERT_FILE"] = settings.certificates
        if "theano" in paths:  # packages are built on it
            environment |= search_paths(paths) | {"PYTHONPATH": str(paths["theano"])}
        return environment

    def _run_installer(self, component: Component, target: Path, flags: list[str | Path], log: Log) -> None:
        """Run the installer in a scratch folder beside `target`, and move the result into place."""
        scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}")
        argv = [sys.executable, "-m", "installer", scratch / "lock.json", scratch / "files", *flags]
        if component.patches:
            argv += ["--patches", scratch]
        environment = self.environment(component, component.needs)
        # The installer runs on our own Python, which may need its variables to start or to find zstandard.
        argv += ["--python-path", environment.pop("PYTHONPATH", "")]
        environment.pop("PYTHONNOUSERSITE")
        environment.pop("LD_LIBRARY_PATH", None)
        environment |= {name: os.environ[name] for name in _OUR_PYTHON if name in os.environ}
        environment["PYTHONUSERBASE"] = site.getuserbase()
        output, timeout = Log(), int(self._settings.build_timeout)
        try:
            scratch.mkdir(parents=True)
            (scratch / "lock.json").write_text(component.lock.text())
            for name, content in component.vendored_files().items():
                write_atomic(scratch / name, content)
            for patch in component.patches:
                shutil.copy(patch, scratch)
            if component.kind == "extras" and "--download-only" not in flags:  # it may run a setup.py
                status = confinement.run(argv, output.write, timeout, environment, scratch, IMAGES)
            else:
                status = process.run(argv, output.write, timeout, environment, IMAGES)
            if status:
                raise installer_error(component, output.last_line().removeprefix("error: "))
            (scratch / "files").rename(target)
        except process.TimeoutExpired:
            raise FetchError(
                f"Installing {component.name} timed out after {timeout} s (GPUMATRIX_BUILD_TIMEOUT)."
            ) from None
        finally:
            log.write(output.text().encode())
            shutil.rmtree(scratch, ignore_errors=True)

    def _install(self, component: Component, log: Log) -> None:
        cache_folder.require_executable()
        for stale in self.root.glob(f".{component.key}.*"):
            shutil.rmtree(stale, ignore_errors=True)
        python = next((need for need in component.needs if need.kind == "python"), None)
        flags: list[str | Path] = ["--python", self.path(python) / "bin/python"] if python else []
        self._run_installer(component, self.path(component), flags, log)

    def download(self, component: Component, folder: Path, log: Log) -> None:
        """Create `folder` with the component's files as their channels serve them."""
        self._run_installer(component, folder, ["--download-only"], log)

    def _mark_in_use(self, key: str) -> None:
        """Take a shared flock on a component, so that other runs cannot remove it."""
        with self._mutex:
            if key not in self._in_use:
                self._in_use[key] = ExitStack()
                self._in_use[key].enter_context(flock(self.root / ".locks" / f"{key}.use", shared=True))

    def ensure(self, component: Component, log: Log) -> Path:
        """Install the component and what it needs, if they are missing, and return its folder."""
        self._mark_in_use(component.key)
        if not self.path(component).exists():
            for need in component.needs:
                self.ensure(need, log)
            with process.wait_for_flock(self.root / ".locks" / f"{component.key}.install"):
                if component.key in self._failed:  # another cell has used up its retries
                    raise self._failed[component.key]
                if not self.path(component).exists():
                    with self._queue.turn(component):
                        log.step(f"installing {component.name}")
                        try:
                            self._install(component, log)
                        except FetchError as error:
                            self._failed[component.key] = error
                            raise
        return self.path(component)

    def ensure_all(self, components: Sequence[Component], log: Log) -> None:
        """Install components in parallel. Those from NVIDIA's site go first: they are likeliest to fail."""
        self._queue.enrol(components)
        for component in components:
            if component.is_often_unreachable:
                self.ensure(component, log)
        with ThreadPoolExecutor(len(components) or 1) as pool:
            list(pool.map(lambda component: self.ensure(component, log), components))

    def remove(self, key: str) -> None:
        """Remove a component, unless another run is using it."""
        with self._mutex:
            self._in_use.pop(key, ExitStack()).close()
        trash = self.root / f".{key}.{uuid.uuid4().hex[:8]}"
        try:
            with flock(self.root / ".locks" / f"{key}.use", wait=False):
                (self.root / key).rename(trash)
        except (BlockingIOError, FileNotFoundError):
            return
        shutil.rmtree(trash, ignore_errors=True)
