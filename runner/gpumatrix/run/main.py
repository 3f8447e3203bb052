"""Carries out one `gpumatrix run`, from the plan to the exit status."""

from collections import Counter
from collections.abc import Callable, Sequence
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
from gpumatrix.project import Project, secrets, trial
from gpumatrix.project.files import ProjectSnapshot, snapshot
from gpumatrix.report.terminal import show
from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import FAILED, ExcludedCell, PlannedCell, Results, now
from gpumatrix.run import assignments, disk, output, schedule
from gpumatrix.run.context import RunContext
from gpumatrix.run.selection import Selection
from gpumatrix.run.task import CellTask
from gpumatrix.stacks.dockerfile import BuildContext
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.util import process
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.settings import Settings
from gpumatrix.util.sizes import parse_size
from gpumatrix.util.text import pluralize

Locked = dict[str, LockedCell | HostError]  # by cell id; the error if it could not be locked


@dataclass(frozen=True)
class RunOptions:
    """The flags of `gpumatrix run` that do not select cells."""

    engine: str
    out: Path
    shard: tuple[int, int] = (1, 1)
    jobs: int = 2
    disk_budget: int | None = None
    require_gpu: bool = False
    force: bool = False
    push: bool = False
    build_only: bool = False
    strict: bool = False
    for_visitors: bool = True  # see Table


@dataclass(frozen=True)
class Host:
    """What a caller that runs several cells in turn keeps between them."""

    engine: Engine
    settings: Settings
    resolver: LockfileResolver
    cards: Sequence[Card]


def _detect_cards(engine: Engine, required: bool) -> list[Card]:
    """Print and return the engine's cards. Raise HostError if one is `required` and there is none."""
    cards = engine.cards(verify=required)
    if not cards and (message := driver_error()):
        say(f"warning: {message}")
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


def _warn_of_the_driver(cells: list[Cell], context: RunContext) -> None:
    """Say which cells the host's driver is too old for."""
    for card in [card for assignment in context.assignments for card in assignment.cards][:1]:
        obstacles = Counter(filter(None, (card.driver_obstacle(cell.toolkit) for cell in cells)))
        for obstacle, count in obstacles.items():
            say(f"warning: {obstacle} {pluralize(count, 'cell')} will get compile evidence only.")


def _pushing_engine(asked: str, settings: Settings) -> str:
    """Return the engine for --push: the one asked for, or under `auto` the first that can push."""
    pushing = [name for name, engine in engines.ENGINES.items() if issubclass(engine.load(), PushingEngine)]
    if not settings.registry or asked not in (engines.AUTO, *pushing):
        raise InputError(f"--push needs --registry and the {' or '.join(pushing)} engine.")
    return pushing[0] if asked == engines.AUTO else asked


def _lock_all(cells: list[Cell], resolver: LockfileResolver, project: ProjectSnapshot | None) -> Locked:
    locked: Locked = {}
    for cell in cells:
        try:
            locked[cell.id] = resolver.resolve(cell, project.project if project else None)
        except HostError as error:
            locked[cell.id] = error
    return locked


def _planned_results(full_plan: plan.Plan, locked: Locked, rerun: Callable[[str], str]) -> Results:
    """Return a Results with the plan of the whole run, across all shards, and no records."""
    date, planned = now(), []
    for cell in full_plan.cells:
        pinned = locked[cell.id]
        digest, dockerfile = (
            (pinned.digest, BuildContext(pinned).dockerfile()) if isinstance(pinned, LockedCell) else ("", "")
        )
        planned.append(
            PlannedCell(
                id=cell.id,
                gpus=list(full_plan.gpus),
                stack=stack_of(cell),
                digest=digest,
                date=date,
                dockerfile=dockerfile,
                rerun=rerun(cell.id),
            )
        )
    excluded = [ExcludedCell(id=name, reason=reason) for name, reason in full_plan.excluded.items()]
    return Results(results=[], planned=planned, excluded=excluded)


def _budget(tasks: list[CellTask], context: RunContext, limit: int | None, workers: int) -> disk.DiskBudget:
    """Prepare the engine for the cells that need an image, and return the disk budget for them."""
    cells = [task.locked for task in tasks if task.needs_image and isinstance(task.locked, LockedCell)]
    disk_plan = context.engine.prepare(cells)
    copy = trial.size(context.project, parse_size(context.settings.copy_limit)) if context.project else 0
    copies = copy * min(workers, len(cells))
    limit, sentence = disk.choose_limit(disk_plan.artifacts, disk_plan.folders, limit, copies)
    if sentence:
        say(sentence)
    return disk.DiskBudget(disk_plan.artifacts, limit, disk_plan.remove, disk_plan.is_temporary)


