"""The Python that packages are locked for: what it has, what it can install, and how it builds a wheel."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from gpumatrix.planning.cell import Cell
from gpumatrix.stacks.locked import Component
from gpumatrix.stacks.store import Store
from gpumatrix.util import process
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings
from gpumatrix.util.versions import parts, series

BUILD_TIMEOUT = 900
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
    """A cell's Python. `below` has the components that the packages are installed on."""

    def __init__(self, cell: Cell, below: Sequence[Component], settings: Settings) -> None:
        store = Store(settings)
        store.ensure_all(below, Log())
        python = next(part for part in below if part.kind == "python")
        self.theano, self._program = cell.theano, store.path(python) / "bin/python"
        self.key = python.key
        inherited = store.environment(None, below)
        self._environment = {name: text for name, text in inherited.items() if not name.startswith("PIP_")}
        self._environment |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_INDEX_URL": settings.package_index}
        self._environment |= {"CC": "gcc", "SOURCE_DATE_EPOCH": "315532800"}  # the same wheel each time
        if (index := urlsplit(settings.package_index)).scheme == "http":  # or pip would ignore it
            self._environment["PIP_TRUSTED_HOST"] = index.netloc.rpartition("@")[2]
        if settings.certificates:
            self._environment["PIP_CERT"] = settings.certificates
        version, installed = json.loads(self._run("-W", "ignore", "-c", _DESCRIBE))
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

    def _run(self, *arguments: str | Path) -> str:
        """Run the cell's Python and return its output. Raise UnusableError with the reason if it fails."""
        output = Log()
        try:
            status = process.run([self._program, *arguments], output.write, BUILD_TIMEOUT, self._environment)
        except process.TimeoutExpired:
            raise UnusableError(f"its build timed out after {BUILD_TIMEOUT} s") from None
        if status:
            reasons = re.findall(
                r"(?m)^\s*(\w*Error: .*|ERROR: No matching .*|\S+ (?:fatal )?error: .*)$", output.text()
            )
            raise UnusableError(
                f"it does not build ({(reasons[0] if reasons else output.last_line())[:300]})"
            )
        return output.text()

    def applies(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        """Whether the requirement's environment marker is true here."""
        marker = requirement.marker
        return not marker or any(marker.evaluate(self._markers | {"extra": extra}) for extra in ["", *extras])

    def accepts(self, requires_python: str | None) -> bool:
        try:
            return SpecifierSet(requires_python or "").contains(self.python)
        except InvalidSpecifier:  # pip ignores it too
            return True

    def build_wheel(self, source: Path, folder: Path) -> Path:
        """Build a source archive or folder into a wheel in the empty `folder`, and return the wheel."""
        options = ["--no-deps", "--no-cache-dir", "--disable-pip-version-check"]
        if not (source / "pyproject.toml").exists():  # an old setup.py imports the NumPy that is there
            options.append("--no-build-isolation")
        self._run("-m", "pip", "wheel", *options, "--wheel-dir", folder, source)
        return next(folder.glob("*.whl"))
