"""The stacks to choose from: those that a record measured, and those that the catalog allows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from gpumatrix import catalog, sources
from gpumatrix.catalog import Gpu
from gpumatrix.planning import plan
from gpumatrix.planning.cell_ids import format_id, parse_id
from gpumatrix.planning.matrix import NO_CUDNN
from gpumatrix.results import predictions
from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import Result, Results, Stack, verdict_of
from gpumatrix.util import paths
from gpumatrix.util.errors import InputError
from gpumatrix.util.versions import series


def _completed(result: Result) -> Result:
    """A record may give only its cell's id, which says the rest."""
    known, stack = catalog.load(), result.stack
    if not stack.cuda and (found := parse_id(result.cell)):
        cuda, cudnn, theano, overrides = found
        backend = overrides.get("backend") or next(
            (release.backend for release in known.theano.get(theano, [])), ""
        )
        version = None if cudnn == NO_CUDNN else cudnn
        stack = Stack.model_validate({"cuda": cuda, "cudnn": version, "theano": theano, "backend": backend})
    if not stack.min_driver and (toolkits := known.toolkits.get(stack.cuda)):
        stack = stack.model_copy(update={"min_driver": toolkits[0].driver})
    return result.model_copy(update={"stack": stack})


def recorded(files: Sequence[Path] = ()) -> list[Result]:
    """The standing results of these files, or of the shipped record, for stacks that can be built."""
    from gpumatrix.judging.loading import load
    from gpumatrix.results.merging import merge

    loaded: list[Results] = [load(path) for path in files]
    if not files and paths.SHIPPED_RESULTS.exists():
        loaded = [load(paths.SHIPPED_RESULTS)]
    return [_completed(result) for result in merge(loaded).results if result.engine != "host"]


def credited(result: Result) -> bool:
    """An error says nothing about a stack, and an outdated record is about another one."""
    return result.verdict != "error" and not result.outdated


def card_of(result: Result) -> Gpu:
    name = result.card or result.gpu
    return catalog.load().gpus.find(name) or Gpu(name, result.capability)


def identity(stack: Stack) -> tuple[str, ...]:
    """What makes two ids the same stack, as far as a failure goes."""
    return series(stack.cuda), series(stack.cudnn or ""), stack.theano, stack.backend


def predicted(cell: str, stack: Stack, gpu: Gpu) -> Result:
    checks = predictions.predict(stack, gpu)
    return Result(
        cell=cell, gpu=gpu.name, card=gpu.name, verdict=verdict_of(checks), checks=checks, stack=stack
    )


def _ids(theanos: Sequence[str]) -> Iterator[str]:
    known = catalog.load()
    for cuda in (typed for typed in known.toolkits if typed.count(".") == 1):
        cudnns = [
            typed
            for typed, builds in known.cudnn.items()
            if typed.count(".") == 1 and any(build.built_for(cuda) for build in builds)
        ]
        for cudnn in (NO_CUDNN, *cudnns):
            for theano in theanos:
                yield format_id(cuda, cudnn, theano, {})
                for source in list(sources.DOWNLOADED)[1:]:  # the first is the default
                    yield format_id(cuda, cudnn, theano, {"source": source})


@cache
def buildable(theano: str | None = None) -> dict[str, Stack]:
    """What the planner can build, with the Theano asked for and the last of each well-known series."""
    chosen = [
        releases[0].version
        for typed, releases in catalog.load().theano.items()
        if typed == theano or (typed.count(".") == 1 and not releases[0].unverified)
    ]
    stacks: dict[tuple[str, ...], tuple[str, Stack]] = {}
    for name in _ids(list(dict.fromkeys(chosen))):
        with suppress(InputError):  # left out
            stack = stack_of(plan.cell_from_id(name))
            stacks.setdefault(identity(stack), (name, stack))
    return dict(stacks.values())
