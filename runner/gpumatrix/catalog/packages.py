"""Facts about the packages that Theano projects use. packages.yaml explains the fields."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpumatrix import catalog


@dataclass(frozen=True)
class Rule:
    """What holds for some releases of one package."""

    package: str
    says: str
    current: Sequence[date] = ()
    theano: str = ""
    cuda: str = ""
    python: str = ""
    limits: Sequence[str] = ()
    apt: Sequence[str] = ()
    packages: Sequence[str] = ()

    @property
    def name(self) -> str:
        return canonicalize_name(Requirement(self.package).name)

    def covers(self, version: str) -> bool:
        return Requirement(self.package).specifier.contains(version, prereleases=True)

    def suits(self, theano: str) -> bool:
        return SpecifierSet(self.theano).contains(theano)

    def loads_with(self, cuda: str, python: str) -> bool:
        return SpecifierSet(self.cuda).contains(cuda) and SpecifierSet(self.python).contains(python)


@dataclass(frozen=True)
class PackageFacts:
    """The content of packages.yaml."""

    rules: Sequence[Rule]
    unreleased: Mapping[str, Mapping[str, Any]]
    only_if_needed: Sequence[str]
    floatx: Mapping[str, Sequence[str]]
    imports: Mapping[str, str]
    libraries: Mapping[str, str]
    programs: Mapping[str, str]
    cuda_libraries: str
    pythons: Mapping[str, Mapping[str, Any]]
    theanos: Mapping[str, date]
    supplied: str
    conda: Mapping[str, str]
    not_on_the_index: str

    def rules_for(self, name: str, version: str) -> list[Rule]:
        """Return the rules for one release of the package with this canonical name."""
        return [rule for rule in self.rules if rule.name == name and rule.covers(version)]

    def from_conda(self, name: str) -> str | None:
        """Return the index's name for a conda package, or None if it is not a Python package."""
        if name not in self.conda and re.fullmatch(self.not_on_the_index, name, re.VERBOSE):
            return None
        return self.conda.get(name, name)


@cache
def load() -> PackageFacts:
    content = catalog.read("packages")
    del content["sources"]
    return PackageFacts(**content | {"rules": [Rule(**rule) for rule in content["rules"]]})
