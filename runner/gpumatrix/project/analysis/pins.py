"""Turns a project's declared packages and Python into clues about the stack."""

from collections.abc import Iterator, Mapping
from datetime import date

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project.analysis.clues import PREFERRED, REQUIRED, Clue
from gpumatrix.project.packages import name_of, pinned_version
from gpumatrix.util.versions import parts, series


def python_clues(specifier: str, place: str) -> Iterator[Clue]:
    """Yield what a declared Python means. Its major version is needed, and the nearest minor preferred."""
    pythons, says = list(package_facts.load().pythons), f"declares Python {specifier.strip('=.*')}"
    if pin := pinned_version(f"python{specifier}"):
        nearest = min(
            pythons, key=lambda other: (other[0] != pin[0], abs(parts(other)[1] - (*parts(pin), 8)[1]))
        )
        yield Clue(says, place, specifier, python=f"=={pin[0]}.*")
        yield Clue(says, place, specifier, PREFERRED, python=f"=={nearest}.*")
    elif 0 < sum(SpecifierSet(specifier).contains(f"{python}.99") for python in pythons) < len(pythons):
        yield Clue(says, place, specifier, python=specifier)


def _catalog_clues(package: str, place: str, as_of: date | None) -> Iterator[Clue]:
    """Yield what the catalog says of the release that a package would have been."""
    version, name = pinned_version(package), name_of(package)
    for rule in (rule for rule in package_facts.load().rules if rule.name == name):
        is_current = bool(as_of and rule.current and rule.current[0] <= as_of < rule.current[1])
        is_for_any = not Requirement(rule.package).specifier
        if (is_for_any and not rule.current) or (rule.apt and (not version or rule.covers(version))):
            says = f"needs {Requirement(package).name}, which {rule.says}"
            yield Clue(says, place, package, theano=rule.theano, apt=rule.apt, packages=rule.packages)
        elif rule.theano and (
            rule.covers(version) if version else is_current and (is_for_any or not Requirement(package).url)
        ):
            asks = f"pins {package}" if version else f"needs the {Requirement(package).name} of {as_of}"
            strength = REQUIRED if version else PREFERRED
            yield Clue(f"{asks}, a release that {rule.says}", place, package, strength, theano=rule.theano)


def package_clues(packages: Mapping[str, str], as_of: date | None) -> Iterator[Clue]:
    """Yield the clues in packages, which are given with their places."""
    for package, place in packages.items():
        name, specifier, pin = name_of(package), Requirement(package).specifier, pinned_version(package)
        for floatx, names in package_facts.load().floatx.items():
            if name in names:
                strength = REQUIRED if floatx == "float64" else PREFERRED  # a sampler's error would not show
                yield Clue(f"has {name}, which works in {floatx}", place, package, strength, floatx=floatx)
        if name == "theano-pymc":
            yield Clue("asks for Theano-PyMC", place, package, theano="==1.1.*")
        elif name == "theano" and pin:
            yield Clue(f"pins Theano {pin}", place, package, theano=f"=={series(pin)}.*")
        elif name == "theano" and specifier:
            yield Clue(f"asks for {package}", place, package, theano=str(specifier))
        else:
            yield from _catalog_clues(package, place, as_of)
