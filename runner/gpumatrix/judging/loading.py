"""Loads a results file. One from the portable archive is judged again, from the suite's raw report."""

from pathlib import Path

from pydantic import ValidationError

from gpumatrix.judging.host_runs import archive_records
from gpumatrix.judging.suite_report import ArchiveRun
from gpumatrix.results import reading
from gpumatrix.results.records import Results
from gpumatrix.util.errors import InputError


def load(path: Path) -> Results:
    """Return the file's records. Raise InputError, naming the file, if it cannot be used."""
    results, raw_run = reading.read(path)
    if raw_run is None:
        return results
    try:
        return Results(results=archive_records(ArchiveRun.model_validate(raw_run)))
    except ValidationError as error:
        reason = reading.describe_error(error.errors(include_url=False)[0])
        raise InputError(f"{path} has a suite report that cannot be read: suite.{reason}.") from None
