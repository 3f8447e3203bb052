"""A package's file with what its metadata says."""

import email
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from gpumatrix.stacks.lockfile import LockedFile
from gpumatrix.stacks.packages.target import Target, UnusableError


@dataclass(frozen=True)
class Distribution:
    """One installable file of a package. A package that the cell has already has no `file`."""

    name: str
    version: Version
    file: LockedFile | None = None
    requires: list[Requirement] = field(default_factory=list, compare=False)
    path: Path | None = field(default=None, compare=False)  # of a file to keep beside the lock
    with_cuda: bool = field(default=False, compare=False)  # whether that was built with the cell's CUDA
    pythons: frozenset[str] = field(default=frozenset(), compare=False)  # 2 if it lists that, 3 if a 3.x

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


def read_wheel(path: Path) -> bytes:
    """Return a wheel's METADATA."""
    try:
        with zipfile.ZipFile(path) as wheel:
            names = (name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
            return wheel.read(next(names))
    except (zipfile.BadZipFile, StopIteration):
        raise UnusableError(f"{path.name} is not a wheel") from None


def _requirement(text: str) -> Requirement:
    """Parse a dependency. Of one with a bound that today's rules forbid, such as pytz>dev, keep the rest."""
    try:
        return Requirement(text)
    except InvalidRequirement:
        return Requirement(re.sub(r"^([\w.-]+(?:\[.*?\])?)[^;]*", r"\1", text))


def parse(metadata: bytes, file: LockedFile, target: Target, path: Path | None = None) -> Distribution:
    """Return the distribution that the metadata describes. Raise UnusableError if it is not for `target`."""
    fields = email.message_from_bytes(metadata)
    if not target.accepts(fields["Requires-Python"]):
        raise UnusableError(f"it needs Python {fields['Requires-Python']}")
    try:
        requires = [_requirement(text) for text in fields.get_all("Requires-Dist", [])]
        version = Version(fields["Version"] or "")
    except (InvalidRequirement, InvalidVersion) as error:
        raise UnusableError(f"its metadata is malformed ({str(error).splitlines()[0]})") from None
    pythons = frozenset(
        re.findall(r"Python :: (2|3(?=\.))", "\n".join(map(str, fields.get_all("Classifier", []))))
    )
    name = canonicalize_name(fields["Name"] or "")
    return Distribution(name, version, file, requires, path, pythons=pythons)
