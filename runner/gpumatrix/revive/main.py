"""Carries out one `gpumatrix revive`: reads the project, and tries stacks until one runs it."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import click

from gpumatrix import catalog, engines
from gpumatrix.advice import candidates, recommend_output
from gpumatrix.advice.fit import Requirements
from gpumatrix.engines.base import Engine
from gpumatrix.engines.cards import Card
from gpumatrix.engines.local import missing_system_packages
from gpumatrix.planning.cell import Cell, UnavailableError
from gpumatrix.project import Project, notebooks, precision, secrets
from gpumatrix.project.analysis import reach, scan
from gpumatrix.project.analysis.clues import Clue
from gpumatrix.project.analysis.sources import list_sources
from gpumatrix.project.files import snapshot
from gpumatrix.project.index import Index
from gpumatrix.revive import choosing, fitting, folder, own_theano, remedies, summary
from gpumatrix.revive.folder import ReviveFolder
from gpumatrix.revive.summary import Attempt
from gpumatrix.run import compiled
from gpumatrix.run.main import Host, run_cell
from gpumatrix.stacks import dockerfile
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.stacks.own_theano.locking import resolve as resolve_theano
from gpumatrix.stacks.packages.solve import ConflictError
from gpumatrix.util import process
from gpumatrix.util.console import paragraph, say
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.output_folders import OUTPUTS
from gpumatrix.util.redact import redact
from gpumatrix.util.settings import Settings
from gpumatrix.util.versions import series

_TIMEOUT, _STEPS = 1800, 1000  # the old backend compiles for minutes, and many projects train for ever


@dataclass(frozen=True)
class ReviveOptions:
    """The flags of `gpumatrix revive`. `apply` adds those that concern the project to one."""

    folder: Path
    out: Path
    apply: Callable[[Project], Project]
    requirements: Requirements
    card_flags: Mapping[str, str]  # --gpu and --driver, as given now or earlier
    engine: str
    tries: int
    plan_only: bool
    with_suite: bool


class _Revival:
    def __init__(self, options: ReviveOptions, settings: Settings, out: ReviveFolder) -> None:
        self._options, self._settings, self._index = options, settings, Index(settings)
        gpu = options.requirements.gpu
        # A matrix can name a card that the catalog lacks only by its capability.
        self._out, self._gpu = out, gpu.name if catalog.load().gpus.find(gpu.name) else f"sm_{gpu.arch}"
        self._results = candidates.load_results()
        self._resolver = LockfileResolver(out.matrix, settings, say)
        earlier, self._users_cells = out.earlier(options.folder)
        project = earlier or Project(options.folder, (), timeout=_TIMEOUT, steps=_STEPS)
        project = options.apply(replace(project, folder=options.folder))
        if earlier and out.has_edits:
            say(f"{out.matrix} has your edits, so its project and its cells come first.")
        elif earlier:
            say(f"The settings in {out.matrix} still hold, where no flag replaces them.")
        if not project.command:
            project = replace(
                project, command=reach.guess_command(list_sources(options.folder / project.workdir))
            )
            say(f"No --command was given, so it is: {shlex.join(project.command)}")
        project = notebooks.with_runner(project)
        if not options.plan_only:
            secrets.announce(project)
        if unstored := [name for name in secrets.removed(project).secrets if name not in project.secrets]:
            say(f"Stored by name only, as secrets: {', '.join(unstored)}. Export each before a later run.")
        self._analysis = scan.analyse(project, self._index, declared_too=not (earlier and out.has_edits))
        out.remember(
            options.card_flags, project, [*self._analysis.project.packages, *self._analysis.optional]
        )
        self._users_apt = project.apt
        self._attempts: list[Attempt] = []
        # The project's own Theano, for as long as it may serve.
        self._theano = next((cell.theano for cell in self._users_cells if cell.theano.is_own), None)
        self._why_not_theano = ""
        if not self._users_cells:
            self._fetch_theano()

    def _fetch_theano(self) -> None:
        """Lock the project's own Theano, if it has one. Its base release is then as good as pinned."""
        analysis = self._analysis
        if not analysis.theano:
            return
        try:
            self._theano = resolve_theano(analysis.theano, analysis.project.as_of, self._resolver)
        except (HostError, InputError) as error:
            return self._give_up_theano(str(error))
        say(paragraph(" ".join(self._theano.notes)))
        base = series(self._theano.stock)
        clue = Clue(f"is of the series {base}", "Its own Theano", theano=f"=={base}.*")
        self._analysis = replace(analysis, pins={**analysis.pins, "theano": base}).with_clues([clue])

    def _give_up_theano(self, reason: str) -> None:
        self._theano = None
        if not self._analysis.hides_the_cells_theano:
            reason = f"The project's own Theano is not used, and the nearest release stands in. {reason}"
            self._why_not_theano = reason
        say(paragraph(reason))

    def _cells(self) -> Iterator[Cell]:
        """Yield the cells to try, best first, by all that is known so far."""
        requirements = self._options.requirements
        cells = [] if any(attempt.clues for attempt in self._attempts) else list(self._users_cells)
        try:
            if self._theano:
                cells.append(own_theano.best_cell(self._theano, self._results, requirements, self._analysis))
        except UnavailableError as reason:
            self._give_up_theano(str(reason))
        if not self._analysis.hides_the_cells_theano:
            cells += choosing.candidates(self._results, requirements, self._analysis)
        yield from {cell.id: cell for cell in cells}.values()

    def _floatx(self, cell: Cell) -> tuple[str, str]:
        return precision.choose(self._analysis.project, self._analysis.clues, cell.backend)

    def plan(self) -> bool:
        """Print what was read, and write the matrix. Return False if no stack suits the project."""
        advice = choosing.advise_project(self._results, self._options.requirements, self._analysis)
        for line in (*self._analysis.distinct_clues, *self._analysis.notes, *advice.notes):
            say(paragraph(str(line), "  "))
        if re.search(
            r"\bdevice=cpu\b",
            " ".join([*self._analysis.project.command, self._analysis.project.env.get("THEANO_FLAGS", "")]),
        ):
            say(paragraph(f"The command sets device=cpu. To use the {self._gpu}, take that out.", "  "))
        if not (cells := list(islice(self._cells(), self._options.tries))):
            click.echo(f"No stack has all that it needs on the {self._gpu}. What comes closest:")
            for item in advice.closest:
                click.echo("\n".join(recommend_output.recommendation_lines(item, "-  ")))
            return False
        self._out.write_matrix(self._analysis.project, self._floatx(cells[0]), self._gpu, cells)
        if self._options.plan_only:
            best, notes = fitting.with_pins(cells[0], self._analysis.pins, self._resolver)
            cells = [best, *(cell for cell in cells if cell.id != best.id)][: self._options.tries]
            self._out.write_matrix(self._analysis.project, self._floatx(cells[0]), self._gpu, cells)
            lines = [*(cell.id for cell in cells), *notes]
            click.echo("\n".join(["Candidates, best first:", *(f"  {line}" for line in lines)]))
            click.echo(f"Wrote {self._out.matrix}.")
        return True

    def _next(self, tried: set[str]) -> Attempt | None:
        """Return the best try that has not been made, with its packages locked, or None."""
        has_failed = self._attempts and self._attempts[-1].cell.theano.is_own
        for candidate in self._cells():
            if self._theano and has_failed and not candidate.theano.is_own:
                self._give_up_theano(f"With it: {self._attempts[-1].detail}")
            floatx = self._floatx(candidate)
            project = replace(self._analysis.project, floatx=floatx[0])
            for pins in (self._analysis.pins, {}):
                cell, notes = fitting.with_pins(candidate, pins, self._resolver)
                if (key := repr((cell.id, project))) not in tried:
                    tried.add(key)
                    say(f"Attempt {len(self._attempts) + 1}: {cell.id}")
                    if pins != self._analysis.pins:
                        notes.append("The project's pins of NumPy and SciPy are not kept.")
                    try:
                        fitted, changes = fitting.fit_packages(
                            cell, project, self._analysis.optional, self._resolver
                        )
                    except ConflictError as error:
                        return Attempt(cell, project, floatx, notes, obstacle=str(error))
                    return Attempt(cell, fitted, floatx, notes + changes)
        return None

    def _run(self, attempt: Attempt, engine: Engine, cards: Sequence[Card], with_suite: bool) -> str:
        """Run one try, set its result, and return its log. Raise HostError if the host failed."""
        self._out.write_matrix(
            attempt.project, attempt.floatx, self._gpu, [attempt.cell], list(self._cells())
        )
        matrix, out = str(self._out.matrix), self._out.path
        rerun = ["gpumatrix", "run", "-f", matrix, "--out", str(out), "--cell", attempt.cell.id, "--force"]
        gpu = cards[0].gpu.name if cards else self._gpu
        task = run_cell(
            attempt.cell,
            attempt.project,
            Host(engine, self._settings, self._resolver, cards),
            gpu=gpu,
            out=out,
            rerun=shlex.join(rerun),
            with_suite=with_suite,
        )
        process.check_stop()
        attempt.result, attempt.outputs = task.results[0], task.outputs
        log = self._out.path / "logs" / f"{attempt.cell.id}.log"
        if attempt.result.failure:
            raise HostError(f"{attempt.result.failure.message} The log is {log}.")
        return log.read_text()

    def _rules_out_theano(self, attempt: Attempt) -> bool:
        """Whether the project ran with its own Theano, but the card cannot. If so, give that Theano up."""
        if attempt.result and attempt.cell.theano is self._theano:
            wanted = choosing.add_needs(self._options.requirements, self._analysis)
            if reasons := own_theano.obstacles(attempt.result, wanted):
                attempt.obstacle = f"Its own Theano cannot run on the {self._gpu}. {' '.join(reasons)}"
                self._give_up_theano(attempt.obstacle)
        return bool(attempt.obstacle)

    def _do_without_guessed_system_packages(self) -> None:
        """Leave out those that this host lacks and that only reading suggests, until a run misses one."""
        project = self._analysis.project
        if lacking := missing_system_packages([name for name in project.apt if name not in self._users_apt]):
            say(f"This host lacks {', '.join(lacking)}, so the project is first tried without.")
            kept = tuple(name for name in project.apt if name not in lacking)
            self._analysis = replace(self._analysis, project=replace(project, apt=kept))

    def search(self, engine: Engine, cards: Sequence[Card]) -> Attempt:
        """Try stacks until one runs the project, none is left or none would help. Return the best try."""
        tried: set[str] = set()
        if not engine.is_sandbox:
            self._do_without_guessed_system_packages()
        self._resolver = LockfileResolver(self._out.matrix, self._settings, say, builder=engine.build_wheel)
        while len(self._attempts) < self._options.tries and (attempt := self._next(tried)):
            repeats = [earlier.detail for earlier in self._attempts]
            self._attempts.append(attempt)
            log = "" if attempt.obstacle else self._run(attempt, engine, cards, with_suite=False)
            if attempt.succeeded:
                if self._options.with_suite:
                    self._run(attempt, engine, cards, with_suite=True)
                if not self._rules_out_theano(attempt):
                    return attempt
                continue
            say(paragraph(attempt.detail, "  "))
            if attempt.check:
                place = f"Attempt {len(self._attempts)}"
                attempt.clues = remedies.find(
                    attempt.check,
                    log,
                    self._analysis,
                    self._index,
                    place,
                    attempt.cell.python,
                    repeats.count(attempt.detail),
                )
            for clue in attempt.clues:
                say(paragraph(f"It {clue.says}.", "  "))
            if any(clue.final for clue in attempt.clues) or (
                repeats.count(attempt.detail) > 1 and not attempt.clues
            ):
                break
            self._analysis = self._analysis.with_clues(attempt.clues)
        return summary.closest(self._attempts)

    def _write_dockerfile(self, attempt: Attempt) -> Iterator[str]:
        """Write the Dockerfile with its context, and yield the lines on how to use it."""
        from gpumatrix.engines.docker.plain_build import plain_build

        settings, locked = self._settings, self._resolver.resolve(attempt.cell, attempt.project)
        build, out = plain_build(settings), self._out.path
        mirrors, project = dockerfile.mirrors(locked, settings), snapshot(attempt.project)
        modules = compiled.kept(locked, attempt.project)
        context = dockerfile.BuildContext(
            locked, project, build.base, mirrors, settings.certificates, out, modules
        )
        yield from (paragraph(note) for note in context.write())
        run = context.run_commands
        start = run.docker(build.is_rootless)
        yield from (f"The trial wrote:  {out / OUTPUTS / kept.name}" for kept in attempt.outputs)
        yield f"Build its image:  {build.command(attempt.cell.id, out)}"
        yield f"Run it:           (cd {shlex.quote(str(out))} && {run.prepare()} && {start})"
        yield f"{'':18}It writes in {run.where}."
        yield f"{'':18}The Dockerfile's header has the same for Podman and Apptainer."
        matrix = shlex.quote(str(self._out.matrix))
        yield f"Work in it:       gpumatrix shell {attempt.cell.id} -f {matrix}"
        yield f"For an editor:    gpumatrix env -f {matrix} --kernel --out env"

    def finish(self, best: Attempt) -> int:
        """Leave the best try in the folder, print the outcome, and return the exit status."""
        out = self._out.path
        self._out.write_matrix(best.project, best.floatx, self._gpu, [best.cell], list(self._cells()))
        best.notes += best.cell.theano.notes or filter(None, [self._why_not_theano])
        if best.succeeded:
            lines = [
                *summary.success(best, self._gpu, self._options.with_suite),
                *self._write_dockerfile(best),
            ]
        else:
            lines = list(summary.failure(self._attempts))
            if (out / "Dockerfile").exists():
                lines.append(f"{out / 'Dockerfile'} is left as it was, and is not for this matrix.")
            lines.append(f"Logs are in {out / 'logs'}. Edit {self._out.matrix}, and run this command again.")
        click.echo(redact("\n".join(lines)))
        return 0 if best.succeeded else 1


def revive(options: ReviveOptions, settings: Settings) -> int:
    """Find a stack that runs the project, write the output folder, and return the exit status."""
    options.apply(Project(options.folder, ()))  # a bad flag is refused before anything is written
    with folder.opened(options.out, options.folder) as out:
        revival = _Revival(options, settings, out)
        if not revival.plan():
            return 1
        if options.plan_only:
            return 0
        engine, why = engines.choose(options.engine, settings)
        with closing(engine), process.stopping_on_interrupt():
            say(why)
            gpu = options.requirements.gpu
            cards = [card for card in engine.cards() if card.gpu.capability == gpu.capability][:1]
            say(
                f"It runs on the {cards[0].name}."
                if cards
                else f"No {gpu.name} is here, so it runs on the CPU."
            )
            best = revival.search(engine, cards)
        return revival.finish(best)
