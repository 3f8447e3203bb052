"""python -m tools.bench [PART...]: prints each figure as it is measured, and then the ratios."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import click

from gpumatrix import catalog
from gpumatrix.planning import plan
from gpumatrix.planning.matrix import parse
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.util.files import write_atomic
from gpumatrix.util.paths import DATA, DEFAULT_MATRIX
from gpumatrix.util.settings import Settings
from tools.bench import baselines, scale
from tools.bench.daemon import Daemon
from tools.bench.program import Program, Training, Usage

T = TypeVar("T")

RELEASE = "bdf5835"  # the last release. In its shells Theano compiles as it does anywhere else
MATRIX = """
cuda: [10.2, 11.8, 12.4]
cudnn: [none, 7.6, 8.9]
theano: [1.0.5, 1.0.5-patched]
gpus: [T4, A100, RTX 3090, H100]
"""
CARD_MATRIX = """
cuda: [11.8, 12.4]
cudnn: [none, 8.9]
theano: [1.0.5-patched]
gpus: [sm_80]
"""
_WITH_ENGINE = ["docker", "released_docker", "bake", "flat"]
PARTS = ["default", "card", "startup", "step", *_WITH_ENGINE, "floor", "local", "memory", "scale"]
NETWORKS = ("cnn", "lstm")
STOCK = "cuda10.2-cudnn7.6-theano1.0.5"  # the newest stack in which a stock release can use cuDNN
PATCHED = {"gpuarray": f"{STOCK}-patched", "old": "cuda12.4-cudnn8.9-theano0.9.0-patched"}
RATIOS = [
    *(
        (f"{backend} {network} {start} start s", f"released {backend} {network} first start s")
        for backend in PATCHED
        for network in NETWORKS
        for start in ("first", "second")
    ),
    *((f"{network} step ms", f"released {network} step ms") for network in NETWORKS),
    ("card s", "released card s"),
    ("card held per cell s", "released card held per cell s"),
    ("default matrix per cell s", "released default matrix per cell s"),
    ("docker build s", "flat build s"),
    ("docker disk GB", "flat disk GB"),
    ("docker build s", "bake build s"),
    ("docker build s", "released build s"),
    ("docker disk GB", "released disk GB"),
    ("local install s", "floor s"),
]
_FLOOD = "sh -c 'yes a line of output | head -c 2000000000'"


def _gigabytes(*folders: Path) -> float:
    listing = subprocess.run(["du", "-scxB1", *folders], capture_output=True, text=True).stdout
    return int(listing.split()[-2]) / 1e9


class Bench:
    """Has a method for each of PARTS, and saves each figure to a JSON file as it is measured."""

    def __init__(self, scratch: Path, file: Path, figures: dict[str, float]) -> None:
        self.scratch, self._file, self.figures, self.settings = scratch, file, figures, Settings.load()
        self.ours = Program(DATA, scratch / "ours")
        self.released = Program.at_commit(RELEASE, scratch / "old")
        self.programs = {"": self.ours, "released ": self.released}  # by the start of their figures' names
        for program in self.programs.values():
            write_atomic(program.folder / "matrix.yaml", MATRIX)
            write_atomic(program.folder / "card.yaml", CARD_MATRIX)
        resolver = LockfileResolver(DEFAULT_MATRIX, self.settings, print)
        cells = plan.make(parse.load(self.ours.folder / "matrix.yaml", catalog.load()), catalog.load()).cells
        self.cells = [resolver.resolve(cell) for cell in plan.in_layer_order(cells)]

    def save_figure(self, name: str, value: float) -> None:
        """Save and print one figure."""
        self.figures[name] = round(value, 2)
        write_atomic(self._file, json.dumps(self.figures, indent=1))
        print(f"{name:64}{value:10.2f}", flush=True)

    def timed(self, name: str, action: Callable[[], T]) -> T:
        """Run `action`, and save its wall time, how busy the CPUs were, and its memory if it gives that."""
        os.sync()  # so that no measurement pays for the writes of the one before
        started, before = time.monotonic(), Path("/proc/stat").read_text().split()[1:9]
        result = action()
        self.save_figure(f"{name} s", time.monotonic() - started)
        after = Path("/proc/stat").read_text().split()[1:9]
        ticks = [int(new) - int(old) for old, new in zip(before, after, strict=True)]
        self.save_figure(f"{name} CPU busy %", 100 - 100 * (ticks[3] + ticks[4]) / sum(ticks))
        if isinstance(result, Usage) and result.memory:  # a short command ends before it is weighed
            self.save_figure(f"{name} memory MB", result.memory / 1e6)
        return result

    def profiled(self, name: str, action: Callable[[], Usage]) -> Usage:
        """Time a run of suites, and save its seconds on a core by kind of program."""
        usage = self.timed(name, action)
        for kind, seconds in sorted(usage.profile.items()):
            self.save_figure(f"{name} in {kind} s", seconds)
        return usage

    @cached_property
    def base(self) -> Path:
        """Return the saved base image. It is made once, and loaded into each engine before timing starts."""
        with Daemon(self.scratch / "d") as daemon:
            self.ours.run("render", "--only", self.cells[0].cell.id, "--out", "folders", docker=daemon)
            daemon.save_base(self.scratch / "base.tar")
        return self.scratch / "base.tar"

    def _build(
        self, name: str, daemon: Daemon, action: Callable[[], object], cache: Path | None = None
    ) -> None:
        """Time a build from an empty cache, and save the disk space that it adds."""
        if cache:
            shutil.rmtree(cache, ignore_errors=True)
            cache.mkdir()
        empty, idle = _gigabytes(daemon.folder), daemon.cpu_seconds()
        self.timed(f"{name} build", action)
        self.save_figure(f"{name} build in dockerd s", daemon.cpu_seconds() - idle)
        self.save_figure(f"{name} disk GB", _gigabytes(daemon.folder, *filter(None, [cache])) - empty)

    def _use_buildkit(self, program: Program) -> None:
        config = baselines.install_buildx(self.settings, self.scratch)
        program.variables = {"DOCKER_CONFIG": str(config), "GPUMATRIX_BUILDER": "buildkit"}

    def docker(self) -> None:
        self._use_buildkit(self.ours)
        shutil.rmtree(self.ours.folder / "out", ignore_errors=True)
        with Daemon(self.scratch / "d", self.base) as daemon:
            run = partial(self.ours.run, "run", docker=daemon)
            self._build("docker", daemon, partial(run, "--build-only"), self.ours.cache)
            self.timed("docker suites", run)
            self.timed("docker rerun", run)
            self.timed("docker imports", self.ours.import_only)
            added = [
                f"--cell={locked.cell.id[:-1]}4" for locked in self.cells if locked.cell.id.endswith("1.0.5")
            ]
            self.timed("docker build of Theano 1.0.4", partial(run, "--build-only", *added))

    def released_docker(self) -> None:
        self._use_buildkit(self.released)
        with Daemon(self.scratch / "d", self.base) as daemon:
            build = partial(self.released.run, "run", "--build-only", docker=daemon)
            self._build("released", daemon, build, self.released.cache)

    def bake(self) -> None:
        folders = baselines.write_contexts(self.cells, self.settings, self.scratch / "bake", layered=True)
        bake = baselines.prepare_bake(folders, self.settings, self.scratch)
        with Daemon(self.scratch / "d", self.base) as daemon:
            self._build("bake", daemon, lambda: bake(daemon))

    def flat(self) -> None:
        folders = baselines.write_contexts(self.cells, self.settings, self.scratch / "flat", layered=False)
        with Daemon(self.scratch / "d", self.base) as daemon:
            self._build("flat", daemon, lambda: baselines.build_sequentially(daemon, folders))

    def floor(self) -> None:
        self.timed("floor", baselines.prepare_floor(self.cells, self.settings, self.scratch / "floor"))
        shutil.rmtree(self.scratch / "floor")

    def local(self) -> None:
        shutil.rmtree(self.ours.cache, ignore_errors=True)
        self.timed("local install", lambda: self.ours.run("run", "--build-only"))
        self.save_figure("local disk GB", _gigabytes(self.ours.cache))

    def _installed(self, program: Program, matrix: Path, clock: Path | None = None) -> Callable[[], Usage]:
        """Install a matrix's cells and empty the compiler cache. Return a function that tests them."""
        program.run("run", "--build-only", "-f", matrix)
        program.forget_compiled()
        shutil.rmtree(program.folder / "out", ignore_errors=True)
        return partial(program.run, "run", "--force", "-f", matrix, clock=clock)

    def _verdicts(self, program: Program) -> dict[str, str]:
        records = json.loads((program.folder / "out/results.json").read_bytes())["results"]
        return {record["cell"]: record["verdict"] for record in records}

    def default(self) -> None:
        for prefix, program in self.programs.items():
            name = f"{prefix}default matrix"
            self.profiled(name, self._installed(program, program.tree / "matrix.yaml"))
            self.save_figure(f"{name} per cell s", self.figures[f"{name} s"] / len(self._verdicts(program)))

    def card(self) -> None:
        # The simulated card translates a kernel when it first meets it, which a real one need not do.
        self._installed(self.ours, self.ours.folder / "card.yaml", self.scratch / "untimed")()
        for program, name in (self.ours, "card"), (self.released, "released card"):
            clock = program.folder / "clock"
            usage = self.profiled(name, self._installed(program, program.folder / "card.yaml", clock))
            kernels, verdicts = sum(map(float, clock.read_text().split())), self._verdicts(program)
            self.save_figure(f"{name} cells that pass", list(verdicts.values()).count("works"))
            self.save_figure(f"{name} simulated kernels s", kernels)
            self.save_figure(f"{name} held per cell s", (usage.card_seconds - kernels) / len(verdicts))

    def _start(self, name: str, program: Program, cell: str, network: str) -> list[float]:
        """Time a network's start on the card with no compiled module, and then again. Return its losses."""
        program.forget_compiled()
        for start in (f"{name} first start", f"{name} second start"):
            training = program.train(cell, network, steps=3, on_card=True)
            self.save_figure(f"{start} s", training.compiled)
            self.save_figure(f"{start} memory MB", training.usage.memory / 1e6)
            self.save_figure(f"{start} largest compiler MB", training.usage.largest_compiler / 1e6)
            if program is self.ours:
                self.save_figure(f"{start} modules", training.modules)
                for kind, seconds in sorted(training.usage.profile.items()):
                    self.save_figure(f"{start} in {kind} s", seconds)
        return training.losses

    def startup(self) -> None:
        for (backend, cell), network in itertools.product(PATCHED.items(), NETWORKS):
            ours, released = (
                self._start(f"{prefix}{backend} {network}", program, cell, network)
                for prefix, program in self.programs.items()
            )
            self.save_figure(f"{backend} {network} has the same losses", ours == released)
        for prefix, program in self.programs.items():
            self._start(f"{prefix}stock cnn", program, STOCK, "cnn")

    def step(self) -> None:
        """Take the quickest step on the CPU. The programs take turns, since the host's load varies."""
        for network in NETWORKS:
            runs: dict[str, list[Training]] = {prefix: [] for prefix in self.programs}
            for _, (prefix, program) in itertools.product(range(3), self.programs.items()):
                runs[prefix].append(program.train(PATCHED["gpuarray"], network, steps=500, on_card=False))
            for prefix, trainings in runs.items():
                self.save_figure(f"{prefix}{network} step ms", 1000 * min(run.step for run in trainings))
            losses = {tuple(run.losses) for trainings in runs.values() for run in trainings}
            self.save_figure(f"CPU {network} has the same losses", len(losses) == 1)

    def memory(self) -> None:
        (self.ours.folder / "project").mkdir(exist_ok=True)
        flood = ["--cell=cuda12.4-nocudnn-theano1.0.5", "--project=project", f"--command={_FLOOD}"]
        usage = self.ours.run("run", *flood)
        self.save_figure("2 GB of output: memory MB", usage.memory / 1e6)
        self.save_figure("2 GB of output: own process's memory MB", usage.own_memory / 1e6)

    def scale(self) -> None:
        matrix, records = self.scratch / "large.yaml", self.scratch / "large.json"
        planning = [sys.executable, "-m", scale.__name__, str(matrix)]
        for count in (10_000, 100_000):
            scale.write_matrix(matrix, count)
            self.timed(
                f"plan {count:,}", lambda: subprocess.run(planning, stdout=subprocess.DEVNULL, check=True)
            )
            scale.write_records(records, count)
            self.timed(f"report {count:,}", lambda: self.ours.run("report", records, "--out", "site"))
            shutil.rmtree(self.ours.folder / "site")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--figures", type=click.Path(path_type=Path), default="out/bench.json", show_default=True)
def main(parts: tuple[str, ...], figures: Path) -> None:
    """Measure everything, or only PARTS. The other parts' figures are then kept from earlier runs."""
    if {*_WITH_ENGINE} & {*(parts or PARTS)} and (os.geteuid() or not shutil.which("dockerd")):
        raise click.ClickException("These parts start engines of their own, so they need root and dockerd.")
    earlier = json.loads(figures.read_text()) if parts and figures.exists() else {}
    with tempfile.TemporaryDirectory(prefix="bench") as scratch:
        bench = Bench(Path(scratch), figures, earlier)
        for part in parts or PARTS:
            getattr(bench, part)()
    for ours, theirs in RATIOS:
        if ours in bench.figures and theirs in bench.figures:
            print(f"{ours + ' / ' + theirs:64}{bench.figures[ours] / bench.figures[theirs]:10.3f}")


if __name__ == "__main__":
    main()
