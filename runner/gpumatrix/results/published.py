"""Fetches the results behind a published table."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.settings import Settings


def is_address(text: str) -> bool:
    return text.strip().lower().startswith(("http://", "https://"))


def results_address(address: str) -> str:
    """Return the address of results.json, given that or any link to the site's front page."""
    try:
        split = urlsplit(address.strip())
    except ValueError as error:
        raise InputError(f"{address} is not a web address: {error}.") from None
    folder = re.sub(r"/(index\.html)?$", "", split.path)
    path = split.path if split.path.endswith(".json") else f"{folder}/results.json"
    return split._replace(path=path, fragment="").geturl()


def chunks(address: str) -> Iterator[bytes]:
    """Yield what the address serves."""
    import requests

    settings = Settings.load()
    try:
        with requests.get(
            address, stream=True, timeout=int(settings.stall_timeout), verify=settings.certificates or True
        ) as response:
            if not response.ok:
                error = HostError if response.status_code >= 500 else InputError
                raise error(f"Cannot fetch {address}: HTTP {response.status_code}.")
            yield from response.iter_content(1 << 20)
    except requests.RequestException as error:
        kind = InputError if isinstance(error, ValueError) else HostError
        raise kind(f"Cannot fetch {address}: {error}") from None
