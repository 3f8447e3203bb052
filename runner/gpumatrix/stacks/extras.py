"""Locks a project's extra packages for one cell's Python.

That Python's own pip picks each file, since only it knows what an old interpreter can install. We follow the
dependencies ourselves, so that what the cell already has is never fetched, and never replaced.
"""

import email
import hashlib
import json
import tempfile
import zipfile
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpumatrix.sources.base import ComponentSpec
from gpumatrix.stacks.locked import Component
from gpumatrix.stacks.lockfile import LockedFile, Lockfile
from gpumatrix.stacks.store import Store
from gpumatrix.util import process
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings

# No package of the cell's Python can be replaced, but these can be changed in the matrix.
_REMEDIES = {"theano": "the `theano` list", "numpy": "`numpy`", "scipy": "`scipy`", "pygpu": "`pygpu`"}
_DESCRIBE = """
import json, platform, sys
from pip._vendor import pkg_resources
print(json.dumps([platform.python_version(), dict((d.key, d.version) for d in pkg_resources.working_set)]))
"""


@dataclass(frozen=True)
class _Distribution:
    """The file that pip chose for a package, with its version and its dependencies."""

    file: LockedFile
    version: str
    requires: list[Requirement]


class _PipResolver:
    """Runs the pip of a cell's Python. `below` has the components that the extras are installed on."""

    def __init__(self, below: Sequence[Component], settings: Settings) -> None:
        store = Store(settings)
        store.ensure_all(below, Log())
        self._python = next(store.path(part) for part in below if part.kind == "python") / "bin/python"
        self._environment = store.environment(None, below) | {"CC": "gcc"}
        self._environment = {
            name: text for name, text in self._environment.items() if not name.startswith("PIP_")
        }
        self._environment |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_INDEX_URL": settings.package_index}
        if settings.certificates:
            self._environment["PIP_CERT"] = settings.certificates
        version, installed = json.loads(self._run("read the cell's Python", "-W", "ignore", "-c", _DESCRIBE))
        self.installed: dict[str, str] = {canonicalize_name(name): text for name, text in installed.items()}
        self._markers = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
        self._markers |= {
            "implementation_version": version,
            "sys_platform": "linux2" if version < "3" else "linux",
        }

    def _run(self, purpose: str, *arguments: str | Path) -> str:
        """Run the cell's Python and return its output. `purpose` completes "Cannot ..." in an error."""
        output = Log()
        try:
            status = process.run([self._python, *arguments], output.write, 900, self._environment)
        except process.TimeoutExpired:
            raise HostError(f"Cannot {purpose}: pip timed out after 900 s.") from None
        if status:
            raise HostError(f"Cannot {purpose}: {output.last_line().removeprefix('ERROR: ')}")
        return output.text()

    def applies(self, requirement: Requirement, extras: Sequence[str] = ()) -> bool:
        """Whether the requirement's environment marker is true for the cell's Python."""
        marker = requirement.marker
        return not marker or any(marker.evaluate(self._markers | {"extra": extra}) for extra in ["", *extras])

    def pick(self, name: str, allowed: SpecifierSet, url: str | None) -> _Distribution:
        """Have pip download the best file for a package, and return it with its metadata."""
        wanted = url or f"{name}{allowed}"
        purpose = f"lock {wanted} for Python {self._markers['python_version']}"
        options = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
        with tempfile.TemporaryDirectory() as scratch:
            files, wheels = Path(scratch, "files"), Path(scratch, "wheels")
            self._run(purpose, "-m", "pip", "download", *options, "--prefer-binary", "--dest", files, wanted)
            [archive] = files.iterdir()
            self._run(purpose, "-m", "pip", "wheel", *options, "--wheel-dir", wheels, archive)
            with zipfile.ZipFile(next(wheels.iterdir())) as wheel:
                member = next(path for path in wheel.namelist() if path.endswith(".dist-info/METADATA"))
                metadata = email.message_from_bytes(wheel.read(member))
            content = archive.read_bytes()
        from_url = {
            "source": "url",
            "url": url,
            "file": f"{name}-{archive.name}" if archive.suffix != ".whl" else archive.name,
        }
        origin = from_url if url else {"source": "pypi", "project": name, "file": archive.name}
        file = LockedFile.model_validate(
            {**origin, "sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        )
        try:
            return _Distribution(
                file,
                metadata["Version"],
                [Requirement(text) for text in metadata.get_all("Requires-Dist", [])],
            )
        except InvalidRequirement as error:
            raise HostError(f"Cannot {purpose}: its list of dependencies is malformed: {error}") from None


def solve_extras(spec: ComponentSpec, below: Sequence[Component], settings: Settings) -> Lockfile:
    """Return a lock file for the spec's packages and their dependencies, except what the cell has."""
    resolver = _PipResolver(below, settings)
    requested = [requirement for requirement in map(Requirement, spec.specs) if resolver.applies(requirement)]
    queue = deque((requirement, "The project") for requirement in requested)
    allowed: dict[str, SpecifierSet] = {}
    picks: dict[str, _Distribution] = {}
    followed: set[tuple[str, str, frozenset[str]]] = set()
    while queue:
        requirement, required_by = queue.popleft()
        name = canonicalize_name(requirement.name)
        if installed := resolver.installed.get(name):
            if requirement.url or not requirement.specifier.contains(installed, prereleases=True):
                remedy = f", or change {_REMEDIES[name]} in the matrix" if name in _REMEDIES else ""
                raise HostError(
                    f"{required_by} needs {requirement}, which would replace this cell's {name} {installed}. "
                    f"Loosen that requirement{remedy}."
                )
            continue
        allowed[name] = allowed.get(name, SpecifierSet()) & requirement.specifier
        if name not in picks or not allowed[name].contains(picks[name].version, prereleases=True):
            picks[name] = resolver.pick(name, allowed[name], requirement.url)
        if (step := (name, picks[name].version, frozenset(requirement.extras))) not in followed:
            followed.add(step)
            needs = [
                need for need in picks[name].requires if resolver.applies(need, sorted(requirement.extras))
            ]
            queue.extend((need, f"{requirement.name} {picks[name].version}") for need in needs)
    return Lockfile(kind="extras", specs=list(spec.specs), files=[picks[name].file for name in sorted(picks)])
