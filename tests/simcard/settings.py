"""Reads the SIM_* variables. README.md describes them."""

import hashlib
import os
import re
import uuid
from dataclasses import dataclass

_FAULT = re.compile(r"(?P<call>\w+)=(?P<effect>(\d+|hang)(:once)?)")
_SWITCHES = ("tf32", "no-libcuda-link", "no-proc", "old-wording", "paging", "slots-reversed")
_AMOUNTS = {"held": "0", "curand-state": "192", "largest": "0"}


@dataclass
class Card:
    name: str
    capability: str
    uuid: str


@dataclass
class Settings:
    cards: list
    values: dict  # what the card's library reads
    driver: str  # a record made on the card carries its mark, whatever the card is named

    def text(self):
        values = {"cards": len(self.cards), **self.values}
        for index, card in enumerate(self.cards):
            values |= {f"{name}{index}": value for name, value in vars(card).items()}
        return "".join(f"{name}={value}\n" for name, value in values.items())


def _variable(environment, name, default, pattern, example):
    value = environment.get(name) or default
    if not re.fullmatch(pattern, value):
        raise ValueError(f"{name} cannot be {value!r}. Write it as in {example}.")
    return value


def _faults(text):
    values = dict(_AMOUNTS)
    for word in filter(None, text.split(",")):
        name, _, amount = word.partition("=")
        if word in _SWITCHES or (name in _AMOUNTS and amount.isdecimal()):
            values[name] = amount or "yes"
        elif name not in _AMOUNTS and (fault := _FAULT.fullmatch(word)):
            values[f"fault {fault['call']}"] = fault["effect"]
        else:
            raise ValueError(
                f"SIM_FAULTS has {word!r}, which is no fault. tests/simcard/README.md lists them."
            )
    return values


def read(environment, salt):
    """Raises ValueError. The cards' UUIDs follow from the settings and `salt`, so that gpumatrix never reuses
    the result of one set-up for another."""
    capabilities = _variable(environment, "SIM_CAPABILITY", "80", r"\d{2,3}(,\d{2,3})*", "80 or 80,75").split(
        ","
    )
    major, minor = _variable(environment, "SIM_CUDA", "13.0", r"\d+\.\d", "12.4").split(".")
    values = _faults(environment.get("SIM_FAULTS", ""))
    values["megabytes"] = _variable(environment, "SIM_MEGABYTES", "8192", r"[1-9]\d{0,6}", "4096")
    values["cuda"] = 1000 * int(major) + 10 * int(minor)
    if int(values["held"]) > int(values["megabytes"]):
        raise ValueError("SIM_FAULTS holds more memory than SIM_MEGABYTES gives the card.")
    cards = []
    for index, capability in enumerate(capabilities):
        name = _variable(environment, "SIM_NAME", f"Simulated card {capability}", r"[\w .()-]+", "Tesla T4")
        seed = hashlib.sha256(repr((index, name, capability, values, salt)).encode()).digest()
        cards.append(Card(name, capability, f"GPU-{uuid.UUID(bytes=seed[:16])}"))
    if clock := environment.get("SIM_CLOCK"):
        values["clock"] = os.path.abspath(clock)
    driver = _variable(environment, "SIM_DRIVER", "580.65.06", r"\d{3}(\.\d+){1,2}", "470.256.02")
    return Settings(cards, values, f"{driver}-simulated")
