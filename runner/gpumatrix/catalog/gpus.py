"""Finds a GPU by the names that people and drivers use."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gpumatrix.util.errors import suggest
from gpumatrix.util.versions import parts

_BRANDS = re.compile(r"nvidia|geforce|tesla|quadro|\bgrid")
_PACKAGING = re.compile(
    r"\b(sxm\d?|pci-?e|nvl|hbm\d\w?|dgxs?|fhhl|\d+ ?gb?|laptop|mobile|gpu|generation|founders|edition"
    r"|(with )?max-q( design)?|blackwell|server|workstation|mig .*)\b"
)
_CAPABILITY = re.compile(r"(?:sm|compute|cc)[_ -]?(\d{1,2})\.?(\d)a?|(\d{1,2})\.(\d)")


@dataclass(frozen=True)
class Gpu:
    """A GPU model, or a bare compute capability. A physical device is an `engines.cards.Card`."""

    name: str
    capability: str
    generation: str = ""
    last_driver: str | None = None

    @property
    def arch(self) -> str:
        """Return the capability as compilers spell it: "86" for sm_86."""
        return self.capability.replace(".", "")

    def is_dropped_by(self, driver: str) -> bool:
        """Whether `driver` is newer than this GPU's last branch.

        A branch spans five numbers: 474.30 belongs to 470.
        """
        return self.last_driver is not None and parts(driver)[0] >= int(self.last_driver) + 5


def _key(name: str) -> str:
    """Normalize a GPU's name: drop case, brands, form factors, memory sizes and punctuation."""
    model = _PACKAGING.sub(" ", _BRANDS.sub(" ", name.lower().replace("_", " ")))
    return re.sub(r"[ ()-]", "", model)


class GpuIndex:
    """Looks GPUs up by model name or by compute capability."""

    def __init__(self, entries: Iterable[Mapping[str, Any]]) -> None:
        self._by_key: dict[str, Gpu] = {}
        self._by_capability: dict[str, Gpu] = {}
        self.models: list[Gpu] = []
        for entry in entries:
            facts = entry["capability"], entry["generation"], entry.get("last_driver")
            self._by_capability[facts[0]] = Gpu(f"sm_{facts[0].replace('.', '')}", *facts)
            for model in entry["models"]:
                names = model.split("|")
                self.models.append(Gpu(names[0], *facts))
                self._by_key.update(dict.fromkeys(map(_key, names), self.models[-1]))
        for key, gpu in list(self._by_key.items()):  # "3090" and "A6000", where that is unambiguous
            self._by_key.setdefault(re.sub(r"^(gtx|rtx)", "", key), gpu)

    def find(self, name: str) -> Gpu | None:
        """Return the GPU for a name such as "Tesla T4" or "sm_75", or None if it is unknown."""
        if not name.isprintable():
            return None
        if match := _CAPABILITY.fullmatch(name.strip().lower()):
            return self._by_capability.get(".".join(filter(None, match.groups())))
        return self._by_key.get(_key(name))

    def suggest(self, name: str) -> str:
        """Return a hint for a name that `find` does not know."""
        hint = suggest(name, [gpu.name for gpu in self.models])
        return f"{hint} A compute capability such as sm_86 works too."
