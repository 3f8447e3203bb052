"""Runs a run's cells side by side, so that builds overlap with suites."""

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from gpumatrix.run.disk import Budget
from gpumatrix.run.output import Output
from gpumatrix.run.progress import Progress
from gpumatrix.run.task import Task
from gpumatrix.util import process
from gpumatrix.util.errors import HostError

# Cells in hand at once, for each that can be worked on. Neighbours wait for the layers that they share,
# so the window must reach past them to the next CUDA.
LOOKAHEAD = 8


def _summary(task: Task) -> str:
    if not task.results:
        return "failed" if task.problem else "built"
    by_verdict: dict[str, list[str]] = {}
    for result in task.results:
        by_verdict.setdefault(result.verdict, []).append(result.gpu)
    summary = "; ".join(f"{verdict} on {', '.join(gpus)}" for verdict, gpus in by_verdict.items())
    return summary + " (reused)" * task.reused


def run_all(tasks: Sequence[Task], budget: Budget, output: Output, workers: int) -> None:
    progress = Progress(len(tasks))
    window = threading.Semaphore(workers * LOOKAHEAD)

    def work(task: Task) -> None:
        cell = task.cell.id
        try:
            task.run(progress, lambda: budget.built(cell))
            with contextlib.suppress(OSError, HostError):  # the last write of the run reports it, if it lasts
                output.add(cell, task.results, "".join(task.logs))
                if not task.reused:
                    output.publish()
            task.logs.clear()
            progress.finished(cell, _summary(task))
            budget.finished(cell)
        except process.Stopped:
            pass
        except BaseException:
            process.STOP.set()
            raise
        finally:
            window.release()

    with progress.shown(), ThreadPoolExecutor(workers * LOOKAHEAD) as pool:
        futures = []
        with contextlib.suppress(process.Stopped):
            for task in tasks:
                window.acquire()
                budget.admit(task.cell.id)
                futures.append(pool.submit(work, task))
        for future in futures:
            future.result()
