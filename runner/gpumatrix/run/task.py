"""Takes one cell from its lock files to its records. A failure becomes a record, not an exception."""

import errno
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from gpumatrix.engines.base import PushingEngine
from gpumatrix.engines.cards import Card
from gpumatrix.judging.suite_report import step_summary
from gpumatrix.planning.cell import Cell
from gpumatrix.results.records import FAILED, PROJECT_CHECK, Failure, Result
from gpumatrix.run import cache
from gpumatrix.run.assignments import Assignment, within_driver
from gpumatrix.run.cache import CachedRun
from gpumatrix.run.context import RunContext
from gpumatrix.run.measuring import Launch, launches_of
from gpumatrix.run.progress import Progress
from gpumatrix.run.record_builder import RecordBuilder
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.store import FetchError
from gpumatrix.util import process
from gpumatrix.util.errors import GpumatrixError, HostError, TransientError
from gpumatrix.util.log import Log
from gpumatrix.util.redact import redact

T = TypeVar("T")
BACKOFF = (1, 4)  # seconds before the second and the third try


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


def _stops_the_project(results: Sequence[Result], assignment: Assignment) -> bool:
    """Whether the suite has shown that the host failed, or that the backend cannot start on the card."""
    return any(result.failure or (assignment.cards and result.verdict == "broken") for result in results)


def _project_failed(result: Result) -> bool:
    """Such a run is never reused: what the project lacked may be outside all that its key covers."""
    return any(check.name == PROJECT_CHECK and check.status in FAILED for check in result.checks)


class CellTask:
    """Builds one cell and runs its suites. The constructor takes what it can from the cache."""

    def __init__(self, cell: Cell, locked: LockedCell | HostError, rerun: str, context: RunContext) -> None:
        context = replace(context, assignments=within_driver(context.assignments, cell.toolkit))
        self.cell, self.locked, self._context = cell, locked, context
        self._records = RecordBuilder(
            cell, locked.digest if isinstance(locked, LockedCell) else "", context.engine.name, rerun
        )
        self.results: list[Result] = []
        self.logs: list[str] = []
        self.outputs: list[Path] = []  # the folders of what the project wrote
        self.unrecorded_error: str | None = None  # a failure that is in no record
        self._pending = [assignment for assignment in context.assignments if not self._reuse(assignment)]
        self.reused = not self._pending

    @property
    def needs_image(self) -> bool:
        return isinstance(self.locked, LockedCell) and (not self.reused or self._context.always_builds)

    def _judge(self, assignment: Assignment, runs: list[CachedRun]) -> list[Result]:
        snapshot = self._context.project_of(assignment)
        return self._records.measured(assignment, runs, snapshot.project if snapshot else None)

    def _reuse(self, assignment: Assignment) -> bool:
        """Take the assignment's results from the cache if they are valid. Return whether they were."""
        if not isinstance(self.locked, LockedCell):
            return False
        runs: list[CachedRun] = []
        results: list[Result] = []
        for launch in launches_of(self.locked, assignment, self._context):
            if not _stops_the_project(results, assignment):
                if not (cached := launch.cached()):
                    return False
                runs.append(cached)
                results = self._judge(assignment, runs)
        if any(result.failure for result in results):
            return False
        self.results += results
        self.logs += [run.log for run in runs]
        self.outputs += filter(None, (run.outputs for run in runs))
        return True

    def _measure(
        self,
        launches: Sequence[Launch],
        assignment: Assignment,
        card: Card | None,
        image: str,
        new_log: Callable[[], Log],
    ) -> None:
        """Run what is not cached of one assignment, cache what may be reused, and add the records."""
        runs: list[CachedRun] = []
        results: list[Result] = []
        for launch in launches:
            if _stops_the_project(results, assignment):
                break
            log, cached = new_log(), launch.cached()
            if cached and not self._judge(assignment, [*runs, cached])[0].failure:
                log.write(cached.log.encode())
                runs.append(cached)
            else:
                runs.append(_run_with_retry(partial(launch.run, card, image, log), log))
            results = self._judge(assignment, runs)
            try:
                if any(result.failure or (launch.project and _project_failed(result)) for result in results):
                    cache.delete(launch.key)
                else:
                    cache.save(launch.key, runs[-1])
            except OSError as error:  # the result is still valid
                log.write(f"This result could not be cached: {error}\n".encode())
        self.results += results
        self.outputs += filter(None, (run.outputs for run in runs))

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
            self._run_assignment(locked, assignment, image, progress)

    def _run_assignment(
        self, locked: LockedCell, assignment: Assignment, image: str, progress: Progress
    ) -> None:
        on_step = partial(progress.step, self.cell.id)
        logs = [Log(on_step)]

        def new_log() -> Log:
            logs.append(Log(on_step, partial(self._show_check, progress, bool(assignment.cards))))
            return logs[-1]

        def precompiled(launch: Launch) -> Launch:
            if not launch.can_precompile or launch.cached():
                return launch
            on_step("waiting to compile")
            with self._context.card_pool.compiling.turn():
                return launch.precompile(logs[0])

        try:
            launches = [precompiled(launch) for launch in launches_of(locked, assignment, self._context)]
            on_step("waiting for its turn")
            runs_nvcc = self.cell.backend == "old"
            with self._context.card_pool.acquire(assignment, is_slow=runs_nvcc) as card:
                self._measure(launches, assignment, card, image, new_log)
        except process.Stopped:
            raise
        except Exception as error:
            failure = _to_failure("suite", error, logs[-1])
            self.results += self._records.failed(assignment, failure, logs[-1].text(), image)
        self.logs += [log.text() for log in logs]
