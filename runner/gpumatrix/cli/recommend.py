"""gpumatrix recommend"""

import json
from dataclasses import replace
from pathlib import Path

import click

from gpumatrix import catalog
from gpumatrix.advice import candidates, project, recommend, recommend_output
from gpumatrix.advice.fit import Requirements
from gpumatrix.catalog import Backend, Gpu
from gpumatrix.cli import flags
from gpumatrix.engines import cards
from gpumatrix.results.records import CHECKS, PROJECT_CHECK
from gpumatrix.util.errors import InputError, suggest
from gpumatrix.util.versions import PATCHED

_FEATURES = {"cudnn": "conv-cudnn", "conv": "conv-gemm"} | {name: name for name in (*CHECKS, PROJECT_CHECK)}
_SHOWN = 3


def _card(name: str | None, driver: str | None) -> tuple[Gpu, str | None]:
    """A card that is named may be another machine's, so this host's driver goes only with its own."""
    given = None if driver is None else flags.driver(driver)
    if name is not None:
        return flags.gpu(name), given
    if not (present := cards.detect()):
        raise InputError("No NVIDIA card was found here. Name one, as in: gpumatrix recommend --gpu T4")
    if len({card.gpu for card in present}) > 1:
        click.echo(f"This host has several models; advising on the {present[0].name}. See --gpu.", err=True)
    return present[0].gpu, given or present[0].driver


def _needs(features: tuple[str, ...]) -> frozenset[str]:
    names = [name.strip().lower() for text in features for name in text.split(",")]
    for name in names:
        if name not in _FEATURES:
            raise InputError(f"--need {name!r} is not a feature. {suggest(name, _FEATURES)}")
    return frozenset(_FEATURES[name] for name in names)


def _theano(text: str) -> str:
    typed, releases = flags.version("--theano", text, "0.9 or 1.0.5"), catalog.load().theano
    if typed not in releases:
        raise InputError(f"--theano {text!r} is not in the catalog. {suggest(typed, releases)}")
    return typed.removesuffix(PATCHED)


@click.command("recommend")
@click.option("--gpu", metavar="NAME", help="A model, or a capability such as sm_86. Default: the card here.")
@click.option("--driver", metavar="VERSION", help="The driver that you must keep, such as 535.")
@click.option(
    "--backend", type=click.Choice(["gpuarray", "old"]), help="old: code imports theano.sandbox.cuda."
)
@click.option("--theano", metavar="VERSION", help="Only this Theano, patched or not.")
@click.option(
    "--need", "features", metavar="FEATURE", multiple=True, help="cudnn, curand, or a check's name."
)
@click.option(
    "--project", "folder", type=click.Path(path_type=Path), metavar="FOLDER", help="Read the needs from code."
)
@click.option(
    "--results", type=click.Path(path_type=Path), multiple=True, help="In place of the shipped record."
)
@click.option(
    "--limit", type=click.IntRange(min=1), help=f"Stacks to show. Default: {_SHOWN}, or all in JSON."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    gpu: str | None,
    driver: str | None,
    backend: Backend | None,
    theano: str | None,
    features: tuple[str, ...],
    folder: Path | None,
    results: tuple[Path, ...],
    limit: int | None,
    as_json: bool,
) -> None:
    """Rank the stacks for a card."""
    request = Requirements(
        *_card(gpu, driver), backend, None if theano is None else _theano(theano), _needs(features)
    )
    if any(need.startswith("curand") for need in request.needs):
        if backend == "gpuarray":
            raise InputError("Only the old backend draws with cuRAND. Drop --backend, or use --need mrg.")
        request = replace(request, backend="old")
    clues = project.clues(folder) if folder else []
    found = recommend.advise(candidates.recorded(results), project.narrowed(request, clues))
    if folder and not clues:
        found.notes.append(f"Nothing in {folder} ties it to a backend, to cuDNN or to a release of Theano.")
    if as_json:
        click.echo(json.dumps(recommend_output.as_json(found, clues, limit), indent=2))
    else:
        click.echo("\n".join(recommend_output.as_text(found, clues, limit or _SHOWN)))
