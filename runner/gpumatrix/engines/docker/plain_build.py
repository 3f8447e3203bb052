"""Finds the settings under which a plain `docker build` of a rendered folder works on this host."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from gpumatrix.engines.docker import base_images, build
from gpumatrix.engines.docker.engine import DockerEngine
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import BOOTSTRAP, Settings


class PlainBuild(NamedTuple):
    """The base image, the build's network, and whether the engine is rootless."""

    base: str
    network: str | None
    is_rootless: bool = False

    def command(self, tag: str, folder: Path) -> str:
        flags = ["--network", self.network] if self.network else []
        return shlex.join(["docker", "build", *flags, "-t", tag, str(folder)])


def plain_build(settings: Settings) -> PlainBuild:
    """Return how to build here. If an engine answers, it is a way that the engine can use."""
    name = base_images.BOOTSTRAPPED if settings.base_image == BOOTSTRAP else settings.base_image
    try:
        engine = DockerEngine(settings)
    except HostError:
        return PlainBuild(name, None if settings.build_network == "auto" else settings.build_network)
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
        return PlainBuild(name, build.network(engine.client, settings), engine.client.is_rootless)
