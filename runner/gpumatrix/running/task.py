"""Takes one cell from its locks to its records. Whatever fails becomes a value."""

import errno
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from gpumatrix import process, suite
from gpumatrix.cards import Card
from gpumatrix.cell import Cell
from gpumatrix.components import digest
from gpumatrix.engines import Engine, Exit, SuiteRun
from gpumatrix.errors import GpumatrixError, HostError, TransientError
from gpumatrix.locks import LockedCell
from gpumatrix.log import Log
from gpumatrix.project import Snapshot
from gpumatrix.records import Failure, Result, now
from gpumatrix.redact import redact
from gpumatrix.running import saved, scrub
from gpumatrix.running.entries import Entries
from gpumatrix.running.jobs import Job, Slots
from gpumatrix.running.progress import Progress
from gpumatrix.running.saved import Measurement
from gpumatrix.settings import Settings
from gpumatrix.store import FetchError

T = TypeVar("T")
BACKOFF = (1, 4)  # seconds before the second and the third try


@dataclass(frozen=True)
class Context:
    """What every cell of a run shares."""

    engine: Engine
    settings: Settings
    jobs: Sequence[Job]
    slots: Slots
    project: Snapshot | None
    force: bool
    push: bool

    def project_of(self, job: Job) -> Snapshot | None:
        """Where a card runs the project, a CPU does not: it could take hours, and would show less."""
        return self.project if job.cards or not any(other.cards for other in self.jobs) else None

    @property
    def always_builds(self) -> bool:
        """Whether the images are wanted for themselves, and not only to run suites in."""
        return self.push or not self.jobs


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


def _require_report(ended: Exit, timeout: float) -> bytes:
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
        self._entries = Entries(
            cell, locked.digest if isinstance(locked, LockedCell) else "", context.engine.name, rerun
        )
        self.results: list[Result] = []
        self.logs: list[str] = []
        self.problem: str | None = None  # a failure that no record tells of
        self._todo = [job for job in context.jobs if not self._reuse(job)]
        self.reused = not self._todo

    @property
    def needs_image(self) -> bool:
        return isinstance(self.locked, LockedCell) and (not self.reused or self._context.always_builds)

    def _suite_job(self, job: Job, folder: str) -> dict[str, Any]:
        snapshot = self._context.project_of(job)
        project = snapshot and snapshot.project
        asked = (
            {"folder": folder, "command": list(project.command), "timeout": project.timeout}
            if project
            else None
        )
        return suite.make_job(
            self.cell.stack, list(job.targets.values()), "cuda" if job.cards else None, asked
        )

    def _key(self, locked: LockedCell, job: Job) -> str:
        """Everything that a measurement depends on. The suite is part of the engine's key."""
        engine, settings, project = (
            self._context.engine,
            self._context.settings,
            self._context.project_of(job),
        )
        return digest(
            engine.name,
            engine.key(locked),
            self._suite_job(job, ""),
            (settings.memory_limit, settings.process_limit, settings.suite_timeout),
            [(card.name, card.driver) for card in job.cards[:1]],
            project and project.digest,
        )

    def _reuse(self, job: Job) -> bool:
        if self._context.force or not isinstance(self.locked, LockedCell):
            return False
        earlier = saved.load(self._key(self.locked, job))
        if not earlier or (job.cards and earlier.card not in [card.uuid for card in job.cards]):
            return False
        # An image that was dropped for space has not changed; one built anew may have.
        if self._context.engine.find(self.locked) not in (None, earlier.image):
            return False
        results = self._entries.measured(job, earlier)
        if any(result.failure for result in results):
            return False
        self.results += results
        self.logs.append(earlier.log)
        return True

    def _measure(self, locked: LockedCell, job: Job, card: Card | None, image: str, log: Log) -> None:
        context = self._context
        timeout = float(context.settings.suite_timeout or suite.deadline(self._suite_job(job, "")))
        run = SuiteRun(lambda folder: self._suite_job(job, folder), timeout, card, context.project_of(job))
        log.step(f"running the suite on {card.name}" if card else "running the suite without a GPU")
        report = _require_report(_retrying(lambda: context.engine.run_suite(locked, run, log), log), timeout)
        measurement = Measurement(
            report=scrub.report(report),
            log=scrub.paths(log.text()),
            date=now(),
            image=image,
            card=card.uuid if card else None,
        )
        results = self._entries.measured(job, measurement)
        self.results += results
        try:
            if any(result.failure for result in results):
                saved.forget(self._key(locked, job))
            else:
                saved.save(self._key(locked, job), measurement)
        except OSError as error:  # the result stands all the same
            log.write(f"This result could not be kept for reuse: {error}\n".encode())

    def _build(self, log: Log) -> tuple[LockedCell, str]:
        engine, locked = self._context.engine, self.locked
        if isinstance(locked, HostError):
            raise locked
        image = _retrying(lambda: engine.build(locked, log), log)
        if self._context.push:
            try:
                _retrying(lambda: engine.push(locked, log), log)
            except HostError as error:
                self.problem = redact(str(error))
        return locked, image

    def _show_check(self, progress: Progress, on_card: bool, line: str) -> None:
        if summary := suite.step_summary(line):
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
                r for job in self._todo for r in self._entries.failed(job, failure, log.text(), None)
            ]
            self.problem = failure.message if self.reused else None
            return
        finally:
            self.logs.insert(0, log.text())
        on_built()
        for job in self._todo:
            log = Log(on_step, partial(self._show_check, progress, bool(job.cards)))
            on_step("waiting for its turn")
            try:
                with self._context.slots.take(job) as card:
                    self._measure(locked, job, card, image, log)
            except process.Stopped:
                raise
            except Exception as error:
                self.results += self._entries.failed(job, _failure("suite", error, log), log.text(), image)
            self.logs.append(log.text())
