"""The registry of engines, and the code that picks one."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from gpumatrix.util.errors import HostError

if TYPE_CHECKING:
    from gpumatrix.engines.base import Engine
    from gpumatrix.util.settings import Settings


class Registration(NamedTuple):
    """An entry of the registry."""

    path: str  # "module:Class", imported only when it is needed
    advice: str = ""  # shown if the user asks for this engine and it cannot be used

    def load(self) -> type["Engine"]:
        module, name = self.path.split(":")
        engine: type[Engine] = getattr(import_module(module), name)
        return engine


AUTO = "auto"
# In the order in which `auto` tries them.
ENGINES = {
    "docker": Registration(
        "gpumatrix.engines.docker.engine:DockerEngine", "Start it, set DOCKER_HOST, or use --engine local."
    ),
    "local": Registration("gpumatrix.engines.local:LocalEngine"),
}


def _open_and_verify(name: str, settings: "Settings", jobs: int) -> "Engine":
    """Open an engine. Raise HostError if it runs on this host and cannot use the host's cards."""
    engine = ENGINES[name].load()(settings, jobs)
    try:
        if engine.is_local:
            engine.cards(verify=True)
    except BaseException:
        engine.close()
        raise
    return engine


def choose(name: str, settings: "Settings", jobs: int = 2) -> tuple["Engine", str]:
    """Open the named engine, or for `auto` the first that works. Return it and a sentence that says why."""

    def with_reason(engine: "Engine", why: str) -> tuple["Engine", str]:
        description = f" ({engine.description})" if engine.description else ""
        return engine, f"Engine: {engine.name}, {why}{description}."

    why = "as asked"
    if name == AUTO:
        *preferred, name = ENGINES
        for candidate in preferred:
            try:
                return with_reason(_open_and_verify(candidate, settings, jobs), "because it answers")
            except HostError as error:
                why = f"because {str(error)[0].lower()}{str(error)[1:].rstrip('.')}"
    try:
        return with_reason(ENGINES[name].load()(settings, jobs), why)
    except HostError as error:
        raise HostError(f"{error} {ENGINES[name].advice}".strip()) from None
