"""One `gpumatrix run`, from a plan to the exit status."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from gpumatrix import engines, plan, process, report
from gpumatrix.cards import Card, driver_trouble
from gpumatrix.cell import Cell
from gpumatrix.commands.options import Choices, say
from gpumatrix.engines import Engine
from gpumatrix.errors import HostError, InputError
from gpumatrix.locks import LockedCell, Locks
from gpumatrix.project import Snapshot, snapshot
from gpumatrix.records import ExcludedCell, PlannedCell, Results, now
from gpumatrix.render import Recipe
from gpumatrix.running import disk, jobs, output, schedule
from gpumatrix.running.task import Context, Task
from gpumatrix.settings import Settings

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
    cards = engine.cards()
    if not cards and (trouble := driver_trouble()):
        say(f"warning: {trouble}")
    if cards and required and not engine.passes_cards():
        raise HostError(
            "This engine cannot pass a GPU in. Install the NVIDIA Container Toolkit, or use --engine local."
        )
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


def _lock_all(cells: list[Cell], locks: Locks, project: Snapshot | None) -> Locked:
    found: Locked = {}
    for cell in cells:
        try:
            found[cell.id] = locks.of(cell, project.project.packages if project else ())
        except HostError as error:
            found[cell.id] = error
    return found


def _planned(
    whole: plan.Plan, locked: Locked, project: Snapshot | None, rerun: Callable[[str], str]
) -> Results:
    date, planned = now(), []
    for cell in whole.cells:
        known = locked[cell.id]
        digest, dockerfile = (
            (known.digest, Recipe(known, project).dockerfile()) if isinstance(known, LockedCell) else ("", "")
        )
        planned.append(
            PlannedCell(
                id=cell.id,
                gpus=list(whole.gpus),
                stack=cell.stack,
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
    engine.expect(cells)
    needs = {locked.cell.id: engine.missing_pieces(locked) for locked in cells}
    limit, sentence = disk.fit(needs, engine.disks(), limit)
    if sentence:
        say(sentence)
    return disk.Budget(needs, limit, engine.drop, engine.is_scaffolding)


def _conclude(tasks: list[Task], out: output.Output) -> int:
    mine = {task.cell.id for task in tasks}
    results = out.results
    if results.results:
        shown = results.model_copy(update={"planned": [cell for cell in results.planned if cell.id in mine]})
        report.show(shown, Console(), out.folder)
        say(
            f"Wrote {out.folder}/index.html, compatibility.md and results.json. "
            f"Logs are in {out.folder}/logs."
        )
    if problems := [f"{task.cell.id}: {task.problem}" for task in tasks if task.problem]:
        raise HostError("\n".join(problems))
    return 3 if any(result.failure for result in results.results) else 0


def run(choices: Choices, options: Options, settings: Settings) -> int:
    matrix = choices.matrix()
    whole = choices.cells_to_build(matrix)
    if options.push and (not settings.registry or options.engine == "local"):
        raise InputError("--push needs --registry and the docker engine.")
    output.open_folder(options.out)
    project = snapshot(matrix.project) if matrix.project else None
    engine, why = engines.choose("docker" if options.push else options.engine, settings, options.jobs)
    flags = ["--engine", options.engine] if options.engine != "auto" else []
    flags += ["--out", str(options.out)] if options.out != Path("out") else []
    rerun = partial(choices.rerun, flags=flags)
    with closing(engine), process.stopping_on_interrupt():
        say(why)
        if project and engine.name == "local":
            say("The project's command is not sandboxed on this engine: it runs on a copy, but as you.")
        cards = [] if options.build_only else _cards(engine, options.require_gpu)
        locked = _lock_all(whole.cells, Locks(choices.path, settings, say), project)
        out = output.Output(options.out, _planned(whole, locked, project, rerun), say)
        all_jobs = [] if options.build_only else jobs.jobs(whole.gpus, cards)
        slots = jobs.Slots(all_jobs, options.jobs)
        context = Context(engine, settings, all_jobs, slots, project, options.force, options.push)
        cells = plan.shard(whole.cells, *options.shard)
        tasks = [Task(cell, locked[cell.id], rerun(cell.id), context) for cell in cells]
        budget = _budget(tasks, engine, options.disk_budget)
        try:
            schedule.run_all(tasks, budget, out, max(options.jobs, len(cards)))
        finally:
            if not options.build_only:
                out.publish()
    return _conclude(tasks, out)
