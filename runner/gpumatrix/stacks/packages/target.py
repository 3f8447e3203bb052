"""The Python that packages are locked for: what it has, what it can install, and how it builds a wheel."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from gpumatrix.planning.cell import Cell
from gpumatrix.stacks.locked import OF_CUDA, LockedCell
from gpumatrix.stacks.packages.building import BUILD_TIMEOUT, WHEELS, WheelBuilder
from gpumatrix.stacks.store import Store
from gpumatrix.util import process
from gpumatrix.util.console import say
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings
from gpumatrix.util.versions import parts, series

_DESCRIBE = """
import json, platform
from pip._vendor import pkg_resources
print(json.dumps([platform.python_version(), dict((d.key, d.version) for d in pkg_resources.working_set)]))
"""
_LEGACY_PLATFORMS = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


class UnusableError(HostError):
    """One file of a package cannot be installed in this cell. Another release may do."""


def wheel_tags(python: str, glibc: str) -> list[tags.Tag]:
    """Return the tags of the wheels that this Python installs on this glibc, best first."""
    version, platforms = parts(python)[:2], []
    for minor in range(parts(glibc)[1], 4, -1):
        if version >= (3, 6):  # older Pythons have a pip that knows only the legacy names
            platforms.append(f"manylinux_2_{minor}_x86_64")
        if minor in _LEGACY_PLATFORMS:
            platforms.append(f"{_LEGACY_PLATFORMS[minor]}_x86_64")
    platforms.append("linux_x86_64")
    name = f"cp{version[0]}{version[1]}"
    abi = name + ("mu" if version < (3,) else "m" if version < (3, 8) else "")
    return [*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, name, platforms)]


def oldest_glibc(cell: Cell) -> str:
    """Return the oldest glibc that the cell may meet: the local engine's minimum, or an old base image's."""
    return "2.17" if cell.base else "2.28"


class Target:
    """A cell's Python. `below` is the cell without the project's packages."""

    def __init__(self, below: LockedCell, settings: Settings, builder: WheelBuilder) -> None:
        self._below, self._builder = below, builder
        self.cuda_key = digest(
            [p.key for p in below.without("theano").components], below.apt, below.cell.base
        )[:16]
        below = below.without(*OF_CUDA)
        store, cell, output = Store(settings), below.cell, Log()
        store.ensure_all(below.components, Log())
        python = next(part for part in below.components if part.kind == "python")
        self.theano, self.key, self.cuda = cell.theano, python.key, cell.toolkit.version
        argv: list[str | Path] = [store.path(python) / "bin/python", "-W", "ignore", "-c", _DESCRIBE]
        if process.run(
            argv, output.write, BUILD_TIMEOUT, store.environment(None, below.components), Path("/")
        ):
            raise HostError(f"The cell's Python does not run on this host: {output.last_line()}")
        version, installed = json.loads(output.text())
        self.python: str = version
        self.installed: dict[str, str] = {canonicalize_name(name): text for name, text in installed.items()}
        self.installed[canonicalize_name(cell.theano.project)] = cell.theano.stock
        self.tags = wheel_tags(version, oldest_glibc(cell))
        self._markers = {
            "python_full_version": version,
            "python_version": series(version),
            "implementation_version": version,
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "sys_platform": "linux2" if version < "3" else "linux",
            "platform_system": "Linux",
            "platform_machine": "x86_64",
        }

    def applies(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        """Whether the requirement's environment marker is true here."""
        marker = requirement.marker
        return not marker or any(marker.evaluate(self._markers | {"extra": extra}) for extra in ["", *extras])

    def accepts(self, requires_python: str | None) -> bool:
        try:  # `>=3.5.*` was allowed until 2022
            return SpecifierSet(re.sub(r"([<>]=?\s*[\d.]+)\.\*", r"\1", requires_python or "")).contains(
                self.python
            )
        except InvalidSpecifier:  # pip ignores it too
            return True

    def build_wheel(self, source: Path, inside: str = "", with_cuda: bool = False) -> Path:
        """Build a source archive or folder that is alone in its parent, and return the wheel.

        `inside` is the package's place in a folder. Raise UnusableError with the reason if it fails.
        """
        options = ["--no-deps", "--no-cache-dir", "--disable-pip-version-check", "--wheel-dir", WHEELS]
        if not (
            source / inside / "pyproject.toml"
        ).exists():  # an old setup.py imports the NumPy that is there
            options.append("--no-build-isolation")
        arguments, output = ["-m", "pip", "wheel", *options, f"./{Path(source.name, inside)}"], Log()
        if with_cuda:
            name = source.name if source.is_file() else "a package"
            say(f"building {name} with CUDA {series(self.cuda)}, which can take minutes")
        try:
            status = self._builder(self._below, with_cuda, arguments, source.parent, output)
        except process.TimeoutExpired:
            raise UnusableError(f"its build timed out after {BUILD_TIMEOUT} s") from None
        if status or not (wheel := next((source.parent / WHEELS).glob("*.whl"), None)):
            reasons = re.findall(
                r"(?m)^\s*(\w*Error: .*|ERROR: No matching .*|\S+ (?:fatal )?error: .*|\S*ld: cannot .*)$",
                output.text(),
            )
            raise UnusableError(
                f"it does not build ({(reasons[0] if reasons else output.last_line())[:300]})"
            )
        return wheel
