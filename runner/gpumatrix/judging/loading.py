"""Loads a results file. The portable archive's and a contributor's are judged again, from raw reports."""

from pathlib import Path

from pydantic import ValidationError

from gpumatrix.judging.host_runs import archive_records
from gpumatrix.judging.suite_report import ArchiveRun
from gpumatrix.results import reading
from gpumatrix.results.records import Result, Results
from gpumatrix.util.console import say
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import one_line


def contributed(path: Path) -> tuple[list[Result], list[str]]:
    """Return the records of a contributed file, and a sentence on each of its parts that is refused."""
    from gpumatrix.judging import contribution, vetting

    records, refusals = [], []
    try:
        runs = contribution.read(path).runs
    except InputError as error:
        return [], [one_line(str(error))]
    for run in runs:
        try:
            records.append(vetting.vet(run))
        except vetting.RefusedError as error:
            refusals.append(one_line(f"{path}, {one_line(run.cell, 80)}: {error}"))
    return records, refusals


def load_contributed(*paths: Path) -> Results:
    """Return the records of contributed files, with a warning for each part that is refused."""
    records: list[Result] = []
    for taken, refusals in map(contributed, paths):
        records += taken
        for refusal in refusals:
            say(f"warning: Left out: {refusal}")
    return Results(results=records)


def load(source: Path | str) -> Results:
    """Return the records of a file, or of a web address. Raise InputError, naming it, if it is unusable."""
    results, raw_run, has_runs = reading.read(source)
    if has_runs:
        if not isinstance(source, Path):
            raise InputError(f"{source} is a contributed file, and no table. Download it, and give its path.")
        return load_contributed(source.resolve())
    if raw_run is None:
        return results
    try:
        return Results(results=archive_records(ArchiveRun.model_validate(raw_run)))
    except ValidationError as error:
        reason = reading.describe_error(error.errors(include_url=False)[0])
        raise InputError(f"{source} has a suite report that cannot be read: suite.{reason}.") from None
