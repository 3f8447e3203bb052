"""Resolves a project's packages against one cell, with backtracking, and returns their lock."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project import Project, secrets
from gpumatrix.project.index import Index
from gpumatrix.project.notebooks import KERNEL, RUNNER
from gpumatrix.project.packages import THEANOS, name_of, pinned_version
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.lockfile import Lockfile
from gpumatrix.stacks.packages.building import WheelBuilder
from gpumatrix.stacks.packages.candidates import CELL_NEEDS, FIXED, Candidates
from gpumatrix.stacks.packages.fetching import Fetcher, UnreachableError
from gpumatrix.stacks.packages.metadata import Distribution
from gpumatrix.stacks.packages.provider import Provider
from gpumatrix.stacks.packages.target import Target
from gpumatrix.util.errors import HostError
from gpumatrix.util.settings import Settings
from gpumatrix.util.versions import series

_MAX_ROUNDS = 5000


class ConflictError(HostError):
    """Some packages cannot be installed in this cell. `problems` has a sentence for each, by requirement."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__("\n".join(dict.fromkeys(problems.values())))
        self.problems = problems


class _GaveUpError(ConflictError):
    """The search was too long, though a set of packages may exist."""


@dataclass(frozen=True)
class Solution:
    """A lock, the content of its vendored files by path, and what the user should know about it."""

    lock: Lockfile
    vendored: dict[str, bytes]
    notes: list[str]
    with_cuda: bool  # whether a file was built with the cell's CUDA, so that the lock is for that alone


