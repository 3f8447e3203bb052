"""`gpumatrix contribute`: writes a card's raw reports as a file for the public table."""

import re
from pathlib import Path

import click

from gpumatrix.util.console import paragraph, say
from gpumatrix.util.errors import InputError


@click.command()
@click.argument("paths", metavar="RESULTS...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The file to write. Default: one that is named for the card and the day.",
)
def command(paths: tuple[Path, ...], out: Path | None) -> None:
    """Write a card's results as one file for the public table. It sends nothing.

    RESULTS are results.json files, or folders that hold one.
    """
    from gpumatrix.judging import contribution, vetting
    from gpumatrix.judging.loading import load
    from gpumatrix.report import repository
    from gpumatrix.results.merging import merge
    from gpumatrix.run import contributing
    from gpumatrix.util.files import write_atomic
    from gpumatrix.util.text import strip_control

    where = repository.address() or "gpumatrix's repository"
    files = [load(path / "results.json" if path.is_dir() else path) for path in paths]
    made, left_out = contributing.gather(merge(files))
    last = vetting.vet(made.runs[-1])
    name = re.sub(r"\W+", "-", f"{last.card} {last.contributor} {last.date:%Y%m%d %H%M}".lower())
    out = out or Path(f"{name}.json")
    try:
        if out.exists():
            contribution.read(out)
    except InputError:
        raise InputError(
            f"{out} is no earlier contribution, and would be replaced. Choose another --out."
        ) from None
    write_atomic(out, made.text())
    for reason in left_out:
        say(paragraph(reason, "Left out: "))
    click.echo(f"Wrote {out}. It discloses each check's outcome, and this:\n")
    click.echo(strip_control("\n".join(f"  {line}" for line in contributing.disclosure(made))))
    click.echo("\nThe id is a hash that tells cards apart. The file names no user, host, path or project.")
    click.echo(f"To send it, open a pull request that adds it as contributed/{name}.json to {where}.")
