"""The suite's report.json. It comes from inside a cell, so it is checked like any other input."""

from typing import Literal

from pydantic import BaseModel, ValidationError

from gpumatrix.records import Evidence, Status


class Measurement(BaseModel):
    name: str
    status: Status
    evidence: Evidence
    cause: str | None = None
    detail: str = ""
    output: str = ""
    warnings: list[str] = []
    flaky: bool = False


class Card(BaseModel):
    name: str = ""
    capability: str = ""
    driver: str = ""


class Report(BaseModel):
    format: Literal[1]
    complete: bool
    fault: str | None = None
    card_fault: str | None = None
    backend: Literal["gpuarray", "old", ""] = ""
    observed: dict[str, str] = {}
    card: Card | None = None
    project: bool = False
    on_card: list[Measurement] = []
    targets: dict[str, list[Measurement]] = {}  # by architecture; "" has what holds for every card


def read(report: bytes | None) -> Report | None:
    try:
        return Report.model_validate_json(report) if report else None
    except ValidationError:
        return None
