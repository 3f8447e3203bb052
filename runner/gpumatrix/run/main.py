"""One `gpumatrix run`, from a plan to the exit status."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from gpumatrix import engines
from gpumatrix.engines.base import Engine, PushingEngine
from gpumatrix.engines.cards import Card, driver_error
from gpumatrix.planning import plan
from gpumatrix.planning.cell import Cell
from gpumatrix.planning.selection import Selection
from gpumatrix.report.terminal import show
from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import ExcludedCell, PlannedCell, Results, now
from gpumatrix.run import assignments, disk, output, schedule
from gpumatrix.run.task import Context, Task
from gpumatrix.stacks.dockerfile import BuildContext
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.stacks.project import ProjectSnapshot, snapshot
from gpumatrix.util import process
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.settings import Settings

Locked = dict[str, LockedCell | HostError]


@dataclass(frozen=True)
class Options:
    engine: str
    out: Path
    shard: tuple[int, int]
    jobs: int
    disk_budget: int | None
    require_gpu: bool
    force: bool
    push: bool
    build_only: bool


def _cards(engine: Engine, required: bool) -> list[Card]:
    cards = engine.cards(verify=required)
    if not cards and (trouble := driver_error()):
        say(f"warning: {trouble}")
    if cards:
        say(f"GPUs: {', '.join(card.name for card in cards)}; driver {cards[0].driver}.")
    elif required:
        raise HostError(
            "--require-gpu was given, and no NVIDIA GPU is visible. `gpumatrix doctor` says more."
        )
    else:
        say(
            "No GPU is visible. Checks are compiled for each target or run on the CPU, "
            "so no verdict is `works`."
        )
    return cards


def _pushing_engine(asked: str, settings: Settings) -> str:
    """Return the name of the engine for --push: the one asked for, or under `auto` the first that can push."""
    able = [name for name, engine in engines.ENGINES.items() if issubclass(engine.load(), PushingEngine)]
    if not settings.registry or asked not in (engines.AUTO, *able):
        raise InputError(f"--push needs --registry and the {' or '.join(able)} engine.")
    return able[0] if asked == engines.AUTO else asked


def _lock_all(cells: list[Cell], locks: LockfileResolver, project: ProjectSnapshot | None) -> Locked:
    found: Locked = {}
    for cell in cells:
        try:
            found[cell.id] = locks.resolve(cell, project.project.packages if project else ())
        except HostError as error:
            found[cell.id] = error
    return found


def _planned(
    whole: plan.Plan, locked: Locked, project: ProjectSnapshot | None, rerun: Callable[[str], str]
) -> Results:
    date, planned = now(), []
    for cell in whole.cells:
        known = locked[cell.id]
        digest, dockerfile = (
            (known.digest, BuildContext(known, project).dockerfile())
            if isinstance(known, LockedCell)
            else ("", "")
        )
        planned.append(
            PlannedCell(
                id=cell.id,
                gpus=list(whole.gpus),
                stack=stack_of(cell),
                digest=digest,
                date=date,
                dockerfile=dockerfile,
                rerun=rerun(cell.id),
            )
        )
    excluded = [ExcludedCell(id=name, reason=reason) for name, reason in whole.excluded.items()]
    return Results(results=[], planned=planned, excluded=excluded)


def _budget(tasks: list[Task], engine: Engine, limit: int | None) -> disk.Budget:
    cells = [task.locked for task in tasks if task.needs_image and isinstance(task.locked, LockedCell)]
    added = engine.prepare(cells)
    limit, sentence = disk.fit(added.artifacts, added.folders, limit)
    if sentence:
        say(sentence)
    return disk.Budget(added.artifacts, limit, added.remove, added.is_temporary)


def _conclude(tasks: list[Task], out: output.Output) -> int:
    mine = {task.cell.id for task in tasks}
    results = out.results
    if results.results:
        shown = results.model_copy(update={"planned": [cell for cell in results.planned if cell.id in mine]})
        show(shown, Console(), out.folder)
        say(
            f"Wrote {out.folder}/index.html, compatibility.md and results.json. "
            f"Logs are in {out.folder}/logs."
        )
    if problems := [f"{task.cell.id}: {task.problem}" for task in tasks if task.problem]:
        raise HostError("\n".join(problems))
    return 3 if any(result.failure for result in results.results) else 0


def run(selection: Selection, options: Options, settings: Settings) -> int:
    matrix = selection.matrix()
    whole = selection.nonempty_plan(matrix)
    engine_name = _pushing_engine(options.engine, settings) if options.push else options.engine
    output.open_folder(options.out)
    project = snapshot(matrix.project) if matrix.project else None
    engine, why = engines.choose(engine_name, settings, options.jobs)
    flags = ["--engine", options.engine] if options.engine != engines.AUTO else []
    flags += ["--out", str(options.out)] if options.out != Path("out") else []
    rerun = partial(selection.rerun_command, flags=flags)
    with closing(engine), process.stopping_on_interrupt():
        say(why)
        if project and not engine.is_sandbox:
            say("The project's command is not sandboxed on this engine: it runs on a copy, but as you.")
        cards = [] if options.build_only else _cards(engine, options.require_gpu)
        locked = _lock_all(whole.cells, LockfileResolver(selection.path, settings, say), project)
        out = output.Output(options.out, _planned(whole, locked, project, rerun), say)
        suite_runs = [] if options.build_only else assignments.assign(whole.gpus, cards)
        slots = assignments.Slots(suite_runs, options.jobs)
        context = Context(engine, settings, suite_runs, slots, project, options.force, options.push)
        cells = plan.shard(whole.cells, *options.shard)
        tasks = [Task(cell, locked[cell.id], rerun(cell.id), context) for cell in cells]
        budget = _budget(tasks, engine, options.disk_budget)
        try:
            schedule.run_all(tasks, budget, out, max(options.jobs, len(cards)))
        finally:
            if not options.build_only:
                out.publish()
    return _conclude(tasks, out)
