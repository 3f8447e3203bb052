"""Finds the settings under which a plain `docker build` of a rendered folder works on this host."""

from contextlib import closing

from gpumatrix.engines.docker import base_images, build
from gpumatrix.engines.docker.engine import DockerEngine
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import BOOTSTRAP, Settings


def base_and_network(settings: Settings) -> tuple[str, str | None]:
    """Return the base image and the build network. If an engine answers, they are ones that it can use."""
    name = base_images.BOOTSTRAPPED if settings.base_image == BOOTSTRAP else settings.base_image
    try:
        engine = DockerEngine(settings)
    except HostError:
        return name, None if settings.build_network == "auto" else settings.build_network
    with closing(engine):
        try:
            name = engine.base_images.ensure_default(Log(say))
        except HostError as error:
            say(f"warning: {error}")
        if name == base_images.BOOTSTRAPPED:
            say(
                f"BASE is {name}, which only this engine has. Elsewhere, "
                "pass --build-arg BASE=debian:bookworm-slim."
            )
        return name, build.network(engine.client, settings)
