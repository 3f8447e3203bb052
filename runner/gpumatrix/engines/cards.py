"""Finds the NVIDIA cards of a host, through nvidia-smi and the driver's library."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpumatrix import catalog
from gpumatrix.catalog import Gpu, Toolkit
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError
from gpumatrix.util.paths import IMAGES
from gpumatrix.util.versions import is_older, series

Smi = Callable[[Sequence[str]], str | None]  # nvidia-smi's output for these arguments; None if it failed
CudaListing = list[tuple[str, str]]  # each card's PCI address and capability, in CUDA's order

_CAPABILITY = re.compile(r"\d+\.\d")


class _Row(NamedTuple):
    """A card as nvidia-smi lists it."""

    uuid: str
    name: str
    driver: str
    capability: str = ""
    instance: str = ""  # as "MIG 1g.5gb"


@dataclass(frozen=True)
class Card:
    """A physical device, or a MIG instance of one. `gpu` is its model."""

    name: str
    uuid: str
    driver: str
    gpu: Gpu

    def driver_obstacle(self, toolkit: Toolkit) -> str | None:
        """Return a sentence if this card's driver is too old for the toolkit, else None."""
        if not is_older(self.driver, toolkit.driver) or not self.driver[:1].isdigit():
            return None
        return (
            f"CUDA {series(toolkit.version)} needs driver {toolkit.driver}, and this host has {self.driver}."
        )


def _host_smi(arguments: Sequence[str]) -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    try:
        completed = subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        raise HostError("nvidia-smi timed out after 60 s. The driver or a card is stuck.") from None
    return None if completed.returncode else completed.stdout


def driver_error() -> str | None:
    """Return an error message if nvidia-smi is installed and fails, else None."""
    if not shutil.which("nvidia-smi"):
        return None
    completed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60)
    output = " ".join((completed.stdout + completed.stderr).split())[:300]
    return f"nvidia-smi fails, so no card can be used: {output}" if completed.returncode else None


def _host_cuda_devices() -> CudaListing:
    """Ask the driver's library for every card. The list is empty if it cannot be asked."""
    variables = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    argv, variables["PYTHONPATH"] = [sys.executable, "-S", "-B", "-m", "smoke.driver"], str(IMAGES)
    with suppress(subprocess.TimeoutExpired, ValueError):
        return list(
            json.loads(subprocess.run(argv, env=variables, cwd="/", capture_output=True, timeout=60).stdout)
        )
    return []


def _address(text: str) -> tuple[int, ...]:
    """Return a PCI address as numbers. nvidia-smi and CUDA write it with different widths and cases."""
    return tuple(int(number, 16) for number in re.findall("[0-9A-Fa-f]+", text))


def _as_cuda_sees(rows: list[_Row], smi: Smi, listing: CudaListing) -> list[_Row]:
    """Return the rows with CUDA's capabilities, in its order: the fastest card first, not the lowest slot."""
    addresses = {row[0]: _address(row[1]) for row in _query(smi, "pci.bus_id")} if listing else {}
    capabilities = {_address(address): capability for address, capability in listing}
    order: list[object] = [*capabilities, *addresses.values(), None]
    return [
        row._replace(capability=capabilities.get(addresses.get(row.uuid, ()), row.capability))
        for row in sorted(rows, key=lambda row: order.index(addresses.get(row.uuid)))
    ]


def _instances(row: _Row, listing: str) -> list[_Row]:
    """Return a card's MIG instances, from the output of `nvidia-smi -L`."""
    block = next((block for block in re.split(r"(?m)^GPU ", listing) if row.uuid in block), "")
    return [
        row._replace(uuid=uuid, instance=profile)
        for profile, uuid in re.findall(r"(MIG \S+).*UUID: (MIG-[^)]+)", block)
    ]


def _visible(rows: list[_Row], listing: str) -> list[_Row]:
    """Return what CUDA_VISIBLE_DEVICES selects. A card that is split by MIG computes only in its instances.

    As in CUDA, it lists indices or UUIDs, and ends at the first that names no card.
    """
    selector = os.environ.get("CUDA_VISIBLE_DEVICES")
    if selector is None:
        return [part for row in rows for part in _instances(row, listing) or [row]]
    addressable = [part for row in rows for part in (row, *_instances(row, listing))]
    visible: list[_Row] = []
    for word in map(str.strip, selector.split(",")):
        matching = (
            rows[int(word) :][:1] if word.isdecimal() else [r for r in addressable if r.uuid.startswith(word)]
        )
        if not word or len(matching) != 1:
            break
        visible += (matching[0].uuid.startswith("GPU-") and _instances(matching[0], listing)[:1]) or matching
    return list(dict.fromkeys(visible))


def _card(row: _Row) -> Card | None:
    """Return the card for a row, or None if nothing gives its capability."""
    gpus = catalog.load().gpus
    gpu = gpus.find(row.name)
    capability = row.capability if _CAPABILITY.fullmatch(row.capability) else gpu and gpu.capability
    if not capability:
        say(f"warning: {row.name} is left out, since neither its driver nor the catalog has its capability.")
        return None
    if not gpu or gpu.capability != capability:
        gpu = replace(gpus.find(capability) or Gpu(row.name, capability), name=row.name)
    return Card(f"{row.name} {row.instance}".strip(), row.uuid, row.driver, gpu)


def _query(smi: Smi, fields: str) -> list[list[str]]:
    """Return each card's UUID and these fields. Nothing is returned if the driver lacks one of them."""
    lines = (smi([f"--query-gpu=uuid,{fields}", "--format=csv,noheader"]) or "").splitlines()
    rows = [[field.strip() for field in line.split(",")] for line in lines if line.startswith("GPU-")]
    return [row for row in rows if len(row) > fields.count(",") + 1]


def detect(smi: Smi = _host_smi, ask_cuda: Callable[[], CudaListing] = _host_cuda_devices) -> list[Card]:
    """Return the host's visible cards. `smi` runs nvidia-smi, by default on this host."""
    # Drivers before about 510 refuse the field compute_cap.
    found = _query(smi, "name,driver_version,compute_cap") or _query(smi, "name,driver_version")
    rows, selector = [_Row(*row[:4]) for row in found], os.environ.get("CUDA_VISIBLE_DEVICES")
    if not rows or selector == "":
        return []
    has_indices = len(rows) > 1 and re.search(r"(^|,)\s*\d", selector or "")
    if has_indices or not all(_CAPABILITY.fullmatch(row.capability) for row in rows):
        rows = _as_cuda_sees(rows, smi, ask_cuda())
    return list(filter(None, map(_card, _visible(rows, smi(["-L"]) or ""))))
