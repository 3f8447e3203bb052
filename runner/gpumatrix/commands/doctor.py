import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import click

from gpumatrix.commands.options import engine_option
from gpumatrix.errors import GpumatrixError, HostError
from gpumatrix.redact import redact

if TYPE_CHECKING:
    from gpumatrix.engines import Engine
    from gpumatrix.settings import Settings

Finding = tuple[str, str]  # ok, note or problem; and a sentence
ONE_CELL = 6_000_000_000


def _gpus(engine: "Engine") -> Iterator[Finding]:
    from gpumatrix import catalog
    from gpumatrix.cards import driver_trouble
    from gpumatrix.versions import parts, series

    cards = engine.cards()
    if not cards and (trouble := driver_trouble()):
        yield "problem", trouble
        return
    if not cards:
        why = (
            "nvidia-smi lists none that CUDA_VISIBLE_DEVICES allows"
            if shutil.which("nvidia-smi")
            else "no nvidia-smi"
        )
        yield (
            "note",
            f"No GPU ({why}). Cells can be compiled for each target, but none can be called `works`.",
        )
        return
    toolkits = [found[0] for found in catalog.load().toolkits.values()]
    for card in cards:
        usable = [
            series(toolkit.version) for toolkit in toolkits if parts(toolkit.driver) <= parts(card.driver)
        ]
        newest = max(usable, key=parts, default="none")
        yield (
            "ok",
            f"{card.name}, capability {card.gpu.capability}, driver {card.driver}: CUDA up to {newest}.",
        )
    if engine.name == "docker":
        if engine.passes_cards():
            yield "ok", "Containers can reach the GPU."
        else:
            yield "problem", "Containers cannot reach the GPU. Install the NVIDIA Container Toolkit."


def _building(engine: "Engine", settings: "Settings") -> Iterator[Finding]:
    from gpumatrix.engines.docker import base, dockerfile
    from gpumatrix.engines.docker.engine import DockerEngine
    from gpumatrix.sizes import human

    for folder in engine.disks():
        free = shutil.disk_usage(folder).free
        yield (
            "ok" if free >= ONE_CELL else "problem",
            f"{human(free)} free in {folder}; a cell needs up to 6 GB.",
        )
    if isinstance(engine, DockerEngine):
        yield (
            "ok",
            f"Builds use the network {dockerfile.network(engine.client, settings) or 'of the engine'}.",
        )
        if have := next(filter(engine.client.image_id, [settings.base_image, base.BOOTSTRAPPED]), None):
            yield "ok", f"The engine has the base image {have}."
        elif shutil.which("mmdebstrap"):
            yield (
                "ok",
                f"The base image ({settings.base_image}) is pulled or made with mmdebstrap on first use.",
            )
        else:
            yield (
                "note",
                f"The base image {settings.base_image} must be pulled: there is no mmdebstrap to make one.",
            )


def _sources(settings: "Settings") -> Iterator[Finding]:
    import requests

    yield "ok", f"Certificates: {settings.certificates or 'the defaults of this Python'}."
    for name, value in settings.proxies.items():
        yield "ok", f"{name} is {value}."
    for variable, address, page in [
        ("GPUMATRIX_CONDA_MIRROR", settings.conda_channel, "noarch/repodata.json.zst"),
        ("GPUMATRIX_PYPI_INDEX", settings.package_index, "theano/"),
    ]:
        try:
            if address.startswith("http"):
                with requests.get(
                    f"{address}/{page}", timeout=15, stream=True, verify=settings.certificates or True
                ) as got:
                    got.raise_for_status()
                yield "ok", f"{address} answers."
        except requests.RequestException as error:
            yield (
                "problem",
                f"{address} does not answer ({type(error).__name__}). Check the network or {variable}.",
            )


@click.command()
@engine_option
def command(engine: str) -> int:
    """Check what this host can do, and say what would stop a run."""
    from gpumatrix import engines
    from gpumatrix.settings import Settings

    settings, levels = Settings.load(), []

    def show(check: Callable[[], Iterator[Finding]]) -> None:
        try:
            findings = list(check())
        except GpumatrixError as error:
            findings = [("problem", str(error))]
        for level, sentence in findings:
            levels.append(level)
            click.echo(f"{level:8}{redact(sentence)}")

    def with_engine() -> Iterator[Finding]:
        chosen, why = engines.choose(engine, settings)
        with closing(chosen):
            yield "ok", why
            yield from _gpus(chosen)
            yield from _building(chosen, settings)

    show(with_engine)
    show(lambda: _sources(settings))
    return HostError.exit_status if "problem" in levels else 0
