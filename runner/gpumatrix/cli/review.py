"""`gpumatrix review`: checks contributed files before they are merged."""

from pathlib import Path

import click

from gpumatrix.cli.options import results_option
from gpumatrix.util.paths import SHIPPED_RESULTS


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@results_option
def command(paths: tuple[Path, ...], results: list[Path | str]) -> int:
    """Check contributed files, and print what they would change. Exit 1 if any part is refused."""
    from gpumatrix.judging.loading import contributed, load
    from gpumatrix.report import review
    from gpumatrix.results.merging import merge

    table = merge(map(load, results or [SHIPPED_RESULTS]))
    records, refusals = [], []
    for path in paths:
        taken, refused = (
            contributed(path) if path.suffix == ".json" else ([], [f"{path} does not end in .json."])
        )
        records += taken
        refusals += refused
    click.echo(review.render(table, records, refusals), nl=False)
    return 1 if refusals else 0
