"""Takes one cell from its locks to its records. Whatever fails becomes a value."""

import errno
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from gpumatrix.engines.base import Engine, PushingEngine, SuiteExit, SuiteSpec
from gpumatrix.engines.cards import Card
from gpumatrix.judging.job import job_timeout, make_job
from gpumatrix.judging.suite_report import step_summary
from gpumatrix.planning.cell import Cell
from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import Failure, Result, now
from gpumatrix.run import cache, scrub
from gpumatrix.run.assignments import Assignment, Slots
from gpumatrix.run.cache import CachedRun
from gpumatrix.run.progress import Progress
from gpumatrix.run.records import RecordBuilder
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.project import ProjectSnapshot
from gpumatrix.stacks.store import FetchError
from gpumatrix.util import process
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import GpumatrixError, HostError, TransientError
from gpumatrix.util.log import Log
from gpumatrix.util.redact import redact
from gpumatrix.util.settings import Settings

T = TypeVar("T")
BACKOFF = (1, 4)  # seconds before the second and the third try


@dataclass(frozen=True)
class Context:
    """What every cell of a run shares."""

    engine: Engine
    settings: Settings
    assignments: Sequence[Assignment]
    slots: Slots
    project: ProjectSnapshot | None
    force: bool
    push: bool

    def project_of(self, assignment: Assignment) -> ProjectSnapshot | None:
        """Where a card runs the project, a CPU does not: it could take hours, and would show less."""
        return (
            self.project if assignment.cards or not any(other.cards for other in self.assignments) else None
        )

    @property
    def always_builds(self) -> bool:
        """Whether the images are wanted for themselves, and not only to run suites in."""
        return self.push or not self.assignments


def _retrying(action: Callable[[], T], log: Log) -> T:
    for pause in BACKOFF:
        try:
            return action()
        except TransientError as error:
            log.step(f"{error} Trying again in {pause} s.")
            process.STOP.wait(pause)
            process.check_stop()
    return action()


def _failure(phase: str, error: Exception, log: Log) -> Failure:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        message = f"The disk is full ({error})."
    elif isinstance(error, GpumatrixError | OSError):
        message = str(error)
    else:
        message = f"A fault in gpumatrix ({error!r}). The log has its traceback; please report it."
        log.write("".join(traceback.format_exception(error)).encode())
    log.write(f"error: {message}\n".encode())
    return Failure(phase="fetch" if isinstance(error, FetchError) else phase, message=redact(message))


def _require_report(ended: SuiteExit, timeout: float) -> bytes:
    if ended.status is None:
        raise HostError(f"The suite outran its deadline of {timeout:.0f} s. GPUMATRIX_SUITE_TIMEOUT sets it.")
    if ended.report is None and ended.out_of_memory:
        raise HostError("The suite itself was killed for memory. GPUMATRIX_MEMORY_LIMIT sets the limit.")
    if ended.report is None:
        raise HostError(f"The suite ended with status {ended.status} and wrote no report.")
    return ended.report


