"""`gpumatrix check`: runs the suite on an existing installation."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpumatrix.util.console import paragraph

if TYPE_CHECKING:
    from gpumatrix.results.records import Result


def _progress(chunk: bytes) -> None:
    sys.stderr.buffer.write(chunk)
    sys.stderr.buffer.flush()


def _wrapped(text: str) -> str:
    return paragraph(text, " " * 6)


def _format_result(result: "Result") -> list[str]:
    """Return the lines that show one record: each check, with the cause and fix of a failure."""
    from gpumatrix.diagnosis import describe
    from gpumatrix.results.doubts import doubt_of

    label = f" ({doubt})" if (doubt := doubt_of(result)) else ""
    lines = [f"{result.cell} on {result.gpu}: {click.style(result.verdict, bold=True)}{label}"]
    if result.failure:
        return [*lines, _wrapped(result.failure.message)]
    for check in result.checks:
        status = "flaky" if check.flaky else check.status
        evidence = "" if check.status in ("not-run", "n/a") else check.evidence
        lines.append(f"  {check.name:16} {status:8} {evidence:8} {check.cause or ''}".rstrip())
        messages = [check.detail] if check.status != "pass" and check.detail else []
        if cause := describe(check.cause, result.stack.theano) if check.cause else None:
            messages += [cause.meaning, f"Fix: {cause.fix}"]
        lines += map(_wrapped, [*messages, *(f"Warning: {warning}" for warning in check.warnings)])
    return [*lines, *(f"  Note: {note}" for note in result.notes)]


@click.command()
@click.option(
    "--python", default="python", show_default=True, metavar="PATH", help="The interpreter that has Theano."
)
@click.option(
    "--device",
    metavar="NAME",
    help="The device: cuda, cuda1, gpu, opencl0:0 or cpu. Default: the first card, if any.",
)
@click.option(
    "--gpu",
    "gpus",
    metavar="NAME",
    multiple=True,
    help="A GPU to compile for. Repeatable. Default with no card: T4, A100.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 86400),
    metavar="SECONDS",
    help="The timeout of each check. Default: 600.",
)
@click.option(
    "--out", type=click.Path(path_type=Path, dir_okay=False), help="Write the record to this file too."
)
@click.option("--json", "as_json", is_flag=True, help="Print the record, in the format of results.json.")
def command(
    python: str,
    device: str | None,
    gpus: tuple[str, ...],
    timeout: int | None,
    out: Path | None,
    as_json: bool,
) -> int:
    """Run the suite on a Theano that is already installed."""
    from gpumatrix import catalog
    from gpumatrix.results.records import FAILED
    from gpumatrix.run.installation import check
    from gpumatrix.util.errors import InputError
    from gpumatrix.util.files import write_atomic

    index, targets = catalog.load().gpus, {}
    for name in gpus:
        if not (gpu := index.find(name)):
            raise InputError(f"There is no GPU {name!r} in the catalog. {index.suggest(name)}")
        targets[name] = gpu
    results = check(python, device, targets, timeout, _progress)
    record = results.model_dump_json(indent=1)
    click.echo(
        record if as_json else "\n".join(line for r in results.results for line in ["", *_format_result(r)])
    )
    if out:
        write_atomic(out, f"{record}\n")
    if any(result.failure for result in results.results):
        return 3
    return int(any(check.status in FAILED for result in results.results for check in result.checks))
