"""Makes a cell's records, from a measurement or from a failure."""

from dataclasses import dataclass
from typing import Any

from gpumatrix import components, rules, suite
from gpumatrix.catalog import Gpu
from gpumatrix.cell import Cell
from gpumatrix.log import clip
from gpumatrix.records import Failure, Result, now, verdict_of
from gpumatrix.running.jobs import Job
from gpumatrix.running.saved import Measurement
from gpumatrix.versions import series

EXCERPT = 1500, 4500  # of the log's head and tail, in a record


@dataclass(frozen=True)
class Entries:
    cell: Cell
    digest: str
    engine: str
    rerun: str

    def _result(self, name: str, gpu: Gpu, log: str, **facts: Any) -> Result:
        return Result(
            cell=self.cell.id,
            gpu=name,
            verdict=verdict_of(facts["checks"], facts["failure"]),
            card=gpu.name,
            capability=gpu.capability,
            stack=self.cell.stack,
            digest=self.digest,
            engine=self.engine,
            log=clip(log, *EXCERPT),
            log_file=f"logs/{self.cell.id}.log",
            rerun=self.rerun,
            **facts,
        )

    def _notes(self) -> list[str]:
        cell = self.cell
        if cell.borrows_headers and series(cell.toolkit.version) != series(components.HEADERS):
            return [
                f"CUDA's headers are borrowed from {series(components.HEADERS)}: "
                "this toolkit's package has none."
            ]
        return [f"CUDA comes from the image {cell.base}."] if cell.source == "image" else []

    def measured(self, job: Job, measurement: Measurement) -> list[Result]:
        report = measurement.report.encode() if measurement.report is not None else None
        results = []
        for name, gpu in job.targets.items():
            found = suite.judge(report, self.cell.stack, gpu, bool(job.cards))
            results.append(
                self._result(
                    name,
                    gpu,
                    measurement.log,
                    checks=found.checks,
                    failure=found.failure,
                    observed=found.observed,
                    notes=[*found.notes, *self._notes()],
                    date=measurement.date,
                    image=measurement.image,
                    device=job.cards[0].name if job.cards else None,
                    driver=job.cards[0].driver if job.cards else None,
                )
            )
        return results

    def failed(self, job: Job, failure: Failure, log: str, image: str | None) -> list[Result]:
        """An `error`, with the catalog's prediction beside it."""
        return [
            self._result(
                name,
                gpu,
                log,
                checks=rules.predict(self.cell.stack, gpu),
                failure=failure,
                date=now(),
                image=image,
            )
            for name, gpu in job.targets.items()
        ]
