"""A clue is one thing that a project's files, or a failed run, say about what it needs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache

from gpumatrix import catalog

PREFERRED, REQUIRED, OBSERVED = 1, 2, 3  # a stronger clue outweighs any number of weaker ones


@dataclass(frozen=True)
class Clue:
    """What one line says. The catalog's uses.yaml explains the fields from `backend` on."""

    says: str
    place: str = ""
    line: str = ""
    strength: int = REQUIRED
    backend: catalog.Backend | None = None
    theano: str = ""
    python: str = ""
    numpy: str = ""
    scipy: str = ""
    patched: bool = False
    needs: Sequence[str] = ()
    nvcc: bool = False
    cuda: str = ""
    unless_python: str = ""
    capability: str = ""
    through: str = ""
    cuda_libraries: bool = False
    packages: Sequence[str] = ()
    beside: str = ""
    apt: Sequence[str] = ()
    keras: Mapping[str, str] = field(default_factory=dict)
    floatx: str = ""
    path: str = ""
    flags: str = ""
    older: str = ""
    final: bool = False
    make_folder: str = ""  # which the command writes into, from where it starts
    as_of: date | None = None

    def __str__(self) -> str:
        return f"{self.place} {self.says}{' (a preference)' if self.strength == PREFERRED else ''}"


@cache
def patterns(section: str) -> list[tuple[re.Pattern[str], Clue]]:
    """Return a section of uses.yaml: each expression with the clue that a match gives."""
    return [(re.compile(entry.pop("match")), Clue(**entry)) for entry in catalog.read("uses")[section]]
