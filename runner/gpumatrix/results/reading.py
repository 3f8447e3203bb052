"""Reads and validates a results file."""

import codecs
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError
from pydantic_core import from_json, to_json

from gpumatrix.results import published
from gpumatrix.results.records import (
    FORMAT,
    Check,
    ExcludedCell,
    PlannedCell,
    Result,
    Results,
    memory_failure,
    verdict_of,
)
from gpumatrix.util.errors import InputError
from gpumatrix.util.memory import memory_limit
from gpumatrix.util.sizes import format_size
from gpumatrix.util.text import encoding_of, one_line

MAX_BYTES = 2 << 30
_MEMORY_PER_BYTE = 12  # `report` takes up to about ten times the size of its files
_MAX_ERRORS_SHOWN = 5
_YEARS = range(1970, 9999)
_WORST_FIRST = ("error", "broken", "partial", "unverified", "works")


class _File(Results):
    # An error for every bad record could take far more memory than the file.
    results: list[Result] = Field(fail_fast=True)
    planned: list[PlannedCell] = Field([], fail_fast=True)
    excluded: list[ExcludedCell] = Field([], fail_fast=True)
    history: list[Result] = Field([], fail_fast=True)
    suite: Any = None
    runs: Any = None


def read(path: Path | str) -> tuple[Results, Any, bool]:
    """Return a file's records, the portable archive's raw run if it has one, and whether it is contributed.

    A string is a web address. Raise InputError, naming the file, if it cannot be used.
    """
    text = _read_text(path)
    try:
        results = _parse(text)
    except ValidationError as error:
        raise InputError(f"{path} {_explain_invalid(text, error)}") from None
    for plan in results.planned:
        if plan.date and plan.date.year not in _YEARS:
            raise InputError(
                f"{path}: the plan of {one_line(plan.id)} is dated in the year {plan.date.year}."
            )
    for result in (*results.results, *results.history):
        if reason := _inconsistency(result):
            raise InputError(f"{path}: the record of {one_line(f'{result.cell} on {result.gpu}')} {reason}.")
    checked = Results.model_construct(
        results=list(map(_recompute_verdict, results.results)),
        planned=results.planned,
        excluded=results.excluded,
        history=list(map(_recompute_verdict, results.history)),
    )
    return checked, results.suite, results.runs is not None


def _parse(text: str | bytearray) -> _File:
    """Parse and validate the JSON.

    Records repeat most of their checks. Sharing equal ones saves most of a large file's time and memory.
    """
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        data = from_json(text, allow_inf_nan=False)
        check_from = cache(Check.model_validate_json)
        for record in (*data["results"], *data.get("history", ())):
            if isinstance(record["checks"], list):
                record["checks"] = list(map(check_from, map(to_json, record["checks"])))
        return _File.model_validate(data)
    return _File.model_validate_json(text)  # raises an error that says what is wrong, and where


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:  # it may be a pipe
        while chunk := stream.read(1 << 20):
            yield chunk


def _read_text(path: Path | str) -> str | bytearray:
    content, memory = bytearray(), memory_limit()
    limit = min(MAX_BYTES, memory // _MEMORY_PER_BYTE)
    try:
        size = path.stat().st_size if isinstance(path, Path) else 0
        for chunk in _chunks(path) if isinstance(path, Path) else published.chunks(path):
            content += chunk
            if bytes(8) in chunk:
                raise InputError(f"{path} is binary. Is it a results file?")
            if max(size, len(content)) > limit:
                raise InputError(
                    f"{path} is over {format_size(limit)}, the most that can be loaded with "
                    f"{format_size(memory)} of memory. Is it a results file?"
                )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if content.isascii() and encoding_of(bytes(content[:4])) == "utf-8":
        return content  # the usual case, and decoding would double its memory
    try:
        return content.decode(encoding_of(bytes(content[:4]))).lstrip(codecs.BOM_UTF8.decode())
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def _explain_invalid(text: str | bytearray, error: ValidationError) -> str:
    """Return why the file is invalid, worded to follow its path."""
    if not text.strip():
        return "is empty. Was its run interrupted?"
    details = error.errors(include_url=False)
    if details[0]["type"] == "json_invalid":
        return f"is not valid JSON: {details[0]['msg'].removeprefix('Invalid JSON: ')}."
    for detail in details:
        value = detail["input"]
        if detail["loc"] == ("format",) and isinstance(value, int) and value > FORMAT:
            return f"has format {value}, which is newer than format {FORMAT}. Upgrade gpumatrix to read it."
    lines = [f"  {describe_error(detail)}" for detail in details[:_MAX_ERRORS_SHOWN]]
    if len(details) > _MAX_ERRORS_SHOWN:
        lines.append(f"  and {len(details) - _MAX_ERRORS_SHOWN} more")
    return "\n".join(["does not fit the results schema:", *lines])


def describe_error(detail: Mapping[str, Any]) -> str:
    """Return one of pydantic's errors as a line that names the field and the bad value."""
    location = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in detail["loc"])
    value = detail["input"]
    got = "" if isinstance(value, dict | list) else f", not {repr(value)[:60]}"
    return one_line(f"{location.lstrip('.') or 'the top level'}: {detail['msg']}{got}")


def _inconsistency(result: Result) -> str | None:
    """Return what is wrong with a record in ways that the schema cannot express, or None."""
    if len({check.name for check in result.checks}) < len(result.checks):
        return "lists a check twice"
    if result.date and result.date.year not in _YEARS:
        return f"is dated in the year {result.date.year}"
    return None


def _recompute_verdict(result: Result) -> Result:
    """Return the record with the rule's verdict, where the file claims a better one."""
    verdict = verdict_of(result.checks, result.failure)
    if _WORST_FIRST.index(result.verdict) <= _WORST_FIRST.index(verdict):
        return result
    notes = [*result.notes, "Its file gave a better verdict than its checks support."]
    failure = result.failure or memory_failure(result.checks)
    return result.model_copy(update={"verdict": verdict, "notes": notes, "failure": failure})
