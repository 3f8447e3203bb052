"""Makes a cell's records, from a finished suite run or from a failure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpumatrix.catalog import Gpu
from gpumatrix.judging.judge import judge
from gpumatrix.planning.cell import Cell
from gpumatrix.project import Project, own_theano
from gpumatrix.results import predictions
from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import Failure, Result, now, verdict_of
from gpumatrix.run.assignments import Assignment
from gpumatrix.run.cache import CachedRun
from gpumatrix.util.log import clip

EXCERPT = 1500, 4500  # the characters of the log's head and tail that a record keeps


@dataclass(frozen=True)
class RecordBuilder:
    """Makes records that share one cell's fields."""

    cell: Cell
    digest: str
    engine: str
    rerun: str

    def _result(self, name: str, gpu: Gpu, log: str, **fields: Any) -> Result:
        return Result(
            cell=self.cell.id,
            gpu=name,
            verdict=verdict_of(fields["checks"], fields["failure"]),
            card=gpu.name,
            capability=gpu.capability,
            stack=stack_of(self.cell),
            digest=self.digest,
            engine=self.engine,
            log=clip(log, *EXCERPT),
            log_file=f"logs/{self.cell.id}.log",
            rerun=self.rerun,
            **fields,
        )

    def measured(
        self, assignment: Assignment, runs: Sequence[CachedRun], project: Project | None
    ) -> list[Result]:
        """Judge the runs of the suite, the project or both, and return a record for each target."""
        reports = [(run.report or "").encode() for run in runs]
        of_project = b"".join(reports[1:]) if project else None
        results = []
        of_cell = [*self.cell.source.notes(self.cell.toolkit, self.cell.base), *self.cell.theano.notes]
        of_cell += own_theano.replacement_notes(project, self.cell.theano) if project else []
        card = next((card for card in assignment.cards if card.uuid == runs[-1].card), None)
        for name, gpu in assignment.targets.items():
            judgement = judge(reports[0], stack_of(self.cell), gpu, bool(assignment.cards), of_project)
            results.append(
                self._result(
                    name,
                    gpu,
                    "".join(run.log for run in runs),
                    checks=judgement.checks,
                    failure=judgement.failure,
                    observed=judgement.observed,
                    report=judgement.report,
                    notes=[*filter(None, [assignment.notes.get(name)]), *judgement.notes, *of_cell],
                    date=max(run.date for run in runs),
                    image=runs[-1].image,
                    device=card.name if card else None,
                    driver=card.driver if card else None,
                )
            )
        return results

    def failed(self, assignment: Assignment, failure: Failure, log: str, image: str | None) -> list[Result]:
        """Return an `error` record for each target, with the catalog's predictions as its checks."""
        return [
            self._result(
                name,
                gpu,
                log,
                checks=predictions.predict(stack_of(self.cell), gpu),
                failure=failure,
                date=now(),
                image=image,
            )
            for name, gpu in assignment.targets.items()
        ]
