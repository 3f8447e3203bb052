"""Finds the NVIDIA cards of a host, through nvidia-smi."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.util.errors import HostError

Smi = Callable[[Sequence[str]], str | None]  # nvidia-smi's output for these arguments; None if it failed


@dataclass(frozen=True)
class Card:
    """A physical device, or a MIG instance of one. `gpu` is its model."""

    name: str
    uuid: str
    driver: str
    gpu: Gpu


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


def _card(row: list[str]) -> Card:
    """Return the card for a row of nvidia-smi's CSV output."""
    uuid, name, driver, *rest = row
    gpus = catalog.load().gpus
    gpu = gpus.find(name)
    capability = rest[0] if rest and re.fullmatch(r"\d+\.\d", rest[0]) else gpu and gpu.capability
    if not capability:
        raise HostError(
            f"This driver does not give the compute capability of {name}, and the catalog lacks it."
        )
    if not gpu or gpu.capability != capability:
        gpu = replace(gpus.find(capability) or Gpu(name, capability), name=name)
    return Card(name, uuid, driver, gpu)


def _visible(cards: list[Card], smi: Smi) -> list[Card]:
    """Return the cards that CUDA_VISIBLE_DEVICES selects.

    As in CUDA, it lists indices or UUIDs, and ends at the first that names no card.
    """
    selector = os.environ.get("CUDA_VISIBLE_DEVICES")
    if selector is None:
        return cards
    addressable = list(cards)
    if "MIG-" in selector:
        for block in re.split(r"(?m)^GPU ", smi(["-L"]) or ""):
            for card in (card for card in cards if card.uuid in block):
                addressable += [replace(card, uuid=uuid) for uuid in re.findall(r"UUID: (MIG-[^)]+)", block)]
    visible: list[Card] = []
    for word in map(str.strip, selector.split(",")):
        matching = (
            cards[int(word) :][:1]
            if word.isdecimal()
            else [c for c in addressable if c.uuid.startswith(word)]
        )
        if not word or len(matching) != 1:
            break
        visible += matching
    return list(dict.fromkeys(visible))


def detect(smi: Smi = _host_smi) -> list[Card]:
    """Return the host's visible cards. `smi` runs nvidia-smi, by default on this host."""
    query = "--query-gpu=uuid,name,driver_version"
    # Drivers before about 510 refuse the field compute_cap.
    listing = smi([f"{query},compute_cap", "--format=csv,noheader"]) or smi([query, "--format=csv,noheader"])
    rows = [[field.strip() for field in line.split(",")] for line in (listing or "").splitlines()]
    return _visible([_card(row) for row in rows if len(row) >= 3 and row[0].startswith("GPU-")], smi)
