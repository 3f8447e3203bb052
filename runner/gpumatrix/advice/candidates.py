"""Lists the stacks to choose from: those with a recorded result, and those that the catalog allows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from gpumatrix import catalog, sources
from gpumatrix.catalog import Gpu
from gpumatrix.planning import plan
from gpumatrix.planning.cell_ids import format_id, parse_id
from gpumatrix.planning.matrix import NO_CUDNN
from gpumatrix.results import predictions
from gpumatrix.results.cells import stack_of
from gpumatrix.results.doubts import counted, notices
from gpumatrix.results.identity import find_gpu, key_of, strength_of
from gpumatrix.results.records import STRENGTH, Result, Results, Stack, verdict_of
from gpumatrix.util import paths
from gpumatrix.util.console import say
from gpumatrix.util.errors import InputError
from gpumatrix.util.versions import series


def _fill_in_stack(result: Result) -> Result:
    """Return the record with what its stack lacks filled in from its cell's id and from the catalog."""
    releases, stack = catalog.load(), result.stack
    if not stack.cuda and (parsed := parse_id(result.cell)):
        cuda, cudnn, theano, overrides = parsed
        backend = overrides.get("backend") or releases.theano_named(theano).backend or ""
        version = None if cudnn == NO_CUDNN else cudnn
        stack = Stack.model_validate({"cuda": cuda, "cudnn": version, "theano": theano, "backend": backend})
    if not stack.min_driver and (toolkits := releases.toolkits.get(stack.cuda)):
        stack = stack.model_copy(update={"min_driver": toolkits[0].driver})
    return result if stack is result.stack else result.model_copy(update={"stack": stack})


def load_results(files: Sequence[Path | str] = ()) -> list[Result]:
    """Return the records to rank on, from files and addresses or else the shipped one. Warn of doubts."""
    from gpumatrix.judging.loading import load
    from gpumatrix.results.merging import merge

    loaded: list[Results] = [load(path) for path in files]
    if not files and paths.SHIPPED_RESULTS.exists():
        loaded = [load(paths.SHIPPED_RESULTS)]
    merged = merge(loaded)
    for notice in notices(merged):
        say(f"warning: {notice}")
    return records_of(merged)


def records_of(merged: Results) -> list[Result]:
    """Return the records to rank on: the current ones, and what was compiled for a card that has since run.

    An installation that already existed is no stack to build, and is left out. So is a doubted record.
    """
    current = counted(merged.results)
    ran = {key_of(result) for result in current if ran_on_card(result)}
    compiled = {
        key_of(record): record
        for record in counted(merged.history)  # oldest first
        if key_of(record) in ran and is_usable(record) and not ran_on_card(record)
    }
    return [_fill_in_stack(r) for r in (*current, *compiled.values()) if r.engine != "host"]


def ran_on_card(result: Result) -> bool:
    return strength_of(result) == STRENGTH["gpu"]


def is_usable(result: Result) -> bool:
    """Whether a record counts: an error says nothing about a stack, and an outdated one is about another."""
    return result.verdict != "error" and not result.outdated


def gpu_of(result: Result) -> Gpu:
    """Return the GPU that a record is about. The capability that its driver reported stands."""
    gpu = find_gpu(result.card or result.gpu)
    if result.capability in ("", gpu.capability):
        return gpu
    return replace(
        catalog.load().gpus.capabilities.get(result.capability) or gpu,
        name=gpu.name,
        capability=result.capability,
    )


def stack_key(stack: Stack) -> tuple[str, ...]:
    """Return a key that is equal for stacks that can be expected to fail alike, whatever their ids."""
    return series(stack.cuda), series(stack.cudnn or ""), stack.theano, stack.backend


def predict_result(cell: str, stack: Stack, gpu: Gpu) -> Result:
    """Return a record for a stack on a GPU from the catalog's rules alone."""
    checks = predictions.predict(stack, gpu)
    return Result(
        cell=cell, gpu=gpu.name, card=gpu.name, verdict=verdict_of(checks), checks=checks, stack=stack
    )


def _cell_ids(theanos: Sequence[str]) -> Iterator[str]:
    """Yield a cell id for each CUDA series, cuDNN series built for it, given Theano and source."""
    releases = catalog.load()
    for cuda in (typed for typed in releases.toolkits if typed.count(".") == 1):
        cudnns = [
            typed
            for typed, builds in releases.cudnn.items()
            if typed.count(".") == 1 and any(build.built_for(cuda) for build in builds)
        ]
        for cudnn in (NO_CUDNN, *cudnns):
            for theano in theanos:
                yield format_id(cuda, cudnn, theano, {})
                for source in list(sources.DOWNLOADED)[1:]:  # the first is the default
                    yield format_id(cuda, cudnn, theano, {"source": source})


@cache
def buildable_stacks(theano: str | None = None) -> dict[str, Stack]:
    """Return the stacks that can be built, by cell id.

    They have the given Theano, or the last release of a series whose catalog entry is verified.
    """
    theanos = [
        releases[0].version
        for typed, releases in catalog.load().theano.items()
        if typed == theano or (typed.count(".") == 1 and not releases[0].unverified)
    ]
    stacks: dict[tuple[str, ...], tuple[str, Stack]] = {}
    for name in _cell_ids(list(dict.fromkeys(theanos))):
        with suppress(InputError):  # left out
            stack = stack_of(plan.cell_from_id(name))
            stacks.setdefault(stack_key(stack), (name, stack))
    return dict(stacks.values())