class Task:
    def __init__(self, cell: Cell, locked: LockedCell | HostError, rerun: str, context: Context) -> None:
        self.cell, self.locked, self._context = cell, locked, context
        self._entries = RecordBuilder(
            cell, locked.digest if isinstance(locked, LockedCell) else "", context.engine.name, rerun
        )
        self.results: list[Result] = []
        self.logs: list[str] = []
        self.problem: str | None = None  # a failure that no record tells of
        self._todo = [assignment for assignment in context.assignments if not self._reuse(assignment)]
        self.reused = not self._todo

    @property
    def needs_image(self) -> bool:
        return isinstance(self.locked, LockedCell) and (not self.reused or self._context.always_builds)

    def _suite_job(self, assignment: Assignment, folder: str) -> dict[str, Any]:
        snapshot = self._context.project_of(assignment)
        project = snapshot and snapshot.project
        asked = (
            {"folder": folder, "command": list(project.command), "timeout": project.timeout}
            if project
            else None
        )
        return make_job(
            stack_of(self.cell),
            list(assignment.targets.values()),
            "cuda" if assignment.cards else None,
            asked,
        )

    def _key(self, locked: LockedCell, assignment: Assignment) -> str:
        """Everything that a cached depends on. The suite is part of the engine's key."""
        engine, settings, project = (
            self._context.engine,
            self._context.settings,
            self._context.project_of(assignment),
        )
        return digest(
            engine.name,
            engine.image(locked).key,
            self._suite_job(assignment, ""),
            (settings.memory_limit, settings.process_limit, settings.suite_timeout),
            [(card.name, card.driver) for card in assignment.cards[:1]],
            project and project.digest,
        )

    def _reuse(self, assignment: Assignment) -> bool:
        if self._context.force or not isinstance(self.locked, LockedCell):
            return False
        earlier = cache.load(self._key(self.locked, assignment))
        if not earlier or (assignment.cards and earlier.card not in [card.uuid for card in assignment.cards]):
            return False
        # An image that was dropped for space has not changed; one built anew may have.
        if self._context.engine.image(self.locked).id not in (None, earlier.image):
            return False
        results = self._entries.measured(assignment, earlier)
        if any(result.failure for result in results):
            return False
        self.results += results
        self.logs.append(earlier.log)
        return True

    def _measure(
        self, locked: LockedCell, assignment: Assignment, card: Card | None, image: str, log: Log
    ) -> None:
        context = self._context
        timeout = float(context.settings.suite_timeout or job_timeout(self._suite_job(assignment, "")))
        run = SuiteSpec(
            lambda folder: self._suite_job(assignment, folder), timeout, card, context.project_of(assignment)
        )
        log.step(f"running the suite on {card.name}" if card else "running the suite without a GPU")
        report = _require_report(_retrying(lambda: context.engine.run_suite(locked, run, log), log), timeout)
        cached = CachedRun(
            report=scrub.report(report),
            log=scrub.paths(log.text()),
            date=now(),
            image=image,
            card=card.uuid if card else None,
        )
        results = self._entries.measured(assignment, cached)
        self.results += results
        try:
            if any(result.failure for result in results):
                cache.forget(self._key(locked, assignment))
            else:
                cache.save(self._key(locked, assignment), cached)
        except OSError as error:  # the result stands all the same
            log.write(f"This result could not be kept for reuse: {error}\n".encode())

    def _build(self, log: Log) -> tuple[LockedCell, str]:
        engine, locked = self._context.engine, self.locked
        if isinstance(locked, HostError):
            raise locked
        image = _retrying(lambda: engine.build(locked, log), log)
        if self._context.push and isinstance(engine, PushingEngine):
            try:
                _retrying(lambda: engine.push(locked, log), log)
            except HostError as error:
                self.problem = redact(str(error))
        return locked, image

    def _show_check(self, progress: Progress, on_card: bool, line: str) -> None:
        if summary := step_summary(line):
            progress.check(self.cell.id, summary, on_card)

    def run(self, progress: Progress, on_built: Callable[[], None]) -> None:
        if self.reused and not self._context.always_builds:
            return
        on_step = partial(progress.step, self.cell.id)
        log = Log(on_step)
        try:
            locked, image = self._build(log)
        except process.Stopped:
            raise
        except Exception as error:
            failure = _failure("lock" if error is self.locked else "build", error, log)
            self.results += [
                r
                for assignment in self._todo
                for r in self._entries.failed(assignment, failure, log.text(), None)
            ]
            self.problem = failure.message if self.reused else None
            return
        finally:
            self.logs.insert(0, log.text())
        on_built()
        for assignment in self._todo:
            log = Log(on_step, partial(self._show_check, progress, bool(assignment.cards)))
            on_step("waiting for its turn")
            try:
                with self._context.slots.take(assignment) as card:
                    self._measure(locked, assignment, card, image, log)
            except process.Stopped:
                raise
            except Exception as error:
                self.results += self._entries.failed(
                    assignment, _failure("suite", error, log), log.text(), image
                )
            self.logs.append(log.text())
