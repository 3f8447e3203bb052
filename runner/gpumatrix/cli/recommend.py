"""`gpumatrix recommend`: ranks the stacks for a GPU."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import click

from gpumatrix import catalog
from gpumatrix.catalog import Backend, Gpu
from gpumatrix.catalog.theano import Theano
from gpumatrix.cli import flags
from gpumatrix.cli.options import results_option
from gpumatrix.util.errors import InputError, suggest

_FEATURE_ALIASES = {"cudnn": "conv-cudnn", "conv": "conv-gemm"}
_DEFAULT_LIMIT = 3


def _gpu_and_driver(name: str | None, driver: str | None) -> tuple[Gpu, str | None]:
    """Return the GPU and the driver to advise on.

    A named GPU may be another machine's, so this host's driver is assumed only for this host's card.
    """
    from gpumatrix.engines import cards

    version = None if driver is None else flags.driver(driver)
    if name is not None:
        return flags.gpu(name), version
    if not (present := cards.detect()):
        raise InputError("No NVIDIA card was found here. Name one, as in: gpumatrix recommend --gpu T4")
    if len({card.gpu for card in present}) > 1:
        click.echo(f"This host has several models; advising on the {present[0].name}. See --gpu.", err=True)
    return present[0].gpu, version or present[0].driver


def _needs(features: tuple[str, ...]) -> frozenset[str]:
    """Return the names of the checks that the values of --need stand for."""
    from gpumatrix.results.records import CHECKS, PROJECT_CHECK

    known = _FEATURE_ALIASES | {name: name for name in (*CHECKS, PROJECT_CHECK)}
    names = [name.strip().lower() for text in features for name in text.split(",")]
    for name in names:
        if name not in known:
            raise InputError(f"--need {name!r} is not a feature. {suggest(name, known)}")
    return frozenset(known[name] for name in names)


def _theano(text: str) -> str:
    typed, releases = flags.version("--theano", text, "0.9 or 1.0.5"), catalog.load().theano
    if typed not in releases:
        raise InputError(f"--theano {text!r} is not in the catalog. {suggest(typed, releases)}")
    return Theano(typed).stock


@click.command("recommend")
@click.option("--gpu", metavar="NAME", help="A model, or a capability such as sm_86. Default: this host's.")
@click.option("--driver", metavar="VERSION", help="The driver that you must keep, such as 535.")
@click.option(
    "--backend",
    type=click.Choice(["gpuarray", "old"]),
    help="Only this backend. Code that imports theano.sandbox.cuda needs old.",
)
@click.option("--theano", metavar="VERSION", help="Only this Theano, patched or not.")
@click.option(
    "--need",
    "features",
    metavar="FEATURE",
    multiple=True,
    help="A feature that must work: cudnn, curand, or a check's name.",
)
@click.option(
    "--project",
    "folder",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Read the needs from this code.",
)
@click.option(
    "--command", "words", metavar="TEXT", help="With --project, read only the code that this reaches."
)
@results_option
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    help=f"How many stacks to show. Default: {_DEFAULT_LIMIT}, or all in JSON.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    gpu: str | None,
    driver: str | None,
    backend: Backend | None,
    theano: str | None,
    features: tuple[str, ...],
    folder: Path | None,
    words: str | None,
    results: list[Path | str],
    limit: int | None,
    as_json: bool,
) -> None:
    """Rank the stacks for a card."""
    from gpumatrix.advice import candidates, recommend, recommend_output
    from gpumatrix.advice.fit import Requirements

    requirements = Requirements(
        *_gpu_and_driver(gpu, driver), backend, None if theano is None else _theano(theano), _needs(features)
    )
    if any(need.startswith("curand") for need in requirements.needs):
        if backend == "gpuarray":
            raise InputError("Only the old backend uses cuRAND. Drop --backend, or use --need mrg.")
        requirements = replace(requirements, backend="old")
    clues = []
    if folder:
        from gpumatrix.project import Project, values
        from gpumatrix.project.analysis import scan
        from gpumatrix.revive import choosing

        if not folder.is_dir():
            raise InputError(f"--project {folder} is not a folder.")
        analysis = scan.analyse(Project(folder.resolve(), values.command(words) if words else ()))
        advice = choosing.advise_project(candidates.load_results(results), requirements, analysis)
        advice.notes.extend(analysis.notes)
        if not (clues := analysis.distinct_clues):
            advice.notes.append(
                f"Nothing in {folder} ties it to a backend, to cuDNN or to a release of Theano."
            )
    else:
        advice = recommend.advise(candidates.load_results(results), requirements)
    if any(isinstance(source, str) for source in results):
        advice = recommend.with_foreign_locks_noted(advice)
    if as_json:
        click.echo(json.dumps(recommend_output.as_json(advice, clues, limit), indent=2))
    else:
        click.echo("\n".join(recommend_output.as_text(advice, clues, limit or _DEFAULT_LIMIT)))
        if folder and advice.stacks:
            given = {"--command": words, "--gpu": requirements.gpu.name, "--driver": requirements.driver}
            rest = [word for flag, value in given.items() if value for word in (flag, value)]
            revive = shlex.join(["gpumatrix", "revive", str(folder), *rest, "--out", "revived"])
            click.echo(f"Run it with its packages:   {revive}")
