"""Finds a GPU by the names that people and drivers use."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from gpumatrix.util.versions import parts

# What turns a name in lower case into its key: each pattern's matches are replaced, in this order.
# The site's script applies these too, so they keep to what JavaScript and Python read alike.
_STEPS = (
    (r"[_\u00a0]", " "),
    (r"[\u2010-\u2014]", "-"),
    (r"[\u00ae\u2122]|\((r|tm)\)|^gpu \d+: | \(uuid: .*", ""),  # trademarks, and the rest of nvidia-smi -L
    (r"^[^\[]*\[|\][^\]]*$", ""),  # what lspci prints around the name
    (  # a vGPU profile, as in T4-8Q, A100D-1-10CME and L40S-12
        r"((?<=\d)|(?<=\d[a-z])|(?<=\d[a-z]{2})|(?<=ada)|(?<= dc))(-\d)?-(\d{1,3}([abcq]\d?|cme)|\d\d?)$",
        "",
    ),
    (r"\.g\d\.\d+gb", " "),  # a board, as in K10.G2.8GB
    (r"nvidia|geforce|tesla|quadro|\bgrid", " "),
    (
        r"\b(sxm\d?|pci-?e|nvl\d*|hbm\d\w?|dgxs?|fhhl|sff|ls|lc|ac|active|\d+ ?gb?|laptop|mobile|embedded"
        r"|v?gpu|generation|founders|mac|edition|(with )?max-q( design)?|blackwell|server|workstation|oem"
        r"|mig .*)\b",
        " ",
    ),
    (r"[ ()-]", ""),
)
_CAPABILITY = r"^(?:sm|compute|cc)[_ -]?([1-9][0-9]?)\.?([0-9])[af]?$"
_OTHER_MAKERS = r"radeon|firepro|instinct|\b(amd|ati|rx|vega|intel|arc|iris|uhd|apple|mali|adreno|tpu)(\b|\d)"
_NOT_NVIDIAS = (
    "Theano's GPU backends need an NVIDIA card. Set device=cpu, or use a free GPU on Colab or Kaggle."
)
_BRANCH_WIDTH = 5  # 474.30 belongs to branch 470


@dataclass(frozen=True)
class Gpu:
    """A GPU model, or a bare compute capability. A physical device is an `engines.cards.Card`."""

    name: str
    capability: str
    generation: str = ""
    last_driver: str | None = None
    first_cuda: str | None = None
    arm: bool = False  # whether it comes only with an Arm processor
    remark: str = ""

    @property
    def arch(self) -> str:
        """Return the capability as compilers spell it: "86" for sm_86."""
        return self.capability.replace(".", "")

    @property
    def dropped_from(self) -> int | None:
        """Return the first number of the first driver after this GPU's last branch."""
        return int(self.last_driver) + _BRANCH_WIDTH if self.last_driver else None

    def is_dropped_by(self, driver: str) -> bool:
        """Whether `driver` is newer than this GPU's last branch."""
        return self.dropped_from is not None and parts(driver)[0] >= self.dropped_from

    @property
    def notes(self) -> list[str]:
        """Return what to tell anyone who asks about this GPU."""
        arm = (
            f"The {self.name}'s host is Arm, and gpumatrix builds stacks for x86-64 only. "
            "Take the versions as a guide: the stack itself will not run there."
        )
        return [note for note in (self.arm and arm, self.remark) if note]


def _key(name: str) -> str:
    """Normalize a GPU's name: drop case, brands, form factors, memory sizes and punctuation."""
    key = name.strip().lower()
    for pattern, replacement in _STEPS:
        key = re.sub(pattern, replacement, key)
    return key


class GpuIndex:
    """Looks GPUs up by model name or by compute capability."""

    def __init__(self, entries: Iterable[Mapping[str, Any]]) -> None:
        self._by_key: dict[str, Gpu] = {}
        self.capabilities: dict[str, Gpu] = {}  # each is named as in "sm_86"
        self.models: list[Gpu] = []
        for entry in entries:
            capability, remarks = entry["capability"], entry.get("remarks", {})
            name = f"sm_{capability.replace('.', '')}"
            facts = entry["generation"], entry.get("last_driver"), entry.get("first_cuda")
            bare = Gpu(name, capability, *facts, arm="models" not in entry)
            self.capabilities[capability] = bare
            for group in ("models", "arm"):
                for names in (model.split("|") for model in entry.get(group, [])):
                    gpu = replace(bare, name=names[0], arm=group == "arm", remark=remarks.get(names[0], ""))
                    self.models.append(gpu)
                    self._by_key.update(dict.fromkeys(map(_key, names), gpu))
        for key, gpu in list(self._by_key.items()):  # "3090" and "A6000", where that is unambiguous
            self._by_key.setdefault(re.sub(r"^(gtx|rtx)", "", key), gpu)
        self._by_key.update(self.capabilities)  # a bare "8.6"

    def find(self, name: str) -> Gpu | None:
        """Return the GPU for a name such as "Tesla T4" or "sm_75", or None if it is unknown."""
        if not name.replace("\u00a0", " ").isprintable():
            return None
        if match := re.match(_CAPABILITY, name.strip().lower()):
            capability = ".".join(match.groups())
            unlisted = (
                f"No card that the catalog knows has capability {capability}. A compiler may refuse it."
            )
            return self.capabilities.get(capability) or Gpu(
                f"sm_{''.join(match.groups())}", capability, remark=unlisted
            )
        return self._by_key.get(_key(name))

    def spelling(self) -> dict[str, Any]:
        """Return `find` as data, for a script.

        Trim a name and put it in lower case. If it matches `capability`, it is "sm_" and the two groups.
        Otherwise replace every match of each of `steps`, and look the result up in `names`.
        `foreign` has a pattern for other makers' cards, and what to say of them.
        """
        names = {key: gpu.name for key, gpu in self._by_key.items()}
        foreign = _OTHER_MAKERS, _NOT_NVIDIAS
        return {"capability": _CAPABILITY, "steps": _STEPS, "names": names, "foreign": foreign}

    def suggest(self, name: str) -> str:
        """Return a hint for a name that `find` does not know."""
        if re.search(_OTHER_MAKERS, name.lower()):
            return _NOT_NVIDIAS
        hint = "Give the name that nvidia-smi prints, as in Tesla T4."
        if close := get_close_matches(_key(name), self._by_key.keys() - self.capabilities, n=1, cutoff=0.7):
            hint = f"Did you mean {self._by_key[close[0]].name}?"
        return f"{hint} A compute capability such as sm_86 works too."
