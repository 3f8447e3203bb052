"""Takes one cell from its lock files to its records. A failure becomes a record, not an exception."""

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
from gpumatrix.run.assignments import Assignment, CardPool
from gpumatrix.run.cache import CachedRun
from gpumatrix.run.progress import Progress
from gpumatrix.run.record_builder import RecordBuilder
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
class RunContext:
    """What every cell of a run shares."""

    engine: Engine
    settings: Settings
    assignments: Sequence[Assignment]
    card_pool: CardPool
    project: ProjectSnapshot | None
    force: bool
    push: bool

    def project_of(self, assignment: Assignment) -> ProjectSnapshot | None:
        """Return the project if this assignment should run it, else None.

        If a card runs the project, a CPU does not: it could take hours, and would show less.
        """
        if assignment.cards or not any(other.cards for other in self.assignments):
            return self.project
        return None

    @property
    def always_builds(self) -> bool:
        """Whether the images are wanted for themselves, and not only to run suites in."""
        return self.push or not self.assignments


def _run_with_retry(action: Callable[[], T], log: Log) -> T:
    """Call `action`, and retry it after each pause of BACKOFF if it raises TransientError."""
    for pause in BACKOFF:
        try:
            return action()
        except TransientError as error:
            log.step(f"{error} Trying again in {pause} s.")
            process.STOP.wait(pause)
            process.check_stop()
    return action()


def _to_failure(phase: str, error: Exception, log: Log) -> Failure:
    """Log an exception, and return it as a record's Failure."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        message = f"The disk is full ({error})."
    elif isinstance(error, GpumatrixError | OSError):
        message = str(error)
    else:
        message = f"Internal error in gpumatrix ({error!r}). The log has its traceback; please report it."
        log.write("".join(traceback.format_exception(error)).encode())
    log.write(f"error: {message}\n".encode())
    return Failure(phase="fetch" if isinstance(error, FetchError) else phase, message=redact(message))


def _require_report(outcome: SuiteExit, timeout: float) -> bytes:
    """Return the suite's raw report. Raise HostError if it timed out or wrote none."""
    if outcome.status is None:
        raise HostError(f"The suite timed out after {timeout:.0f} s (GPUMATRIX_SUITE_TIMEOUT).")
    if outcome.report is None and outcome.out_of_memory:
        raise HostError("The suite itself ran out of memory and was killed. Raise GPUMATRIX_MEMORY_LIMIT.")
    if outcome.report is None:
        raise HostError(f"The suite ended with status {outcome.status} and wrote no report.")
    return outcome.report


class CellTask:
    """Builds one cell and runs its suites. The constructor takes what it can from the cache."""

    def __init__(self, cell: Cell, locked: LockedCell | HostError, rerun: str, context: RunContext) -> None:
        self.cell, self.locked, self._context = cell, locked, context
        self._records = RecordBuilder(
            cell, locked.digest if isinstance(locked, LockedCell) else "", context.engine.name, rerun
        )
        self.results: list[Result] = []
        self.logs: list[str] = []
        self.unrecorded_error: str | None = None  # a failure that is in no record
        self._pending = [assignment for assignment in context.assignments if not self._reuse(assignment)]
        self.reused = not self._pending

    @property
    def needs_image(self) -> bool:
        return isinstance(self.locked, LockedCell) and (not self.reused or self._context.always_builds)

    def _suite_job(self, assignment: Assignment, folder: str) -> dict[str, Any]:
        """Return the suite's job for an assignment. `folder` is the path of the project's copy."""
        snapshot = self._context.project_of(assignment)
        project = snapshot and snapshot.project
        project_job = (
            {"folder": folder, "command": list(project.command), "timeout": project.timeout}
            if project
            else None
        )
        return make_job(
            stack_of(self.cell),
            list(assignment.targets.values()),
            "cuda" if assignment.cards else None,
            project_job,
        )

    def _cache_key(self, locked: LockedCell, assignment: Assignment) -> str:
        """Return a hash of everything that a suite run depends on. The image's key covers the suite."""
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
        """Take the assignment's results from the cache if they are valid. Return whether they were."""
        if self._context.force or not isinstance(self.locked, LockedCell):
            return False
        cached = cache.load(self._cache_key(self.locked, assignment))
        if not cached or (assignment.cards and cached.card not in [card.uuid for card in assignment.cards]):
            return False
        # An image that was removed to free space has not changed; a rebuilt one may have.
        if self._context.engine.image(self.locked).id not in (None, cached.image):
            return False
        results = self._records.measured(assignment, cached)
        if any(result.failure for result in results):
            return False
        self.results += results
        self.logs.append(cached.log)
        return True

    def _measure(
        self, locked: LockedCell, assignment: Assignment, card: Card | None, image: str, log: Log
    ) -> None:
        """Run the suite for one assignment, add its records, and cache the run unless it is an error."""
        context = self._context
        timeout = float(context.settings.suite_timeout or job_timeout(self._suite_job(assignment, "")))
        spec = SuiteSpec(
            lambda folder: self._suite_job(assignment, folder), timeout, card, context.project_of(assignment)
        )
        log.step(f"running the suite on {card.name}" if card else "running the suite without a GPU")
        report = _require_report(
            _run_with_retry(lambda: context.engine.run_suite(locked, spec, log), log), timeout
        )
        cached = CachedRun(
            report=scrub.report(report),
            log=scrub.paths(log.text()),
            date=now(),
            image=image,
            card=card.uuid if card else None,
        )
        results = self._records.measured(assignment, cached)
        self.results += results
        try:
            if any(result.failure for result in results):
                cache.delete(self._cache_key(locked, assignment))
            else:
                cache.save(self._cache_key(locked, assignment), cached)
        except OSError as error:  # the result is still valid
            log.write(f"This result could not be cached: {error}\n".encode())

    def _build(self, log: Log) -> tuple[LockedCell, str]:
        """Build the image, push it if asked to, and return the locked cell and the image's id."""
        engine, locked = self._context.engine, self.locked
        if isinstance(locked, HostError):
            raise locked
        image = _run_with_retry(lambda: engine.build(locked, log), log)
        if self._context.push and isinstance(engine, PushingEngine):
            try:
                _run_with_retry(lambda: engine.push(locked, log), log)
            except HostError as error:
                self.unrecorded_error = redact(str(error))
        return locked, image

    def _show_check(self, progress: Progress, on_card: bool, line: str) -> None:
        if summary := step_summary(line):
            progress.check(self.cell.id, summary, on_card)

    def run(self, progress: Progress, on_built: Callable[[], None]) -> None:
        """Build the cell, call `on_built`, and run the suite for each assignment that was not cached."""
        if self.reused and not self._context.always_builds:
            return
        on_step = partial(progress.step, self.cell.id)
        log = Log(on_step)
        try:
            locked, image = self._build(log)
        except process.Stopped:
            raise
        except Exception as error:
            failure = _to_failure("lock" if error is self.locked else "build", error, log)
            for assignment in self._pending:
                self.results += self._records.failed(assignment, failure, log.text(), None)
            self.unrecorded_error = failure.message if self.reused else None
            return
        finally:
            self.logs.insert(0, log.text())
        on_built()
        for assignment in self._pending:
            log = Log(on_step, partial(self._show_check, progress, bool(assignment.cards)))
            on_step("waiting for its turn")
            try:
                with self._context.card_pool.acquire(assignment) as card:
                    self._measure(locked, assignment, card, image, log)
            except process.Stopped:
                raise
            except Exception as error:
                self.results += self._records.failed(
                    assignment, _to_failure("suite", error, log), log.text(), image
                )
            self.logs.append(log.text())
