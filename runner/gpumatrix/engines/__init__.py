"""The registry of engines, and the choice among them."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpumatrix.util.errors import HostError

if TYPE_CHECKING:
    from gpumatrix.engines.base import Engine
    from gpumatrix.util.settings import Settings


@dataclass(frozen=True)
class Registration:
    path: str  # of the class, which is imported only when it is needed
    advice: str = ""  # for a user who asked for it, where it cannot be used

    def load(self) -> type["Engine"]:
        engine: type[Engine] = pkgutil.resolve_name(self.path)
        return engine


AUTO = "auto"
# In the order in which `auto` tries them.
ENGINES = {
    "docker": Registration(
        "gpumatrix.engines.docker.engine:DockerEngine", "Start it, set DOCKER_HOST, or use --engine local."
    ),
    "local": Registration("gpumatrix.engines.local:LocalEngine"),
}


def _open_if_it_reaches_the_cards(name: str, settings: "Settings", jobs: int) -> "Engine":
    engine = ENGINES[name].load()(settings, jobs)
    try:
        if engine.is_local:
            engine.cards(verify=True)
    except BaseException:
        engine.close()
        raise
    return engine


def choose(name: str, settings: "Settings", jobs: int = 2) -> tuple["Engine", str]:
    """Open the engine of that name, or for `auto` the first that works. Also return a sentence on the choice."""

    def chosen(engine: "Engine", why: str) -> tuple["Engine", str]:
        return (
            engine,
            f"Engine: {engine.name}, {why}{f' ({engine.description})' if engine.description else ''}.",
        )

    why = "as asked"
    if name == AUTO:
        *preferred, name = ENGINES
        for candidate in preferred:
            try:
                return chosen(_open_if_it_reaches_the_cards(candidate, settings, jobs), "because it answers")
            except HostError as error:
                why = f"because {str(error)[0].lower()}{str(error)[1:].rstrip('.')}"
    try:
        return chosen(ENGINES[name].load()(settings, jobs), why)
    except HostError as error:
        raise HostError(f"{error} {ENGINES[name].advice}".strip()) from None
