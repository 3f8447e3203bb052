"""`gpumatrix doctor`: checks the engine, GPUs, disk space and mirrors of this host."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import click

from gpumatrix.cli.options import engine_option
from gpumatrix.util.errors import GpumatrixError, HostError
from gpumatrix.util.redact import redact

if TYPE_CHECKING:
    from gpumatrix.engines.base import DoctorLine, Engine
    from gpumatrix.util.settings import Settings

MAX_CELL_SIZE = 6_000_000_000  # the most bytes that one cell needs


def _gpus(engine: "Engine") -> Iterator["DoctorLine"]:
    from gpumatrix import catalog
    from gpumatrix.engines.cards import driver_error
    from gpumatrix.util.versions import parts, series

    cards = engine.cards()
    if not cards and (message := driver_error()):
        yield "problem", message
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
    toolkits = [releases[0] for releases in catalog.load().toolkits.values()]
    for card in cards:
        usable = [
            series(toolkit.version) for toolkit in toolkits if parts(toolkit.driver) <= parts(card.driver)
        ]
        newest = max(usable, key=parts, default="none")
        yield (
            "ok",
            f"{card.name}, capability {card.gpu.capability}, driver {card.driver}: CUDA up to {newest}.",
        )
    if engine.is_sandbox:
        try:
            engine.cards(verify=True)
            yield "ok", "Containers can reach the GPU."
        except HostError as error:
            yield "problem", str(error)


def _disk_space(engine: "Engine") -> Iterator["DoctorLine"]:
    from gpumatrix.util.sizes import format_size

    for folder in engine.prepare([]).folders:
        free = shutil.disk_usage(folder).free
        yield (
            "ok" if free >= MAX_CELL_SIZE else "problem",
            f"{format_size(free)} free in {folder}; a cell needs up to 6 GB.",
        )


def _mirrors(settings: "Settings") -> Iterator["DoctorLine"]:
    """Yield the certificates and proxies in use, and whether each package mirror answers."""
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
                ) as response:
                    response.raise_for_status()
                yield "ok", f"{address} answers."
        except requests.exceptions.SSLError:
            remedy = "Set GPUMATRIX_CA_BUNDLE to a file with its authority's certificate."
            yield "problem", f"{address} fails the certificate check. {remedy}"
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
    from gpumatrix.util.settings import Settings

    settings, levels = Settings.load(), []

    def show(check: Callable[[], Iterator["DoctorLine"]]) -> None:
        try:
            lines = list(check())
        except GpumatrixError as error:
            lines = [("problem", str(error))]
        for level, sentence in lines:
            levels.append(level)
            click.echo(f"{level:8}{redact(sentence)}")

    def with_engine() -> Iterator["DoctorLine"]:
        chosen, why = engines.choose(engine, settings)
        with closing(chosen):
            yield "ok", why
            yield from _gpus(chosen)
            yield from _disk_space(chosen)
            yield from chosen.self_check()

    show(with_engine)
    show(lambda: _mirrors(settings))
    return HostError.exit_status if "problem" in levels else 0
