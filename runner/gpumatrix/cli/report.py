"""`gpumatrix report`: merges results files and publishes them."""

import gc
from pathlib import Path

import click

from gpumatrix.util.errors import InputError


def _file(path: Path) -> Path:
    return path / "results.json" if path.is_dir() else path


@click.command()
@click.argument("paths", metavar="RESULTS...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default="out",
    show_default=True,
    help="The folder for the site and the other outputs.",
)
@click.option(
    "--baseline",
    metavar="RESULTS",
    type=click.Path(path_type=Path),
    help="List regressions and fixes against this file, and exit 1 on a regression.",
)
@click.option("--thin", is_flag=True, help="Drop the history that only repeats itself.")
def command(paths: tuple[Path, ...], out: Path, baseline: Path | None, thin: bool) -> int:
    """Merge results and write the table and the site.

    RESULTS are results.json files, or folders that hold one, in any order.
    """
    from rich.console import Console

    from gpumatrix.judging.loading import load
    from gpumatrix.report import logs, publishing, terminal
    from gpumatrix.results import history
    from gpumatrix.results.baseline import compare
    from gpumatrix.results.merging import merge

    gc.disable()  # records form no cycles, and the collector would rescan millions of objects

    files, refusals = {}, []
    for path in dict.fromkeys(map(_file, [*paths, *filter(None, [baseline])])):
        try:
            files[path] = load(path)
        except InputError as error:
            refusals.append(str(error))
    if refusals:
        raise InputError("\n".join([*refusals, f"Nothing in {out} was changed."]))

    inputs = {path: files[path] for path in sorted(map(_file, paths))}
    merged = merge(inputs.values())
    comparison = compare(merge([files[_file(baseline)]]), merged) if baseline else None
    sources = {
        name: source
        for path, file in inputs.items()
        for name, source in logs.sources(file, path.parent).items()
    }
    table = publishing.publish_report(
        history.thin_history(merged) if thin else merged, out, sources, comparison
    )

    console = Console(highlight=False)
    terminal.show_table(table, console, out)
    if comparison:
        terminal.show_comparison(comparison, console)
    click.echo(f"Wrote {out / 'index.html'} and {out / 'compatibility.md'}.")
    return 1 if comparison and comparison.regressions else 0
