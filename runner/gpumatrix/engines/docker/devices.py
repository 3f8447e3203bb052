"""Passes cards into a container, so that its user can open them."""

from collections.abc import Sequence
from typing import Any

from docker.types import DeviceRequest

from gpumatrix.engines.docker.client import Client
from gpumatrix.engines.docker.containers import ContainerManager
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings
from gpumatrix.util.versions import parts

HostConfig = dict[str, Any]

_PODMAN_WITH_CDI = (5, 4)  # an older one's Docker API drops a device request, and says nothing
_NODE_GROUPS = "stat -c 'group %g' /dev/nvidia* /dev/nvidia-caps/* 2>/dev/null; true"


def device_request(mode: str, uuids: Sequence[str]) -> DeviceRequest:
    """Return the request that passes these cards, or ["all"], into a container."""
    if mode == "cdi":
        return DeviceRequest(driver="cdi", device_ids=[f"nvidia.com/gpu={uuid}" for uuid in uuids])
    if list(uuids) == ["all"]:
        return DeviceRequest(count=-1, capabilities=[["gpu"]])
    return DeviceRequest(device_ids=list(uuids), capabilities=[["gpu"]])


def selection(uuids: Sequence[str]) -> dict[str, str]:
    """Return the variable by which NVIDIA's runtime chooses cards."""
    return {"NVIDIA_VISIBLE_DEVICES": ",".join(uuids) or "void"}


class Devices:
    """Finds how this engine passes cards in, and which groups own their device nodes."""

    def __init__(self, client: Client, containers: ContainerManager, settings: Settings) -> None:
        self._client, self._containers, self._mode = client, containers, settings.gpu_mode
        self._found: dict[tuple[str, ...], HostConfig] = {}

    def _modes(self) -> list[str]:
        version = self._client.version["Version"]
        if self._client.is_podman and parts(version) < _PODMAN_WITH_CDI:
            raise HostError(
                f"Podman {version} cannot pass a GPU in through its Docker API. "
                "Upgrade it to 5.4, or use --engine local."
            )
        if self._mode != "auto":
            return [self._mode]
        return ["cdi"] if self._client.is_podman else ["nvidia", "cdi"]  # Podman ignores any other request

    def _groups(self, image: str, uuids: Sequence[str], host: HostConfig) -> list[str]:
        """Return the groups of the device nodes. Some hosts, such as openSUSE, open them only to `video`."""
        output = Log()
        with self._containers.temporary(
            image,
            ["-c", _NODE_GROUPS],
            host | {"network_mode": "none"},
            entrypoint=["sh"],
            environment=selection(uuids),
        ) as container:
            container.run(output.write, 60)
        lines = output.text().splitlines()
        return sorted({line.split()[1] for line in lines if line.startswith("group ")} - {"0"})

    def host_config(self, image: str, uuids: Sequence[str]) -> HostConfig:
        """Return the options that pass these cards in. Raise HostError if the engine cannot."""
        if not uuids:
            return {}
        errors = []
        for mode in [] if tuple(uuids) in self._found else self._modes():
            host: HostConfig = {"device_requests": [device_request(mode, uuids)]}
            try:
                self._found[tuple(uuids)] = host | {"group_add": self._groups(image, uuids, host)}
                break
            except HostError as error:
                if not any(words in str(error) for words in ("could not select device driver", "CDI")):
                    raise
                errors.append(str(error))
        if tuple(uuids) not in self._found:
            raise HostError(
                "The engine cannot pass a GPU in. Install the NVIDIA Container Toolkit, with a CDI spec that "
                f"names each card by its UUID if you use CDI, or use --engine local. {errors[0]}"
            )
        return self._found[tuple(uuids)]
