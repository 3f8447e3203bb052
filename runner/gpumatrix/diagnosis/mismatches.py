"""Explains a last error from what `revive` knows of Python packages: uses.yaml and packages.yaml.

patterns-libraries.yaml has the messages whose exact fix is known. This covers the rest of their kind.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from gpumatrix import catalog
from gpumatrix.catalog import packages
from gpumatrix.diagnosis.rules import Interpretation
from gpumatrix.diagnosis.scan import Match

CAUSE = "numpy-python-version"
ON_THEANO = ("keras", "lasagne", "pymc3", "pylearn2", "blocks", "fuel", "nolearn", "arviz")
_CHANGEABLE = ("scipy", "h5py", "sklearn")  # a name that one of these lacks has mostly been removed
# The weights of a failure that `revive` lists, and of a name that a library or the code misses.
_KNOWN, _INFERRED, _POSSIBLE = 74, 52, 46

_LACKING_MODULE = re.compile(
    r"cannot import name \S+ from '(\w+)|module '(\w+)[\w.]*' has no attribute|No module named '(\w+)\."
)
_MISSING_NAME = re.compile(
    r"cannot import name|module'? (?:object|'[\w.]+') has no attribute|unexpected keyword argument"
    r"|No module named '\w+\."
)


@cache
def _failures() -> list[tuple[re.Pattern[str], Mapping[str, Any]]]:
    """Return the failures that `revive` mends by changing the release of Theano or of a package."""
    entries = catalog.read("uses")["failures"]
    return [
        (re.compile(each["match"]), each) for each in entries if each.keys() & {"theano", "scipy", "older"}
    ]


def _outside(specifier: str) -> list[str]:
    """Return the conditions that hold for a Theano outside a specifier such as ">=0.8,<1"."""
    bounds = re.findall(r"(<|>=)([\d.]+)", specifier)
    return [f"theano {'>=' if operator == '<' else '<'} {bound}" for operator, bound in bounds]


def _from_failure(failure: Mapping[str, Any]) -> Interpretation:
    forms = {"theano": "Theano{}", "scipy": "SciPy {}", "older": "{}", "python": "Python{}"}
    wanted = [form.format(failure[key]) for key, form in forms.items() if key in failure]
    return Interpretation(
        f"The program {failure['says']}.",
        CAUSE,
        _KNOWN,
        fix=f"Use {' with '.join([*wanted, *failure.get('packages', [])])}.",
        rules_out=_outside(failure.get("theano", "")),
        stack_helps="theano" in failure,
    )


def _known_limits(library: str) -> list[str]:
    """Return what packages.yaml says that releases of a library need."""
    return [
        f"{rule.package} needs {' and '.join(needs)}"
        if rule.theano != "<0"
        else f"{rule.package} {rule.says}"
        for rule in packages.load().rules
        if rule.name == library and (needs := [*([f"Theano{rule.theano}"] * bool(rule.theano)), *rule.limits])
    ]


def package_of(module: str) -> str:
    """Return the name of the package that provides a module, or nothing if the catalog does not know it."""
    known = {**packages.load().imports, "scipy": "SciPy", "theano": "Theano"}
    return known.get(module, "").partition(" ")[0]


def _lacking(error: Match) -> str:
    """Return the package that is there and lacks a name, if the error or its statement shows it."""
    if match := _LACKING_MODULE.search(error.line):
        return "".join(match.groups(""))
    # Older Pythons name only what is missing. If that is the package itself, it is not installed.
    match = re.search(r"(?:cannot import name|No module named) '?(\w+)", error.line)
    return error.imported if match and match[1] != error.imported else ""


def _from_library(error: Match) -> Interpretation | None:
    """Interpret a name that is missing from a library, or that a library on Theano misses in another."""
    lacking = _lacking(error)
    if not (lacking or _MISSING_NAME.search(error.line)):
        return None
    if lacking and re.search(rf"(^|[\\/]){lacking}\.py$", error.place.file) and not error.place.in_library:
        says = f"The program's own {lacking}.py hides the package of that name."
        return Interpretation(
            says, note="own-code", fix=f"Rename it, and delete any {lacking}.pyc beside it."
        )
    folders = {*(error.packages or ()), *error.place.libraries[-1:] * error.place.in_library}
    raiser = next((name for name in ON_THEANO if name in folders), "")
    asker, package = package_of(raiser), package_of(lacking) if lacking != raiser else ""
    if raiser and package:
        says = f"This {asker} was written for another release of {package}, and misses a name in it."
        fix = f"Install the {package} of this {asker}'s date, be it older or newer, or else change {asker}."
    elif raiser:
        says = f"{asker} meets a name that it does not know, or misses one in another package."
        fix = (
            f"Unless it is a misspelling, install {asker} and what it imports in releases of the code's date."
        )
    elif package:
        says = f"The code asks for a name that this release of {package} lacks."
        fix = f"Unless it is a misspelling, install the {package} of the code's date, older or newer."
    elif "cannot import name" in error.line and not error.place.file:
        says = "A module lacks a name, which mostly means packages of different dates."
        return Interpretation(says, note="remark", fix="Install the releases that the code's author had.")
    else:
        return None
    behind = packages.load().unreleased.get(raiser or lacking)
    if behind and not (raiser and package):
        name = asker or package
        says += f" {name}'s last release is far behind its repository, which most code was written for."
        fix = f"Unless it is a misspelling, take {name} from git: `pip install -U --no-deps {behind['url']}`."
    if limits := _known_limits(raiser or lacking):
        fix += f" Known limits: {'; '.join(limits)}."
    if raiser or lacking in (*ON_THEANO, *_CHANGEABLE):
        return Interpretation(says, CAUSE, _INFERRED if raiser else _POSSIBLE, fix=fix, stack_helps=False)
    return Interpretation(says, note="own-code", fix=fix)


def interpret(error: Match) -> Iterator[tuple[str, Interpretation]]:
    """Yield what a log's last error may mean, each with the name of the rule."""
    if failure := next((failure for pattern, failure in _failures() if pattern.search(error.line)), None):
        yield "revive-failure", _from_failure(failure)
    if interpretation := _from_library(error):
        yield "library-name", interpretation
