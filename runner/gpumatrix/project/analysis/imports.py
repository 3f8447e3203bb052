"""Finds the packages behind the modules that a project imports."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project.analysis import code
from gpumatrix.project.analysis.clues import Clue
from gpumatrix.project.analysis.reach import Modules
from gpumatrix.project.index import Index
from gpumatrix.project.packages import CELL_PACKAGES, local_path, name_of


def package_for(module: str, as_of: date | None, index: Index | None) -> str | None:
    """Return the package that provides a module, or None.

    A module that the catalog does not know is taken for the package of its name, if the index had one by the
    project's date. Anyone may have taken the name since.
    """
    if known := package_facts.load().imports.get(module):
        return known
    if not index or not as_of or not re.fullmatch(r"[A-Za-z]\w*[^\W_]", module, re.ASCII):
        return None
    releases = index.releases(name_of(module))
    return module if any(release.date and release.date <= as_of for release in releases) else None


def undeclared(
    imports: Mapping[str, str], declared: Collection[str], as_of: date | None, index: Index | None
) -> dict[str, str]:
    """Return the packages for imported modules that no declared package is named for, with their places."""
    names = {name_of(package).removesuffix("-headless") for package in declared}
    folders = list(filter(None, (local_path(Requirement(package).url) for package in declared)))

    known = set(map(name_of, package_facts.load().imports.values()))
    if any(Requirement(text).url and "file:" not in text and name_of(text) not in known for text in declared):
        index = None  # that package may have the module, as only an attempt can show

    def is_local(module: str) -> bool:
        places = (folder / inner / module for folder in folders for inner in ("", "src"))
        return any(place.is_dir() or place.with_suffix(".py").is_file() for place in places)

    packages = {
        package_for(module, as_of, index): place
        for module, place in imports.items()
        if canonicalize_name(module) not in names and not is_local(module)
    }
    return {
        package: place
        for package, place in packages.items()
        if package and name_of(package).removesuffix("-headless") not in names
    }


def from_its_source(package: str) -> str:
    """Return a library that never was on the index by its address. Anyone could take its name there."""
    known = package_facts.load().imports.get(name_of(package), "")
    return known if " @ " in known and not Requirement(package).url else package


def as_declared(packages: Mapping[str, str], declared: Mapping[str, str]) -> dict[str, str]:
    """Return the packages, each in the form that `declared` has for it, if any. Both come with places."""
    forms = {name_of(text): (from_its_source(text), place) for text, place in declared.items()}
    return dict(forms.get(name_of(text), (text, place)) for text, place in packages.items())


def for_other_scripts(
    modules: Modules,
    reached: Collection[str],
    packages: Collection[str],
    declared: Mapping[str, str],
) -> list[str]:
    """Return what is declared besides `packages`, and what the code outside `reached` imports.

    No attempt runs that code, so only the modules that the catalog knows count.
    """
    others = {name: False for name in modules.sources if name not in reached and name != "setup.py"}
    found = undeclared(code.outside_imports(modules, others), [*packages, *declared], None, None)
    wanted = [*map(from_its_source, declared), *(text for text in found if not Requirement(text).url)]
    skipped = {*map(name_of, packages), *CELL_PACKAGES, *package_facts.load().only_if_needed}
    return [text for text in wanted if name_of(text) not in skipped]


def editable(root: Path, packages: Mapping[str, str]) -> Iterator[Clue]:
    """Yield the folders to import from, so that an edit to a package inside the project takes effect."""
    folders = {local_path(Requirement(text).url): place for text, place in packages.items()}
    folders |= {root: "setup.py"} if (root / "setup.py").is_file() else {}
    for folder, place in folders.items():
        if folder and folder.is_relative_to(root) and not (folder / "theano").exists():
            inner = next((one for one in (folder, folder / "src") if any(one.glob("*/__init__.py"))), None)
            if inner:
                path = inner.relative_to(root).as_posix()
                yield Clue(
                    f"installs a package of the project's own, so {path} goes on the path", place, path=path
                )
