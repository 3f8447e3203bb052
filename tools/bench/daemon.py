"""Runs a Docker engine in a scratch folder: empty when it starts, and gone when it stops. Needs root."""

import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import docker
import psutil

from gpumatrix.engines.docker.base_images import BOOTSTRAPPED
from gpumatrix.util.errors import HostError

_NO_BRIDGE = ["--iptables=false", "--ip-masq=false", "--ip-forward=false", "--bridge=none"]


class Daemon:
    """A private dockerd, as a context manager."""

    def __init__(self, folder: Path, base: Path | None = None) -> None:
        """`base` is a saved base image, loaded at the start."""
        self.folder, self._base = folder, base
        self.address = f"unix://{folder}/sock"

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        places = [
            f"--data-root={self.folder}/data",
            f"--exec-root={self.folder}/x",
            f"--pidfile={self.folder}/pid",
        ]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                ["dockerd", *places, "-H", self.address, *_NO_BRIDGE], stdout=log, stderr=log
            )
        for _ in range(600):
            try:
                self.api = docker.APIClient(self.address, timeout=600)
                return
            except docker.errors.DockerException:
                if self._process.poll() is not None:
                    break
                time.sleep(0.2)
        self.stop()
        raise HostError(f"dockerd did not start: {(self.folder / 'log').read_text()[-500:]}")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def processes(self) -> list[psutil.Process]:
        """Return the engine's processes. A container's descend from a shim, which has left dockerd."""
        roots = [
            process
            for process in psutil.process_iter(["cmdline"])
            if str(self.folder) + "/x" in " ".join(process.info["cmdline"] or ())
        ]
        found = set(roots)
        for root in roots:
            with suppress(psutil.Error):
                found.update(root.children(recursive=True))
        return list(found)

    def cpu_seconds(self) -> float:
        """Return the time that dockerd itself has had on a core: hashing, copying and exporting layers."""
        times = psutil.Process(self._process.pid).cpu_times()
        return float(times.user + times.system)

    def save_base(self, path: Path) -> None:
        with path.open("wb") as stream:
            stream.writelines(self.api.get_image(BOOTSTRAPPED))

    def __enter__(self) -> "Daemon":
        self.start()
        if self._base:
            with self._base.open("rb") as stream:
                list(self.api.load_image(stream))
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        for mount in self.folder.glob("x/netns/*"):  # dockerd leaves the host's network namespace mounted
            subprocess.run(["umount", mount], capture_output=True)
        shutil.rmtree(self.folder, ignore_errors=True)
