"""Makes a contributed file from a card's records, with nothing in it that leads to a person or a host."""

import getpass
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpumatrix.judging import contribution, vetting
from gpumatrix.judging.contribution import Contribution, Run
from gpumatrix.judging.suite_report import Measurement, ReportedCard, SuiteReport
from gpumatrix.results.doubts import DOUBTS, credible_date, doubt_of
from gpumatrix.results.identity import ResultKey, key_of, strength_of
from gpumatrix.results.records import STRENGTH, Result, Results
from gpumatrix.util.errors import InputError
from gpumatrix.util.redact import redact
from gpumatrix.util.text import one_line

# A path may hold spaces and quotes, so all that follows its start is taken for it, up to a sure end.
_PATH = re.compile(r"""(?m)(?<![^\s"'=(])(?!n/a\b|\d+/\d+\b)[^\s"'=(]*/\S.*?(?=: |:\d|\(\d+\)|", line|$)""")
_OF_A_PACKAGE = re.compile(r".*(?:-packages|(?:STACK|stack|root)/(?:theano|suite))/(\w+/[\w/]+\.py)")
_OF_A_LIBRARY = re.compile(r".*/(lib(?:cu|nv|gpuarray)[\w-]*\.so[.\d]*|cu\w+\.h|mod\.(?:cu|cpp))")
_OF_A_MACHINE = re.compile(
    r"(?i)\w+://\S+|[\w.+-]+@[\w.-]+|(GPU-|MIG-)?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"
    r"|\b[\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d|(?<=serial number)\W+\w+|\b\d{1,3}(\.\d{1,3}){3}\b"
    r"|\b([a-z\d-]+\.)+(?!py\b|cu\b|so\b)([a-z]{2}|com|org|net|edu|gov|lan|local|internal)\b(?!\.\w)"
)


def _own_names() -> list[str]:
    names = [socket.gethostname(), socket.gethostname().partition(".")[0], Path.home().name]
    with suppress(KeyError, OSError):  # a container's user may have no name
        names.append(getpass.getuser())
    return [name for name in names if name not in ("", "root")]


def anonymous(text: str) -> str:
    """Return the text without addresses, serial numbers and this host's names, and with paths cut short."""

    def shortened(path: re.Match[str]) -> str:
        known = _OF_A_PACKAGE.fullmatch(path[0]) or _OF_A_LIBRARY.fullmatch(path[0])
        return f"…/{known[1]}" if known else "…"

    text = _PATH.sub(shortened, _OF_A_MACHINE.sub("…", redact(text).replace("\\n", "\n")))
    for name in _own_names():
        text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", "…", text)
    return text


def _scrubbed(measurement: Measurement) -> Measurement:
    texts = {name: anonymous(getattr(measurement, name)) for name in ("detail", "output")}
    return measurement.model_copy(update={**texts, "warnings": list(map(anonymous, measurement.warnings))})


def _run_of(record: Result) -> Run:
    """Return a record's raw report as a run. Raise RefusedError if the table would not take it."""
    if doubt := doubt_of(record):
        raise vetting.RefusedError(DOUBTS[doubt])
    try:
        report = SuiteReport.model_validate(record.report)
        card = report.card or ReportedCard()
        report.card = card.model_copy(update={"driver": card.driver or record.driver})
        report.on_card = list(map(_scrubbed, report.on_card))
        fields = record.model_dump(include={"cell", "digest", "date", "engine"})
        run = Run.model_validate({**fields, "report": report})
    except ValueError:
        raise vetting.RefusedError("It has no raw report of the suite. Measure it again.") from None
    vetting.vet(run)
    return run


def gather(merged: Results) -> tuple[Contribution, list[str]]:
    """Return each card's latest run of each cell, and why others are left out. Raise InputError if none."""
    runs: dict[tuple[ResultKey, object], Run] = {}
    reasons: dict[ResultKey, str] = {}
    for record in sorted((*merged.history, *merged.results), key=credible_date):
        if strength_of(record) == STRENGTH["gpu"] and not record.contributor:
            try:
                run = _run_of(record)
                runs[key_of(record), run.report.card and run.report.card.id] = run
            except vetting.RefusedError as error:
                reasons[key_of(record)] = one_line(f"{' on the '.join(key_of(record))}: {error}")
    taken = {key for key, _ in runs}
    left_out = [reason for key, reason in reasons.items() if key not in taken]
    if not runs:
        none = "No real card ran these results in a way that the table can take."
        raise InputError(
            "\n".join([none, *left_out[:10], "`gpumatrix measure` runs the suite on your card."])
        )
    newest = sorted(runs.values(), key=lambda run: run.date)[-contribution.MAX_RUNS :]
    made = Contribution(format=1, results=[], runs=newest)
    while len(made.text().encode()) > contribution.MAX_BYTES and len(made.runs) > 1:
        made.runs.pop(0)
    if len(made.runs) < len(runs):
        left_out.append(f"The oldest {len(runs) - len(made.runs)} runs: a file has no room for them.")
    return made, left_out


def disclosure(made: Contribution) -> Iterator[str]:
    """Yield the lines that show all that the file says, but for the sentences of the checks that passed."""
    for card in {str(run.report.card): run.report.card for run in made.runs}.values():
        if card:
            yield f"{card.name}, capability {card.capability}, driver {card.driver}, id {card.id or 'none'}"
    for run in made.runs:
        yield f"{run.cell}: {vetting.vet(run).verdict}, {run.date:%Y-%m-%d %H:%M} UTC, engine {run.engine}"
        yield "  " + ", ".join(f"{name} {version}" for name, version in run.report.observed.items())
        for check in run.report.on_card:
            if check.status not in ("pass", "n/a"):
                yield f"  {check.name}: {check.status}. {check.detail}"
            yield from (f"    | {line}" for line in [*check.output.strip().splitlines(), *check.warnings])
