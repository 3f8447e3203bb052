"""The format of the suite's report.json. It comes from inside a cell, so it is validated like any input."""

import re
from datetime import datetime, timezone
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from gpumatrix.results.records import FAILED, Evidence, Status
from gpumatrix.util.log import clip

OUTPUT = 500, 1500  # the characters of the head and the tail of a failed check's output that a record keeps
_STEP_LINE = re.compile(r"(?P<step>\w[\w' :-]{0,60}?) +(?P<status>[a-z/-]+) +(?P<time>\d+\.\d s)  ")


class Measurement(BaseModel):
    """The outcome of one check, as the suite reports it."""

    name: str
    status: Status
    evidence: Evidence
    cause: str | None = None
    detail: str = ""
    output: str = ""
    warnings: list[str] = []
    flaky: bool = False


class ReportedCard(BaseModel):
    """The card that the suite ran on, as its driver describes it."""

    name: str = ""
    capability: str = ""
    driver: str = ""
    id: str = ""  # tells cards apart, and leads back to none


class SuiteReport(BaseModel):
    """A report.json file."""

    format: Literal[1]
    complete: bool
    fault: str | None = None
    card_fault: str | None = None
    backend: Literal["gpuarray", "old", ""] = ""
    observed: dict[str, str] = {}
    card: ReportedCard | None = None
    project: bool = False
    on_card: list[Measurement] = []
    targets: dict[str, list[Measurement]] = {}  # by architecture; "" has what holds for every card

    def of_the_card(self) -> dict[str, Any] | None:
        """Return what a record keeps of a suite that ran on a card, so that it can be judged again."""
        if self.project or not self.card:
            return None
        on_card = [
            m.model_copy(update={"output": clip(m.output, *OUTPUT) if m.status in FAILED else ""})
            for m in self.on_card
        ]
        return self.model_copy(update={"on_card": on_card, "targets": {}}).model_dump(exclude_defaults=True)


def with_project(suite: SuiteReport, project: SuiteReport) -> SuiteReport:
    """Return the suite's report with that of the project's own run added."""
    targets = {arch: [*found, *project.targets.get("", [])] for arch, found in suite.targets.items()}
    update = {
        "complete": suite.complete and project.complete,
        "fault": suite.fault or project.fault,
        "card_fault": suite.card_fault or project.card_fault,
        "project": True,
        "on_card": [*suite.on_card, *project.on_card],
        "targets": targets,
    }
    return suite.model_copy(update=update)


class ArchiveRun(BaseModel):
    """The `suite` key of the results file that the portable archive writes."""

    report: SuiteReport
    device: str
    date: Annotated[
        AwareDatetime,
        Field(ge=datetime(1970, 1, 1, tzinfo=timezone.utc), lt=datetime(9999, 1, 1, tzinfo=timezone.utc)),
    ]
    digest: str = ""  # of the archive's Python and Theano
    log: str = ""
    notes: list[str] = []


def step_summary(line: str) -> str | None:
    """Return "gemm on cuda0: pass (3.5 s)" for a line that ends a step of the suite, else None."""
    match = _STEP_LINE.match(line)
    return match and f"{match['step']}: {match['status']} ({match['time']})"


def read(report: bytes | None) -> SuiteReport | None:
    """Parse a raw report. Return None if it is missing or invalid."""
    try:
        return SuiteReport.model_validate_json(report) if report else None
    except ValidationError:
        return None