class _Solver:
    def __init__(self, project: Project, target: Target, index: Index, scratch: Path) -> None:
        self._project, self._target, self._index = project, target, index
        self._candidates = Candidates(target, index, Fetcher(target, project.as_of, scratch), project.as_of)
        self._direct: dict[str, Distribution] = {}
        self._wanted: dict[str, Requirement] = {}  # by the project's own text
        self._constraints: dict[str, SpecifierSet] = {}
        for requirement in filter(target.applies, map(Requirement, project.constraints)):
            self._constrain(requirement)

    def _constrain(self, requirement: Requirement) -> None:
        name = canonicalize_name(requirement.name)
        if name not in FIXED:
            self._constraints[name] = self._constraints.get(name, SpecifierSet()) & requirement.specifier

    def _why_not(self, requirement: Requirement) -> str:
        """Return a sentence on why no distribution meets the requirement."""
        name = canonicalize_name(requirement.name)
        reasons = list(dict.fromkeys(self._candidates.rejections.get(name, [])))[:2]
        reasons += [f"Theano and pygpu need {name}{CELL_NEEDS[name]}"] if name in CELL_NEEDS else []
        reasons += [f"it is constrained to {self._constraints[name]}"] if name in self._constraints else []
        return f"Cannot lock {requirement} for Python {series(self._target.python)}: {'; '.join(reasons)}."

    def _add(self, text: str) -> str | None:
        """Add one of the project's packages. Return a sentence if it cannot be installed even alone."""
        requirement, name = Requirement(text), name_of(text)
        if replaced := self._candidates.conflict(requirement):
            return (
                f"The project needs {requirement}, which would replace this cell's {replaced}. "
                f"Loosen that requirement, or change {FIXED[name]} in the matrix."
            )
        if requirement.url:
            try:
                found = self._candidates.at_address(name, requirement.url)
            except UnreachableError as error:
                raise UnreachableError(f"Cannot fetch {requirement}: {error}") from None
            if not found:
                return self._why_not(requirement)
            self._direct[found.name] = found
            requirement.name, requirement.url = found.name, None
        elif name not in self._direct:
            allowed = requirement.specifier & self._constraints.get(name, SpecifierSet())
            if not next(self._candidates.matching(name, allowed), None):
                return self._why_not(requirement)
        self._wanted[text] = requirement
        return None

    def _impossible(self, causes: Iterable[tuple[Requirement, Distribution | None]]) -> ConflictError:
        """Return the error for requirements that exclude each other, blaming the project's nearest ones."""
        pairs = list(causes)
        needs = dict.fromkeys(f"{parent or 'the project'} needs {need}" for need, parent in pairs)
        message = f"No set of packages fits this cell: {', and '.join(list(needs)[:4])}."
        names = {canonicalize_name(need.name) for need, _ in pairs}
        if len(names) == 1 and names <= set(self._candidates.rejections):
            message += f" {self._why_not(pairs[0][0])}"
        for involved in (names, {parent.name for _, parent in pairs if parent}):
            if blamed := [text for text in self._wanted if name_of(text) in involved - set(FIXED)]:
                return ConflictError(dict.fromkeys(blamed, message))
        return ConflictError({"": message})

    def _resolve(self, wanted: Iterable[Requirement] = ()) -> dict[str, Distribution]:
        provider = Provider(self._target, self._candidates, self._direct, self._constraints)
        resolver = resolvelib.Resolver(provider, resolvelib.BaseReporter())
        try:
            chosen = resolver.resolve(wanted or self._wanted.values(), _MAX_ROUNDS).mapping.values()
        except resolvelib.ResolutionImpossible as error:
            causes = ((need, parent and parent.distribution) for need, parent in error.causes)
            raise self._impossible(causes) from None
        except resolvelib.ResolutionTooDeep:
            raise _GaveUpError({"": "The resolver gave up. Pin more packages, or set `as_of`."}) from None
        return {choice.distribution.name: choice.distribution for choice in chosen}

    def _broken_limits(self, chosen: Mapping[str, Distribution]) -> Iterator[tuple[Requirement, str]]:
        """Yield each limit of the catalog that the chosen packages break, with its reason."""
        for found in chosen.values():
            for rule in package_facts.load().rules_for(found.name, str(found.version)):
                for limit in map(Requirement, rule.limits):
                    other = chosen.get(canonicalize_name(limit.name))
                    if other and not limit.specifier.contains(other.version, prereleases=True):
                        yield limit, f"{found} {rule.says}"

    def _notes(self, chosen: Mapping[str, Distribution]) -> Iterator[str]:
        as_of, theano = self._project.as_of, self._target.theano
        for text in self._wanted:
            if name_of(text) in THEANOS and not Requirement(text).specifier.contains(theano.stock):
                yield f"{theano.project} {theano.version} stands in for {text}."
        for limit, reason in self._broken_limits(chosen):
            yield f"{reason}. It needs {limit}, which the project's own pins rule out."
        pinned = {name_of(text) for text in self._wanted if pinned_version(text)}
        later = []
        for found in chosen.values():
            if (
                as_of
                and found.file
                and found.file.project
                and found.name not in pinned
                and self._candidates.is_dated(found.name)
            ):
                dates = [r.date for r in self._index.releases(found.name) if r.version == found.version]
                if dates and not dates[0]:
                    yield f"The package index gives no upload times, so packages are not as of {as_of}."
                elif dates and dates[0] and dates[0] > as_of:
                    later.append(str(found))
        if later:
            yield f"Later than {as_of}, since nothing of that date fits: {', '.join(sorted(later))}."

    def solve(self) -> Solution:
        packages = [text for text in self._project.packages if self._target.applies(Requirement(text))]
        packages.sort(key=lambda text: not Requirement(text).url)
        if tools := [Requirement(text) for text in packages if text in (KERNEL, RUNNER)]:
            # Today's Jupyter cannot talk to the kernels of a project's date, and no result depends on them.
            self._candidates.is_dated = lambda name: False
            undated = set(self._resolve(tools))
            self._candidates.is_dated = lambda name: name not in undated
        if problems := {text: problem for text in packages if (problem := self._add(text))}:
            raise ConflictError(problems)
        chosen = self._resolve()
        for limit, _ in list(self._broken_limits(chosen)):
            before = dict(self._constraints)
            self._constrain(limit)
            try:
                chosen = self._resolve()
            except _GaveUpError:
                raise
            except ConflictError:  # the project's own pins stand over the catalog
                self._constraints = before
        files = [found for _, found in sorted(chosen.items()) if found.file]
        return Solution(
            Lockfile.model_validate(
                {"kind": "extras", "specs": _specs(self._project), "files": [found.file for found in files]}
            ),
            {found.file.file: found.path.read_bytes() for found in files if found.file and found.path},
            list(dict.fromkeys([*self._index.warnings, *self._notes(chosen)])),
            any(found.with_cuda for found in files),
        )


def _specs(project: Project) -> list[str]:
    """Return the project's packages as a lock lists them: with no path of this disk, and no token."""
    packages = secrets.removed(project).packages
    return [text.partition("@")[0].strip() if "file:" in text else text for text in packages]


def solve(below: LockedCell, project: Project, settings: Settings, builder: WheelBuilder) -> Solution:
    """Lock the project's packages and their dependencies, except what the cell has.

    Raise ConflictError, with every package that stands in the way, if they don't fit the cell.
    """
    index = Index(settings, project.indexes, project.find_links)
    with tempfile.TemporaryDirectory(prefix="gpumatrix-", ignore_cleanup_errors=True) as scratch:
        return _Solver(project, Target(below, settings, builder), index, Path(scratch)).solve()
