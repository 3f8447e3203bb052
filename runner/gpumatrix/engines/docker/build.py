"""Builds a Dockerfile with the engine's own builder."""

from collections.abc import Mapping

from gpumatrix.engines.docker import tars
from gpumatrix.engines.docker.client import PLATFORM, Api, Client, read_events
from gpumatrix.util.errors import TransientError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings


def network(client: Client, settings: Settings) -> str | None:
    """Return the network for builds and shells, or None for the engine's default."""
    if settings.build_network != "auto":
        return settings.build_network
    networks = {item["Name"] for item in client.call("listing networks", lambda api: api.networks())}
    on_loopback = "localhost" in (text := repr((settings, settings.proxies))) or "127.0.0.1" in text
    bridged = networks & {"bridge", "podman"} and client.info.get("IPv4Forwarding", True)
    return None if bridged and not on_loopback else "host"


def build(client: Client, settings: Settings, files: Mapping[str, bytes], tag: str, log: Log) -> str:
    """Build `files`, which include a Dockerfile, as `tag`, and return the image's id."""
    activity, mode = f"building {tag}", network(client, settings)

    def work(api: Api) -> str | None:
        events = api.build(
            fileobj=b"".join(tars.archive(tars.contents(files))),
            custom_context=True,
            tag=tag,
            rm=True,
            forcerm=True,
            decode=True,
            network_mode=mode,
            platform=PLATFORM,
            buildargs=settings.proxies,  # the engine keeps these out of an image's history
        )
        built = read_events(events, log, activity).get("ID")
        return str(api.inspect_image(tag)["Id"]) if built else None

    if image := client.call(activity, work, int(settings.build_timeout)):
        return image
    raise TransientError(f"The Docker engine's response ended early while {activity}.")
