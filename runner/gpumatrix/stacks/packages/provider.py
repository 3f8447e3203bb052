"""What resolvelib asks about requirements and candidates."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from resolvelib import AbstractProvider

from gpumatrix.stacks.packages.candidates import Candidates
from gpumatrix.stacks.packages.metadata import Distribution
from gpumatrix.stacks.packages.target import Target

# A canonical name and extras. As in pip, name[extra] is a package of its own.
Key = tuple[str, frozenset[str]]


@dataclass(frozen=True)
class Choice:
    """A distribution, with the extras that it was chosen for."""

    distribution: Distribution
    extras: frozenset[str]


class Provider(AbstractProvider[Requirement, Choice, Key]):
    """`direct` has the packages that the project takes from addresses. Nothing replaces those."""

    def __init__(
        self,
        target: Target,
        candidates: Candidates,
        direct: Mapping[str, Distribution],
        constraints: Mapping[str, SpecifierSet],
    ) -> None:
        self._target, self._candidates = target, candidates
        self._direct, self._constraints = direct, constraints

    def identify(self, requirement_or_candidate: Requirement | Choice) -> Key:
        item = requirement_or_candidate
        name = item.distribution.name if isinstance(item, Choice) else item.name
        return canonicalize_name(name), frozenset(item.extras)

    def get_preference(
        self,
        identifier: Key,
        resolutions: Mapping[Key, Choice],
        candidates: Mapping[Key, Iterator[Choice]],
        information: Mapping[Key, Iterator[Any]],
        backtrack_causes: Sequence[Any],
    ) -> tuple[bool, bool, bool, bool, str]:
        """Settle pins first, then what caused a conflict, then what the project itself names.

        A constrained package comes last: where its old release clashes with many new ones, it alone yields.
        """
        known = list(information[identifier])
        is_pinned = any(clause.operator == "==" for item in known for clause in item.requirement.specifier)
        is_cause = any(self.identify(cause.requirement) == identifier for cause in backtrack_causes)
        name, is_indirect = identifier[0], all(item.parent for item in known)
        return not is_pinned, name in self._constraints, not is_cause, is_indirect, name

    def _distributions(self, name: str, wanted: Sequence[Requirement]) -> Iterable[Distribution]:
        if name in self._direct:
            return [self._direct[name]]
        if url := next((requirement.url for requirement in wanted if requirement.url), None):
            return filter(None, [self._candidates.at_address(name, url)])
        allowed = self._constraints.get(name, SpecifierSet())
        for requirement in wanted:
            allowed &= requirement.specifier
        return self._candidates.matching(name, allowed)

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Requirement]],
        incompatibilities: Mapping[Key, Iterator[Choice]],
    ) -> Callable[[], Iterator[Choice]]:
        (name, extras), wanted = identifier, list(requirements[identifier])
        ruled_out = set(incompatibilities[identifier])

        def choices() -> Iterator[Choice]:  # lazy, since each one costs a download
            for choice in (Choice(found, extras) for found in self._distributions(name, wanted)):
                if choice not in ruled_out and all(self.is_satisfied_by(need, choice) for need in wanted):
                    yield choice

        return choices

    def is_satisfied_by(self, requirement: Requirement, candidate: Choice) -> bool:
        found = candidate.distribution
        return self._candidates.allows(found.name, requirement.specifier, found.version)

    def get_dependencies(self, candidate: Choice) -> list[Requirement]:
        found = candidate.distribution
        needs = [need for need in found.requires if self._target.applies(need, candidate.extras)]
        return [*needs, Requirement(f"{found.name}=={found.version}")] if candidate.extras else needs
