"""`gpumatrix report`: merges results files and publishes them."""

import gc
from pathlib import Path

import click

from gpumatrix.util.errors import InputError


def _results_file(path: Path) -> Path:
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
@click.option(
    "--contributed",
    metavar="FOLDER",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    help="Take contributors' results from the files in this folder, and from nowhere else.",
)
@click.option("--thin", is_flag=True, help="Drop history records that repeat the same outcome.")
def command(
    paths: tuple[Path, ...], out: Path, baseline: Path | None, contributed: Path | None, thin: bool
) -> int:
    """Merge results and write the table and the site.

    RESULTS are results.json files, or folders that hold one, in any order.
    """
    from rich.console import Console

    from gpumatrix.judging.loading import load, load_contributed
    from gpumatrix.report import logs, news, publishing, repository, terminal
    from gpumatrix.results import history
    from gpumatrix.results.baseline import compare
    from gpumatrix.results.merging import merge
    from gpumatrix.results.witnesses import without_contributed
    from gpumatrix.util.output_folders import create_output_folder

    gc.disable()  # records form no cycles, and the collector would rescan millions of objects

    repository.address()  # refuses a bad one before anything is written
    files, errors = {}, []
    for path in dict.fromkeys(map(_results_file, [*paths, *filter(None, [baseline])])):
        try:
            files[path] = load(path)
        except InputError as error:
            errors.append(str(error))
    if errors:
        raise InputError("\n".join([*errors, f"Nothing in {out} was changed."]))

    inputs = {path: files[path] for path in sorted(map(_results_file, paths))}
    to_merge = list(inputs.values())
    if contributed:
        to_merge = [
            *map(without_contributed, to_merge),
            load_contributed(*sorted(contributed.rglob("*.json"))),
        ]
    merged = merge(to_merge)
    comparison = compare(merge([files[_results_file(baseline)]]), merged) if baseline else None
    original_logs = {
        name: source
        for path, file in inputs.items()
        for name, source in logs.find_originals(file, path.parent).items()
    }
    create_output_folder(out)
    table = publishing.publish_report(
        history.thin_history(merged) if thin else merged,
        out,
        original_logs,
        comparison,
        news.missed(to_merge),
    )

    console = Console(highlight=False)
    terminal.show_table(table, console, out)
    if comparison:
        terminal.show_comparison(comparison, console)
    click.echo(f"Wrote {out / 'index.html'} and {out / 'compatibility.md'}.")
    return 1 if comparison and comparison.regressions else 0
