"""python -m tools.bench [PART...]: prints each figure as it is measured, and then the ratios."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import click

from gpumatrix import catalog
from gpumatrix.planning import plan
from gpumatrix.planning.matrix import parse
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.util.files import write_atomic
from gpumatrix.util.paths import DEFAULT_MATRIX
from gpumatrix.util.settings import BOOTSTRAP, Settings
from tools.bench import baselines, scale
from tools.bench.daemon import Daemon

MATRIX = """
cuda: [10.2, 11.8, 12.4]
cudnn: [none, 7.6, 8.9]
theano: [1.0.5, 1.0.5-patched]
gpus: [T4, A100, RTX 3090, H100]
"""
PARTS = ["docker", "local", "floor", "layered", "bake", "flat", "suite", "scale"]
RATIOS = [
    ("docker build s", "flat build s"),
    ("docker build s", "layered build s"),
    ("docker build s", "bake build s"),
    ("docker disk GB", "flat disk GB"),
    ("local install s", "floor s"),
    ("docker rerun s", "docker cold run s"),
]
_FLOOD = "sh -c 'yes a line of output | head -c 2000000000'"


def _gigabytes(*folders: Path) -> float:
    listing = subprocess.run(["du", "-scxB1", *folders], capture_output=True, text=True).stdout
    return int(listing.split()[-2]) / 1e9


class Bench:
    """Has a method for each of PARTS, and saves each figure to a JSON file as it is measured."""

    def __init__(self, scratch: Path, figures: Path) -> None:
        self.scratch, self._file, self.settings = scratch, figures, Settings.load()
        self.figures: dict[str, float] = json.loads(figures.read_text()) if figures.exists() else {}
        self.matrix, self.cache = scratch / "matrix.yaml", scratch / "cache"
        self.matrix.write_text(MATRIX)
        resolver = LockfileResolver(DEFAULT_MATRIX, self.settings, print)
        cells = plan.make(parse.load(self.matrix, catalog.load()), catalog.load()).cells
        self.cells = [resolver.resolve(cell) for cell in plan.in_layer_order(cells)]

    def save_figure(self, name: str, value: float) -> None:
        """Save and print one figure."""
        self.figures[name] = round(value, 2)
        write_atomic(self._file, json.dumps(self.figures, indent=1))
        print(f"{name:44}{value:10.2f}", flush=True)

    def timed(self, name: str, action: Callable[[], object]) -> None:
        """Run `action`, and save its wall time and how busy the CPUs were."""
        os.sync()  # so that no measurement pays for the writes of the one before
        started, before = time.monotonic(), Path("/proc/stat").read_text().split()[1:9]
        action()
        self.save_figure(f"{name} s", time.monotonic() - started)
        after = Path("/proc/stat").read_text().split()[1:9]
        ticks = [int(new) - int(old) for old, new in zip(before, after, strict=True)]
        self.save_figure(f"{name} CPU busy %", 100 - 100 * (ticks[3] + ticks[4]) / sum(ticks))

    def gpumatrix(self, *arguments: object, daemon: Daemon | None = None) -> tuple[str, float]:
        """Run gpumatrix, and return its output and the peak memory of its own process in MB."""
        environment = {**os.environ, "GPUMATRIX_CACHE": str(self.cache), "GPUMATRIX_BASE_IMAGE": BOOTSTRAP}
        environment |= (
            {"GPUMATRIX_ENGINE": "docker", "DOCKER_HOST": daemon.address}
            if daemon
            else {"GPUMATRIX_ENGINE": "local"}
        )
        argv = [sys.executable, "-m", "gpumatrix", *map(str, arguments)]
        peak, log = 0.0, self.scratch / "output"
        with (
            log.open("wb") as stream,
            subprocess.Popen(argv, cwd=self.scratch, env=environment, stdout=stream, stderr=stream) as child,
        ):
            while child.poll() is None:
                status = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()
                peak = int(status[0]) * 1024 / 1e6 if status else peak
                time.sleep(0.02)
        if child.returncode:
            raise click.ClickException(f"{argv} failed:\n{log.read_text()[-3000:]}")
        return log.read_text(), peak

    @cached_property
    def base(self) -> Path:
        """Return the saved base image. It is made once, and loaded into each engine before timing starts."""
        with Daemon(self.scratch / "d") as daemon:
            self.gpumatrix("render", "--only", self.cells[0].cell.id, "--out", "rendered", daemon=daemon)
            daemon.save_base(self.scratch / "base.tar")
        return self.scratch / "base.tar"

    def _build(self, name: str, daemon: Daemon, action: Callable[[], object]) -> None:
        """Time a build from an empty cache, and save the disk space that it adds."""
        shutil.rmtree(self.cache, ignore_errors=True)
        self.cache.mkdir()
        empty = _gigabytes(daemon.folder)
        self.timed(f"{name} build", action)
        self.save_figure(f"{name} disk GB", _gigabytes(daemon.folder, self.cache) - empty)

    def docker(self) -> None:
        with Daemon(self.scratch / "d", self.base) as daemon:
            self._build("docker", daemon, lambda: self.gpumatrix("run", "--build-only", daemon=daemon))
            self.timed(
                "docker suites",
                lambda: self.save_figure("run memory MB", self.gpumatrix("run", daemon=daemon)[1]),
            )
            self.save_figure(
                "docker cold run s", self.figures["docker build s"] + self.figures["docker suites s"]
            )
            self.timed("docker rerun", lambda: self.gpumatrix("run", daemon=daemon))
            added = [
                f"--cell={locked.cell.id[:-1]}4" for locked in self.cells if locked.cell.id.endswith("1.0.5")
            ]
            output, _ = self.gpumatrix("run", "--build-only", *added, daemon=daemon)
            self.save_figure("CUDA and cuDNN fetches to add Theano 1.0.4", output.count("installing cud"))

    def local(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)
        self.timed("local install", lambda: self.gpumatrix("run", "--build-only"))
        self.save_figure("local disk GB", _gigabytes(self.cache))

    def floor(self) -> None:
        self.timed("floor", baselines.prepare_floor(self.cells, self.settings, self.scratch / "floor"))
        shutil.rmtree(self.scratch / "floor")

    def _sequential(self, name: str) -> None:
        folders = baselines.write_contexts(self.cells, self.settings, self.scratch / name, name == "layered")
        with Daemon(self.scratch / "d", self.base) as daemon:
            self._build(name, daemon, lambda: baselines.build_sequentially(daemon, folders))

    def flat(self) -> None:
        self._sequential("flat")

    def layered(self) -> None:
        self._sequential("layered")

    def bake(self) -> None:
        folders = baselines.write_contexts(self.cells, self.settings, self.scratch / "bake", layered=True)
        bake = baselines.prepare_bake(folders, self.settings, self.scratch)
        with Daemon(self.scratch / "d", self.base) as daemon:
            try:
                self._build("bake", daemon, lambda: bake(daemon))
            except subprocess.CalledProcessError as error:
                print(f"bake does not run against this engine:\n{error.stderr[-1500:]}")

    def suite(self) -> None:
        gpuarray, old = (
            "--cell=cuda12.4-cudnn8.9-theano1.0.5-patched",
            "--cell=cuda12.4-nocudnn-theano0.9.0-patched",
        )
        self.gpumatrix("run", "--build-only", gpuarray, old)
        self.timed("suite, gpuarray", lambda: self.gpumatrix("run", "--force", gpuarray))
        self.timed("suite, old backend", lambda: self.gpumatrix("run", "--force", old))
        (self.scratch / "project").mkdir(exist_ok=True)
        flood = ["--cell=cuda12.4-nocudnn-theano1.0.5", "--project=project", f"--command={_FLOOD}"]
        self.save_figure("run memory MB, with 2 GB of output", self.gpumatrix("run", *flood)[1])

    def scale(self) -> None:
        matrix, records = self.scratch / "large.yaml", self.scratch / "large.json"
        planning = [sys.executable, "-m", scale.__name__, str(matrix)]
        for count in (10_000, 100_000):
            scale.write_matrix(matrix, count)
            self.timed(
                f"plan {count:,}", lambda: subprocess.run(planning, stdout=subprocess.DEVNULL, check=True)
            )
            scale.write_records(records, count)
            self.timed(f"report {count:,}", lambda: self.gpumatrix("report", records, "--out", "site"))
            shutil.rmtree(self.scratch / "site")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--figures", type=click.Path(path_type=Path), default="out/bench.json", show_default=True)
def main(parts: tuple[str, ...], figures: Path) -> None:
    """Measure PARTS (all, by default). The other parts' figures are kept from earlier runs."""
    with_engine = {"docker", "layered", "bake", "flat"}.intersection(parts or PARTS)
    if with_engine and (os.geteuid() or not shutil.which("dockerd")):
        raise click.ClickException("These parts start engines of their own, so they need root and dockerd.")
    with tempfile.TemporaryDirectory(prefix="bench") as scratch:
        bench = Bench(Path(scratch), figures)
        for part in parts or PARTS:
            getattr(bench, part)()
    for ours, theirs in RATIOS:
        if ours in bench.figures and theirs in bench.figures:
            print(f"{ours + ' / ' + theirs:44}{bench.figures[ours] / bench.figures[theirs]:10.3f}")


if __name__ == "__main__":
    main()
