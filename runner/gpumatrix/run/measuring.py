"""Runs the suite or the project in a built cell, and caches each apart: a changed project reruns alone."""

from dataclasses import dataclass, replace
from pathlib import Path

from gpumatrix.catalog.checks import Job
from gpumatrix.engines.base import SuiteExit, SuiteSpec, passed_variables
from gpumatrix.engines.cards import Card
from gpumatrix.judging.job import job_timeout, make_job
from gpumatrix.project import secrets
from gpumatrix.project.files import ProjectSnapshot
from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import now
from gpumatrix.run import cache, compiled, outputs, scrub
from gpumatrix.run.assignments import Assignment
from gpumatrix.run.cache import CachedRun
from gpumatrix.run.context import RunContext
from gpumatrix.stacks.environment import project_variables
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.sizes import parse_size


def _require_report(outcome: SuiteExit, timeout: float) -> bytes:
    """Return the suite's raw report. Raise HostError if it timed out or wrote none."""
    if outcome.status is None:
        raise HostError(f"The suite timed out after {timeout:.0f} s (GPUMATRIX_SUITE_TIMEOUT).")
    if outcome.report is None and outcome.out_of_memory:
        raise HostError("The suite itself ran out of memory and was killed. Raise GPUMATRIX_MEMORY_LIMIT.")
    if outcome.report is None:
        raise HostError(f"The suite ended with status {outcome.status} and wrote no report.")
    return outcome.report


@dataclass(frozen=True)
class Launch:
    """One run in a cell for one assignment: of the project if there is one, and else of the suite."""

    locked: LockedCell
    assignment: Assignment
    context: RunContext
    project: ProjectSnapshot | None = None
    precompiled: bool = False

    def _job(self, folder: str) -> Job:
        """Return the job for `python -m smoke`. `folder` is the path of the project's copy."""
        stack, device = stack_of(self.locked.cell), "cuda" if self.assignment.cards else None
        if not self.project:
            return make_job(stack, list(self.assignment.targets.values()), device)
        project = self.project.project
        keep = parse_size(self.context.settings.output_limit)
        own = {"folder": folder, "timeout": project.timeout, "steps": project.steps, "keep": keep}
        own |= {
            "workdir": project.workdir,
            "command": list(secrets.removed(project).command),
            "env": project_variables(project, self.locked.cell, folder),
        }
        return make_job(stack, [], device).changed(mode="project", project=own)

    @property
    def key(self) -> str:
        """Return a hash of everything that the run depends on. An image's key covers the suite's code."""
        engine, settings = self.context.engine, self.context.settings
        return digest(
            (engine.name, engine.description, passed_variables()),
            engine.image_key(self.locked if self.project else self.locked.bare),
            self._job("").text(),
            (settings.memory_limit, settings.process_limit, settings.suite_timeout),
            [(card.name, card.driver) for card in self.assignment.cards[:1]],
            self.project and (self.project.digest, self.locked.apt, secrets.variables(self.project.project)),
        )

    @property
    def can_precompile(self) -> bool:
        """Whether it is the suite, on a card whose architecture is known, and has the compiler cache."""
        is_trusted = not self.project and not self.locked.cell.theano.is_own
        return is_trusted and any(card.gpu.capability for card in self.assignment.cards)

    def cached(self) -> CachedRun | None:
        """Return the cached run, if there is one that still holds."""
        cached, cards = None if self.context.force else cache.load(self.key), self.assignment.cards
        if not cached or (cards and cached.card not in [card.uuid for card in cards]):
            return None
        if cached.outputs and not (
            cached.outputs.is_dir() and self.context.out.resolve() in cached.outputs.parents
        ):
            return None
        # An image that was removed to free space has not changed; a rebuilt one may have.
        key, image = self.context.engine.image_key(self.locked), self.context.engine.image_id(self.locked)
        return None if key == cached.image_key and image not in (None, cached.image) else cached

    def _timeout(self) -> float:
        return float(self.context.settings.suite_timeout or job_timeout(self._job("")))

    def _kernels(self, card: Card | None) -> str:
        """Return a hash of all that makes a gpuarray kernel from its source.

        The driver has a part in that, so each run of gpumatrix has it compile each kernel anew.
        """
        cell = self.locked.cell
        makers = [
            component.key for component in self.locked.components if component.kind in ("cuda", "python")
        ]
        return digest(self.context.id, makers, cell.toolkit.version, cell.base, card and card.name)[:32]

    def precompile(self, log: Log) -> "Launch":
        """Compile the suite's modules for the assignment's card without taking it.

        Return the launch that runs with them. A failure is only logged: the run on the card compiles what
        is missing, and it alone says whether that can be done.
        """
        card = self.assignment.cards[0]
        job = self._job("").changed(mode="precompile", device=None, targets=[card.gpu.arch])
        log.step(f"compiling for {card.name}")
        try:
            self.context.engine.run_suite(self.locked, SuiteSpec(lambda _: job, self._timeout()), log)
        except HostError as error:
            log.write(f"{error}\n".encode())
        return replace(self, precompiled=True)

    def run(self, card: Card | None, image: str, log: Log) -> CachedRun:
        """Run it in the built image. Raise HostError if that leaves no report."""
        engine, timeout = self.context.engine, self._timeout()
        where = f"on {card.name}" if card else "without a GPU"
        log.step(f"running the {'project' if self.project else 'suite'} {where}")
        kept: Path | None = None

        def keep(written: Path) -> None:
            nonlocal kept
            kept = outputs.keep(written, self.context.out.resolve(), self.locked.cell.id, log)

        def keep_compiled(folder: Path) -> None:
            if self.project:
                compiled.keep(self.locked, self.project.project, folder)

        spec = SuiteSpec(
            lambda folder: self._job(folder).changed(
                precompiled=self.precompiled, kernels=self._kernels(card)
            ),
            timeout,
            card,
            self.project,
            take_written=keep,
            take_compiled=keep_compiled,
            has_own_theano=self.locked.cell.theano.is_own,
        )
        outcome = engine.run_suite(self.locked, spec, log)
        return CachedRun(
            report=scrub.report(_require_report(outcome, timeout)),
            log=scrub.paths(log.text()),
            date=now(),
            image=image,
            image_key=engine.image_key(self.locked),
            card=card.uuid if card else None,
            outputs=kept,
        )


def launches_of(locked: LockedCell, assignment: Assignment, context: RunContext) -> list[Launch]:
    """Return what an assignment runs in the cell: the suite, and then the project."""
    launches = [Launch(locked, assignment, context)] if context.with_suite else []
    if project := context.project_of(assignment):
        launches.append(Launch(locked, assignment, context, project))
    return launches
