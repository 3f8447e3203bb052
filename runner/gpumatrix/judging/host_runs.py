"""Makes records for a suite that ran on a host's own CUDA: under `check`, or from the portable archive."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.judging.judge import judge
from gpumatrix.judging.suite_report import ArchiveRun, ReportedCard, SuiteReport, read
from gpumatrix.planning.cell_ids import format_id
from gpumatrix.planning.matrix import NO_CUDNN
from gpumatrix.results.records import Result, Stack, verdict_of
from gpumatrix.util.log import clip
from gpumatrix.util.versions import series


def _observed_stack(report: SuiteReport | None) -> Stack:
    seen = report.observed if report else {}
    toolkits = catalog.load().toolkits.get(seen.get("cuda", ""), [])
    versions = {
        name: seen[name]
        for name in ("cuda", "cudnn", "theano", "python", "numpy", "pygpu", "compiler")
        if name in seen
    }
    driver = toolkits[-1].driver if toolkits else ""
    return Stack.model_validate(
        {**versions, "backend": report.backend if report else "", "source": "host", "min_driver": driver}
    )


def _cell_id(stack: Stack, suffix: str) -> str:
    """The suffix keeps it apart from the cell that gpumatrix builds from the same versions."""
    name = format_id(series(stack.cuda), series(stack.cudnn or NO_CUDNN), stack.theano or "unknown", {})
    return f"{name if stack.cuda else 'no' + name}-{suffix}"


def _gpu_of(card: ReportedCard | None) -> Gpu:
    if not card or not card.capability:
        return Gpu("cuda", "")
    known = catalog.load().gpus.find(card.name)
    return known if known and known.capability == card.capability else Gpu(card.name, card.capability)


@dataclass(frozen=True)
class HostRun:
    report: bytes | None
    targets: dict[str, Gpu]
    on_card: bool
    log: str
    date: datetime
    rerun: str = ""
    notes: Sequence[str] = ()

    def records(self, suffix: str) -> list[Result]:
        """Return one for each target, and one for the card if it is none of them."""
        report, targets = read(self.report), self.targets
        stack, card = _observed_stack(report), report.card if report else None
        present = _gpu_of(card) if self.on_card else None
        if present and present not in targets.values():
            targets = {present.name: present, **targets}
        results = []
        for name, gpu in targets.items():
            found = judge(self.report, stack, gpu, gpu == present)
            ran_on = card if gpu == present and card else ReportedCard()
            results.append(
                Result(
                    cell=_cell_id(stack, suffix),
                    gpu=name,
                    verdict=verdict_of(found.checks, found.failure),
                    checks=found.checks,
                    card=gpu.name,
                    capability=gpu.capability,
                    stack=stack,
                    date=self.date,
                    engine="host",
                    device=ran_on.name or None,
                    driver=ran_on.driver or None,
                    observed=found.observed,
                    notes=[*found.notes, *self.notes],
                    failure=found.failure,
                    log=clip(self.log, 8192, 24576),
                    rerun=self.rerun,
                )
            )
        return results


def archive_records(run: ArchiveRun) -> list[Result]:
    """Judge the raw report that the portable archive wrote."""
    card = run.report.card
    targets = {card.name or run.device: _gpu_of(card)} if card else {}
    for arch in filter(None, run.report.targets):
        name = f"sm_{arch}"
        targets[name] = catalog.load().gpus.find(name) or Gpu(name, f"{arch[:-1]}.{arch[-1]}")
    targets = targets or {run.device: Gpu(run.device, "")}
    raw = run.report.model_dump_json().encode()
    return HostRun(raw, targets, card is not None, run.log, run.date, notes=run.notes).records("portable")