def _finish(tasks: list[CellTask], out: output.OutputFolder, unfetched: list[str], strict: bool) -> int:
    """Print the table, and return the exit status. Raise HostError for failures that no record has."""
    own_cells = {task.cell.id for task in tasks}
    results = out.results
    if results.results:
        shown = results.model_copy(
            update={"planned": [cell for cell in results.planned if cell.id in own_cells]}
        )
        show(shown, Console(), out.folder)
        say(
            f"Wrote {out.folder}/index.html, compatibility.md and results.json. "
            f"Logs are in {out.folder}/logs."
        )
    errors = [f"{task.cell.id}: {task.unrecorded_error}" for task in tasks if task.unrecorded_error]
    if errors := unfetched + errors:
        raise HostError("\n".join(errors))
    if any(result.failure for result in results.results):
        return 3
    failed = [
        f"{result.cell} on the {result.gpu} failed {', '.join(names)}."
        for result in results.results
        if strict and (names := [check.name for check in result.checks if check.status in FAILED])
    ]
    for line in failed:
        say(line)
    return 1 if failed else 0


def _run_plan(
    selected: plan.Plan,
    context: RunContext,
    resolver: LockfileResolver,
    options: RunOptions,
    rerun: Callable[[str], str],
) -> tuple[list[CellTask], output.OutputFolder]:
    """Lock, build and test this shard's cells, and publish their records."""
    cells = plan.shard(selected.cells, *options.shard)
    _warn_of_the_driver(cells, context)
    locked = _lock_all(selected.cells, resolver, context.project)
    out = output.OutputFolder(
        options.out, _planned_results(selected, locked, rerun), say, options.for_visitors
    )
    tasks = [CellTask(cell, locked[cell.id], rerun(cell.id), context) for cell in cells]
    workers = max(options.jobs, sum(len(assignment.cards) for assignment in context.assignments))
    budget = _budget(tasks, context, options.disk_budget, workers)
    try:
        schedule.run_all(tasks, budget, out, workers)
    finally:
        if not options.build_only:
            out.publish()
    return tasks, out


def run_cell(
    cell: Cell,
    project: Project | None,
    host: Host,
    *,
    gpu: str,
    out: Path,
    rerun: str,
    with_suite: bool = True,
) -> CellTask:
    """Run the suite, a project or both in one cell, for one GPU, and publish its record in `out`."""
    assigned = assignments.assign([gpu], host.cards)
    pool = assignments.CardPool(assigned, 1)
    files = snapshot(project) if project else None
    context = RunContext(host.engine, host.settings, assigned, pool, files, out, with_suite=with_suite)
    one = plan.Plan([cell], {}, tuple(assigned[0].targets))
    options = RunOptions(engines.AUTO, out, for_visitors=False)
    [task], _ = _run_plan(one, context, host.resolver, options, lambda _: rerun)
    return task


def run(selection: Selection, options: RunOptions, settings: Settings) -> int:
    """Build and test the selected cells, publish the table, and return the exit status."""
    matrix = selection.matrix()
    full_plan = selection.nonempty_plan(matrix)
    engine_name = _pushing_engine(options.engine, settings) if options.push else options.engine
    output.prepare_folder(options.out)
    project = None
    if matrix.project:
        from gpumatrix.project import precision

        project = snapshot(precision.settled(matrix.project))
    if matrix.project and not options.build_only:
        secrets.announce(matrix.project)
    engine, why = engines.choose(engine_name, settings, options.jobs)
    flags = ["--engine", options.engine] if options.engine != engines.AUTO else []
    flags += ["--out", str(options.out)] if options.out != Path("out") else []
    rerun = partial(selection.rerun_command, flags=flags)
    with closing(engine), process.stopping_on_interrupt():
        say(why)
        cards = [] if options.build_only else _detect_cards(engine, options.require_gpu)
        assigned = [] if options.build_only else assignments.assign(full_plan.gpus, cards)
        card_pool = assignments.CardPool(assigned, options.jobs)
        context = RunContext(
            engine,
            settings,
            assigned,
            card_pool,
            project,
            options.out,
            force=options.force,
            push=options.push,
        )
        resolver = LockfileResolver(selection.path, settings, say, builder=engine.build_wheel)
        tasks, out = _run_plan(full_plan, context, resolver, options, rerun)
    return _finish(tasks, out, full_plan.failures, options.strict)
