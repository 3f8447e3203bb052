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
from gpumatrix.results.doubts import DOUBTS, doubt_of
from gpumatrix.results.records import Result, Stack, verdict_of
from gpumatrix.util.log import clip
from gpumatrix.util.versions import series


def _observed_stack(report: SuiteReport | None) -> Stack:
    """Return the stack of the versions that the suite found installed."""
    observed = report.observed if report else {}
    toolkits = catalog.load().toolkits.get(observed.get("cuda", ""), [])
    versions = {
        name: observed[name]
        for name in ("cuda", "cudnn", "theano", "python", "numpy", "pygpu", "compiler")
        if name in observed
    }
    driver = toolkits[-1].driver if toolkits else ""
    return Stack.model_validate(
        {**versions, "backend": report.backend if report else "", "source": "host", "min_driver": driver}
    )


def _fork_notes(stack: Stack) -> list[str]:
    """Return a note that names the fork, if the installed Theano is one. It imports under the same name."""
    release = catalog.load().theano_named(series(stack.theano))
    return [f"This is {release.project} {stack.theano}, a fork of Theano 1.0."] if release.is_fork else []


def _cell_id(stack: Stack, suffix: str) -> str:
    """Return an id for an installation. The suffix keeps it apart from a built cell of the same versions."""
    name = format_id(series(stack.cuda), series(stack.cudnn or NO_CUDNN), stack.theano or "unknown", {})
    return f"{name if stack.cuda else 'no' + name}-{suffix}"


def reported_gpu(card: ReportedCard | None) -> Gpu:
    """Return the catalog's GPU for the card that the suite reports, or one made from the report."""
    if not card or not card.capability:
        return Gpu("cuda", "")
    gpu = catalog.load().gpus.find(card.name)
    return gpu if gpu and gpu.capability == card.capability else Gpu(card.name, card.capability)


def _with_doubt_noted(result: Result) -> Result:
    if not (doubt := doubt_of(result)):
        return result
    return result.model_copy(update={"notes": [*result.notes, f"This does not count. {DOUBTS[doubt]}"]})


@dataclass(frozen=True)
class HostRun:
    """One run of the suite on an existing installation. `report` is the suite's raw report."""

    report: bytes | None
    targets: dict[str, Gpu]
    on_card: bool
    log: str
    date: datetime
    rerun: str = ""
    notes: Sequence[str] = ()
    digest: str = ""

    def records(self, suffix: str) -> list[Result]:
        """Return the records of a run just made. Each that does not count says why in a note."""
        return [_with_doubt_noted(result) for result in self.judged(suffix)]

    def judged(self, suffix: str) -> list[Result]:
        """Return a record for each target, and one for the card if it is none of the targets."""
        report, targets = read(self.report), self.targets
        stack, card = _observed_stack(report), report.card if report else None
        present = reported_gpu(card) if self.on_card else None
        if present and present not in targets.values():
            targets = {present.name: present, **targets}
        results = []
        for name, gpu in targets.items():
            judgement = judge(self.report, stack, gpu, gpu == present)
            ran_on = card if gpu == present and card else ReportedCard()
            results.append(
                Result(
                    cell=_cell_id(stack, suffix),
                    gpu=name,
                    verdict=verdict_of(judgement.checks, judgement.failure),
                    checks=judgement.checks,
                    card=gpu.name,
                    capability=gpu.capability,
                    stack=stack,
                    digest=self.digest,
                    date=self.date,
                    engine="host",
                    device=ran_on.name or None,
                    driver=ran_on.driver or None,
                    observed=judgement.observed,
                    report=judgement.report,
                    notes=[*_fork_notes(stack), *judgement.notes, *self.notes],
                    failure=judgement.failure,
                    log=clip(self.log, 8192, 24576),
                    rerun=self.rerun,
                )
            )
        return results


def archive_records(run: ArchiveRun) -> list[Result]:
    """Return the records for the raw report that the portable archive wrote."""
    card = run.report.card
    targets = {card.name or run.device: reported_gpu(card)} if card else {}
    for arch in filter(None, run.report.targets):
        name = f"sm_{arch}"
        targets[name] = catalog.load().gpus.find(name) or Gpu(name, f"{arch[:-1]}.{arch[-1]}")
    targets = targets or {run.device: Gpu(run.device, "")}
    raw = run.report.model_dump_json().encode()
    on_host = HostRun(raw, targets, card is not None, run.log, run.date, notes=run.notes, digest=run.digest)
    return on_host.judged("portable")
