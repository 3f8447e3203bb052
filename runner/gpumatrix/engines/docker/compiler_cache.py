"""The volumes that hold the compiler caches: the suite's, and each project's. The engine creates them."""

import re
from collections.abc import Iterator
from operator import methodcaller
from typing import Any

from gpumatrix.engines.active_runs import cache_id
from gpumatrix.engines.docker.client import Client
from gpumatrix.stacks.environment import IMAGE_CACHE
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError

# A new volume takes the rights of the image's folder under it, and any user may write to that.
PATH = IMAGE_CACHE
_NAME = re.compile(r"gpumatrix-compiler-cache-[0-9a-f]{8}(-\w+)?")


def mount(name: str) -> dict[str, Any]:
    return {"Type": "volume", "Source": f"gpumatrix-compiler-cache-{cache_id()}-{name}", "Target": PATH}


def clean(client: Client, dry_run: bool) -> Iterator[str]:
    """Remove the volumes that are not in use, and yield their names."""
    volumes = client.call("listing volumes", lambda api: api.volumes())["Volumes"] or []
    for name in filter(_NAME.fullmatch, (volume["Name"] for volume in volumes)):
        try:
            if not dry_run:
                client.call("removing a volume", methodcaller("remove_volume", name))
            yield name
        except HostError as error:
            say(f"kept {name}: {error}")
