"""The NVIDIA cards that this host has, as its driver lists them."""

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
    name: str
    uuid: str
    driver: str
    gpu: Gpu


def _host_smi(arguments: Sequence[str]) -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    try:
        done = subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        raise HostError("nvidia-smi did not answer in 60 s. The driver or a card is stuck.") from None
    return None if done.returncode else done.stdout


def driver_trouble() -> str | None:
    """What nvidia-smi says, where it is installed and fails."""
    if not shutil.which("nvidia-smi"):
        return None
    done = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60)
    said = " ".join((done.stdout + done.stderr).split())[:300]
    return f"nvidia-smi fails, so no card can be used: {said}" if done.returncode else None


def _card(row: list[str]) -> Card:
    uuid, name, driver, *rest = row
    gpus = catalog.load().gpus
    known = gpus.find(name)
    capability = rest[0] if rest and re.fullmatch(r"\d+\.\d", rest[0]) else known and known.capability
    if not capability:
        raise HostError(
            f"This driver does not give the compute capability of {name}, and the catalog lacks it."
        )
    if not known or known.capability != capability:
        known = replace(gpus.find(capability) or Gpu(name, capability), name=name)
    return Card(name, uuid, driver, known)


def _visible(cards: list[Card], smi: Smi) -> list[Card]:
    """As CUDA reads CUDA_VISIBLE_DEVICES: indices or UUIDs, up to the first that names nothing."""
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen is None:
        return cards
    named = list(cards)
    if "MIG-" in chosen:
        for block in re.split(r"(?m)^GPU ", smi(["-L"]) or ""):
            for card in (card for card in cards if card.uuid in block):
                named += [replace(card, uuid=uuid) for uuid in re.findall(r"UUID: (MIG-[^)]+)", block)]
    found: list[Card] = []
    for word in map(str.strip, chosen.split(",")):
        matching = (
            cards[int(word) :][:1] if word.isdecimal() else [c for c in named if c.uuid.startswith(word)]
        )
        if not word or len(matching) != 1:
            break
        found += matching
    return list(dict.fromkeys(found))


def present(smi: Smi = _host_smi) -> list[Card]:
    query = "--query-gpu=uuid,name,driver_version"
    # Drivers before about 510 refuse the field compute_cap.
    listing = smi([f"{query},compute_cap", "--format=csv,noheader"]) or smi([query, "--format=csv,noheader"])
    rows = [[field.strip() for field in line.split(",")] for line in (listing or "").splitlines()]
    return _visible([_card(row) for row in rows if len(row) >= 3 and row[0].startswith("GPU-")], smi)
