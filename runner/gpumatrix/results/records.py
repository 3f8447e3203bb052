"""The results format: what a run stores, and the only thing that reports read."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from gpumatrix import catalog
from gpumatrix.catalog.checks import registry

FORMAT = 1

Status = Literal["pass", "fail", "crash", "timeout", "n/a", "not-run"]
Evidence = Literal["gpu", "compile", "cpu", "rule"]
Verdict = Literal["error", "broken", "partial", "works", "unverified"]

CHECKS = registry.NAMES
PROJECT_CHECK = registry.PROJECT
STRENGTH: dict[Evidence, int] = {"rule": 0, "cpu": 1, "compile": 2, "gpu": 3}
FAILED = frozenset(registry.FAILED)


class Model(BaseModel):
    model_config = ConfigDict(frozen=True)


class Check(Model):
    name: str
    status: Status
    evidence: Evidence
    cause: str | None = Field(None, description="The id of what the user must change")
    detail: str = ""
    output: str = Field("", description="What a failed check printed for this GPU: its head and tail")
    warnings: list[str] = []
    flaky: bool = Field(False, description="It changed its result between tries")


class Stack(Model):
    """The full versions that a cell asks for. Empty where unknown, as under `check`."""

    cuda: str = ""
    cudnn: str | None = Field(None, description="null for a stack without cuDNN")
    theano: str = ""
    backend: Literal["gpuarray", "old", ""] = ""
    python: str = ""
    numpy: str = ""
    scipy: str | None = Field(None, description="null unless the matrix overrides it")
    pygpu: str | None = None
    compiler: str = ""
    source: str = Field("", description="Of the toolkit: conda-forge, debian, runfile, image or host")
    min_driver: str = ""
    origin: str = Field("", description="Of a user's own Theano: its address and commit, or its hash")
    patches: tuple[str, ...] = Field((), description="Those that a user's own Theano took")

    @property
    def release(self) -> catalog.Theano:
        return catalog.load().theano_named(self.theano, self.patches)


class Failure(Model):
    """Why a result is an `error`."""

    phase: str = Field(description="lock, fetch, build, suite, host or not-run")
    message: str


class Tally(Model):
    """The runs of one cell on one model of card in which the same checks failed."""

    failed: list[str]
    own: bool = Field(description="Whether the table's own run is among them")
    cards: int = Field(description="How many contributors' cards are")


class Result(Model):
    """One cell on one GPU."""

    cell: str
    gpu: str = Field(description="As the matrix spells it")
    verdict: Verdict
    checks: list[Check]
    card: str = Field("", description="The catalog's name for the GPU")
    capability: str = ""
    stack: Stack = Stack()
    digest: str = Field("", description="Of the cell's locks and patches")
    date: AwareDatetime | None = None
    engine: str = Field("", description="docker, local, or host for an installation that already existed")
    image: str | None = Field(None, description="The image's id; on `local`, the installed stack's")
    device: str | None = Field(None, description="The card that ran the suite, as its driver names it")
    driver: str | None = None
    observed: dict[str, str] = Field({}, description="Versions as seen from inside the cell")
    notes: list[str] = []
    failure: Failure | None = None
    log: str = Field("", description="The head and tail of the cell's log")
    log_file: str | None = Field(None, description="The cell's log, relative to the run's folder")
    rerun: str = ""
    outdated: bool = Field(
        False, description="The cell's locks or patches have changed since; set by merging"
    )
    report: dict[str, Any] | None = Field(None, description="The suite's raw report, if a card ran it")
    contributor: str = Field("", description="The id of a contributor's card; empty for the table's own run")
    tallies: list[Tally] = Field([], description="Where contributors ran it, who found what; set by merging")


class PlannedCell(Model):
    """A cell of the whole run, whichever shard it fell to."""

    id: str
    gpus: list[str]
    stack: Stack = Stack()
    digest: str = ""
    date: AwareDatetime | None = Field(None, description="When it was planned; the newest plan is current")
    dockerfile: str = ""
    rerun: str = ""


class ExcludedCell(Model):
    id: str
    reason: str


class Results(Model):
    """A `results.json` file."""

    format: Literal[1] = 1
    results: list[Result]
    planned: list[PlannedCell] = []
    excluded: list[ExcludedCell] = []
    history: list[Result] = Field([], description="Records that no longer stand")


def suite_version(names: Iterable[str]) -> int:
    """Return the earliest version of the suite that has all of these checks."""
    return max((registry.BY_NAME[name].since for name in names if name in registry.BY_NAME), default=1)


def memory_failure(checks: Sequence[Check]) -> Failure | None:
    """Return the host's failure if a check was killed because the host ran out of memory."""
    for check in checks:
        if (check.status, check.cause) == ("crash", "out-of-memory"):
            advice = "Free some memory, lower --jobs or raise GPUMATRIX_MEMORY_LIMIT."
            return Failure(phase="host", message=f"`{check.name}`: {check.detail} {advice}")
    return None


def verdict_of(checks: Sequence[Check], failure: Failure | None = None) -> Verdict:
    """Return the first verdict that fits. Any `failure` makes it `error`."""
    if failure or memory_failure(checks):
        return "error"
    if failed := [check.name for check in checks if check.status in FAILED]:
        return "broken" if "device" in failed else "partial"
    names = {check.name for check in checks}
    version = suite_version(names)
    required = names | {check.name for check in registry.CHECKS if check.since <= version}
    passed = {check.name for check in checks if (check.status, check.evidence) == ("pass", "gpu")}
    absent = {check.name for check in checks if check.status == "n/a"}
    return "works" if "device" in passed and required <= passed | absent else "unverified"


def is_from_older_suite(result: Result) -> bool:
    """Whether the record comes from a version of the suite that had fewer checks."""
    return suite_version(check.name for check in result.checks) < suite_version(CHECKS)


def now() -> datetime:
    return datetime.now(timezone.utc).replace(microsecond=0)
