"""Runs one version of gpumatrix, and watches its processes."""

import compileall
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import click
import psutil

from gpumatrix.util.paths import DATA
from gpumatrix.util.settings import BOOTSTRAP
from tools.bench.daemon import Daemon

SIMCARD = DATA / "tests/simcard/simcard"
# Seconds between looks at the processes. Weighing them takes processor time from what is being measured.
_WATCH_INTERVAL, _MEMORY_INTERVAL = 0.25, 2
_ON_CARD = '"device": "cuda"'  # in the job of a suite that has the card
# The profile's kinds of program. All else counts as Python, which runs Theano, NVRTC and the simulated card.
_KINDS = {
    "g++": ("g++", "cc1", "cc1plus", "as"),
    "linker": ("ld", "collect2"),
    "nvcc": ("nvcc", "cicc", "cudafe++", "ptxas", "fatbinary"),
}


def _kind(name: str, words: list[str]) -> str:
    if name == "cc1plus" and "-E" in words:
        return "preprocessor"
    return next((kind for kind, names in _KINDS.items() if name in names), "Python")


@dataclass
class Usage:
    """What one command printed and used."""

    output: str = ""
    own_memory: int = 0  # the peak of the command's own process, in bytes
    memory: int = 0  # the peak of the sum over it, its descendants and the engine; shared pages count once
    largest_compiler: int = 0  # the peak of any one compiler's process
    card_seconds: float = 0  # for how long some suite had a card
    profile: dict[str, float] = field(default_factory=dict)  # seconds on a core, by kind of program

    def weigh(self, command: psutil.Process, engine: list[psutil.Process]) -> None:
        """Add one look at the processes' memory."""
        memory = 0
        for process in [command, *command.children(recursive=True), *engine]:
            with contextlib.suppress(psutil.Error):
                size = process.memory_full_info().pss
                memory += size
                self.own_memory = max(self.own_memory, size if process is command else 0)
        self.memory = max(self.memory, memory)

    def watch(self, command: psutil.Process, seconds: float) -> None:
        """Count the `seconds` since the last look for each running program, and if a suite has the card."""
        running, has_card = [], False
        for process in [command, *command.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                words = process.cmdline()
                has_card |= any(_ON_CARD in word for word in words)
                if process.status() == psutil.STATUS_RUNNING:
                    running.append(_kind(process.name(), words))
                    if running[-1] != "Python":
                        self.largest_compiler = max(self.largest_compiler, process.memory_info().rss)
        self.card_seconds += seconds * has_card
        for kind in running:
            share = min(1, (os.cpu_count() or 1) / len(running))
            self.profile[kind] = self.profile.get(kind, 0) + seconds * share


@dataclass
class Training:
    """One run of networks.py."""

    usage: Usage
    modules: int  # how many were compiled
    compiled: float  # seconds from `import theano` to the training function
    step: float  # seconds of the quickest step
    losses: list[float]


@dataclass
class Program:
    """The gpumatrix in `tree`, run in `folder`, which also holds its cache."""

    tree: Path
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # As pip does when it installs. Under PYTHONDONTWRITEBYTECODE, every command would do it again.
        compileall.compile_dir(self.tree / "runner", quiet=1)

    @classmethod
    def at_commit(cls, commit: str, folder: Path) -> "Program":
        tree = folder / "tree"
        tree.mkdir(parents=True)
        archive = subprocess.run(["git", "-C", DATA, "archive", commit], capture_output=True)
        if archive.returncode:
            raise click.ClickException(f"The benchmark needs a clone that has the commit {commit}.")
        subprocess.run(["tar", "-xC", tree], input=archive.stdout, check=True)
        return cls(tree, folder)

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    def forget_compiled(self) -> None:
        for folder in ("compiler-cache", "compiled"):
            shutil.rmtree(self.cache / "gpumatrix-store" / folder, ignore_errors=True)

    def train(self, cell: str, network: str, steps: int, on_card: bool) -> Training:
        """Train one of networks.py's networks in a new shell, on a simulated T4 or on the CPU."""
        log = self.folder / "modules"
        log.write_text("")
        variables = [f"GPUMATRIX_COMPILER_LOG={log}", *["THEANO_FLAGS=device=cpu"] * (not on_card)]
        command = ["env", *variables, "python", DATA / "tools/bench/networks.py", network, steps]
        on_t4 = replace(self, variables={"SIM_CAPABILITY": "75"})
        usage = on_t4.run("shell", cell, "--", *command, clock=self.folder / "untimed" if on_card else None)
        return Training(usage, log.read_text().count('"made"'), **json.loads(usage.output.splitlines()[-1]))

    def import_only(self) -> None:
        """Start Python and import what `run` needs on Docker, which is the floor for a rerun."""
        code = "import gpumatrix.cli.run, gpumatrix.run.main, gpumatrix.engines.docker.engine"
        subprocess.run([sys.executable, "-c", code], cwd=self.tree / "runner", check=True)

    def run(self, *arguments: object, docker: Daemon | None = None, clock: Path | None = None) -> Usage:
        """Run a command on that Docker engine, or else on the local engine.

        With `clock` it gets the simulated card, which writes its kernels' seconds to that file.
        """
        environment = {
            **os.environ,
            **self.variables,
            "PYTHONPATH": str(self.tree / "runner"),
            "GPUMATRIX_CACHE": str(self.cache),
            "GPUMATRIX_BASE_IMAGE": BOOTSTRAP,
            "GPUMATRIX_ENGINE": "docker" if docker else "local",
            "DOCKER_HOST": docker.address if docker else "",
        }
        environment |= {"SIM_CLOCK": str(clock)} if clock else {"CUDA_VISIBLE_DEVICES": ""}
        argv = [*([str(SIMCARD)] if clock else []), sys.executable, "-m", "gpumatrix", *map(str, arguments)]
        usage, log = Usage(), self.folder / "output"
        watched = weighed = time.monotonic()
        with log.open("wb") as stream:
            child = psutil.Popen(argv, cwd=self.folder, env=environment, stdout=stream, stderr=stream)
            while True:
                try:
                    status = child.wait(_WATCH_INTERVAL)
                    break
                except psutil.TimeoutExpired:
                    now = time.monotonic()
                    if not docker:  # an engine's processes are not the command's
                        usage.watch(child, now - watched)
                        watched = now
                    if now - weighed >= _MEMORY_INTERVAL:
                        usage.weigh(child, docker.processes() if docker else [])
                        weighed = now
        usage.output = log.read_text()
        if status:
            raise click.ClickException(f"{argv} failed:\n{usage.output[-3000:]}")
        return usage
