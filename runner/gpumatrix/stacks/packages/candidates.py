"""Finds the distributions that could meet a requirement in one cell, in the order in which to try them."""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project.index import Index, Link, Release
from gpumatrix.project.packages import THEANOS
from gpumatrix.stacks.packages.fetching import Fetcher, UnreachableError
from gpumatrix.stacks.packages.metadata import Distribution
from gpumatrix.stacks.packages.target import Target, UnusableError
from gpumatrix.util.versions import series

# What a project can never replace, with the key of the matrix that chooses it.
FIXED = {
    **dict.fromkeys(THEANOS, "the `theano` list"),
    "numpy": "`numpy`",
    "scipy": "`scipy`",
    "pygpu": "`pygpu`",
}
# What the cell's own packages need of those that a project can replace.
CELL_NEEDS = {"six": ">=1.9", "mako": ">=0.7,<1.2"}
# pip stays the cell's, whatever is pinned: a pin of it says only how the author installed the rest.
IGNORED = ("pip", "wheel")
_SMALL_SOURCE = 500_000  # bytes. Of a compiled package, a larger one is built only if no wheel will do.
_FAILED_BUILDS = 3  # in each direction from the date, before the other source archives are skipped


class Candidates:
    """Offers each package's distributions, and remembers in `rejections` why it passed some over."""

    def __init__(self, target: Target, index: Index, fetcher: Fetcher, as_of: date | None) -> None:
        self._target, self._index, self._fetcher, self._as_of = target, index, fetcher, as_of
        self._fetched: dict[object, Distribution | None] = {}
        self.rejections: dict[str, list[str]] = {}
        self.is_dated: Callable[[str], bool] = lambda name: True

    def allows(self, name: str, allowed: SpecifierSet, version: Version) -> bool:
        """Whether a version meets a specifier. The cell's Theano stands in for any release of its series."""
        if name in IGNORED:
            return True
        return all(
            clause.contains(version, prereleases=True)
            or (
                name in THEANOS and clause.operator != "!=" and series(clause.version) == series(str(version))
            )
            for clause in allowed
        )

    def conflict(self, requirement: Requirement) -> str | None:
        """Return the package of the cell that the requirement would replace, as in "numpy 1.21.6"."""
        name, theano = canonicalize_name(requirement.name), self._target.theano
        installed = self._target.installed.get(name)
        if name in THEANOS and not installed:
            return f"{theano.project.lower()} {theano.stock}"
        if name not in FIXED or not installed:
            return None
        is_met = not requirement.url and self.allows(name, requirement.specifier, Version(installed))
        return None if is_met else f"{name} {installed}"

    def _reject(self, name: str, reason: str) -> None:
        self.rejections.setdefault(name, []).append(reason)

    def _fetch(self, name: str, label: str, fetch: Callable[[], Distribution]) -> Distribution | None:
        """Fetch a distribution once. Return None if it cannot be installed beside the cell's packages."""
        if (name, label) not in self._fetched:
            try:
                found = fetch()
                for need in filter(self._target.applies, found.requires):
                    if replaced := self.conflict(need):
                        raise UnusableError(f"it needs {need}, which would replace this cell's {replaced}")
                self._fetched[name, label] = found
            except UnusableError as error:
                self._reject(name, f"{label}: {error}")
                self._fetched[name, label] = None
        return self._fetched[name, label]

    def at_address(self, name: str, url: str) -> Distribution | None:
        """Return the distribution at an address. Raise UnreachableError if nothing can be fetched there."""
        return self._fetch(name, url, partial(self._fetcher.from_address, name, url))

    def _unreleased(self, name: str) -> Iterator[Distribution]:
        """Yield the package from the repository that the catalog names for it, if there is one."""
        if source := package_facts.load().unreleased.get(name):
            try:
                yield from filter(None, [self.at_address(name, source["url"])])
            except UnreachableError as error:
                self._fetched[name, source["url"]] = None
                self._reject(name, f"{source['url']}: {error}")
                self._index.warnings.append(f"The repository of {name} was left out. {error}")

    def _link(self, release: Release, pinned: bool) -> Link | None:
        """Return the release's best file for the cell's Python, or None."""
        wheels = (release.wheels[tag] for tag in self._target.tags if tag in release.wheels)
        links = (link for link in [*wheels, release.source] if link and (pinned or not link.yanked))
        return next((link for link in links if self._target.accepts(link.requires_python)), None)

    def _in_order(self, name: str, allowed: SpecifierSet) -> list[tuple[tuple[bool, ...], Release, Link]]:
        """Return the allowed releases, best first. Each comes with its tier and its file.

        Those of the date come first, newest first, and then the later ones, oldest first. Two kinds are left
        to the end: a release that the catalog says does not suit the cell's Theano, and a long compilation.
        """
        releases = self._index.releases(name)
        versions = set(allowed.filter(release.version for release in releases))
        pinned = any(clause.operator in ("==", "===") for clause in allowed)
        is_compiled = any(release.is_compiled for release in releases)
        ranked, unloadable, as_of = [], "", self._as_of if self.is_dated(name) else None
        cuda_and_python = self._target.cuda, self._target.python
        for position, release in enumerate(releases):
            if release.version in versions and (link := self._link(release, pinned)):
                rules = package_facts.load().rules_for(name, str(release.version))
                if says := next((r.says for r in rules if not r.loads_with(*cuda_and_python)), None):
                    unloadable = f"{release.version}: it {says}"
                    continue
                is_unsuited = not all(rule.suits(self._target.theano.stock) for rule in rules)
                has_other_wheels = any("manylinux" in tag.platform for tag in release.wheels)
                is_slow = has_other_wheels or (is_compiled and (link.size or 0) > _SMALL_SOURCE)
                is_later = bool(as_of and release.date and release.date > as_of)
                tier = is_unsuited, is_slow and link is release.source, is_later
                ranked.append((tier, position if is_later else -position, release, link))
        if not ranked:
            missing = "has no such release" if releases else "does not have it"
            python = f"has no file of it for Python {series(self._target.python)}"
            self._reject(name, unloadable or f"the package index {python if versions else missing}")
        return [(tier, release, link) for tier, _, release, link in sorted(ranked, key=lambda item: item[:2])]

    def _released(self, name: str, allowed: SpecifierSet) -> Iterator[Distribution]:
        """Yield distributions from the index, with the catalog's repository before the unsuited ones."""
        source = package_facts.load().unreleased.get(name)
        is_exact = any(clause.operator == "==" for clause in allowed)
        if source and not is_exact and self._as_of and not source["first"] <= self._as_of < source["since"]:
            yield from self._unreleased(name)
        failures: dict[tuple[bool, ...], int] = {}
        for tier, release, link in self._in_order(name, allowed):
            if tier[0] and not is_exact:
                yield from self._unreleased(name)
            if link is not release.source or failures.get(tier, 0) < _FAILED_BUILDS:
                found = self._fetch(name, str(release.version), partial(self._fetcher.from_index, name, link))
                # Some releases dropped Python 2 and said so only in their classifiers.
                may_be_skipped = link is release.source and self._target.python < "3" and not is_exact
                if found and found.pythons == {"3"} and may_be_skipped:
                    self._reject(name, f"{release.version}: it lists only releases of Python 3")
                elif found:
                    yield found
                elif link is release.source:
                    failures[tier] = failures.get(tier, 0) + 1
        yield from self._unreleased(name)

    def matching(self, name: str, allowed: SpecifierSet) -> Iterator[Distribution]:
        """Yield the distributions that meet a specifier, starting with the cell's own."""
        allowed &= CELL_NEEDS.get(name, "")
        installed = self._target.installed.get(name)
        if installed and self.allows(name, allowed, Version(installed)):
            yield Distribution(name, Version(installed))
        if name not in FIXED and name not in IGNORED:
            for found in self._released(name, allowed):
                if self.allows(name, allowed, found.version):
                    yield found
