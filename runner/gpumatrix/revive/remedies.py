"""Finds, in the output of a project that failed, what to change before the next try."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project import Project
from gpumatrix.project.analysis.clues import OBSERVED, REQUIRED, Clue, patterns
from gpumatrix.project.analysis.imports import package_for
from gpumatrix.project.analysis.reach import Modules
from gpumatrix.project.analysis.scan import Analysis
from gpumatrix.project.analysis.sources import read_text
from gpumatrix.project.index import Index
from gpumatrix.project.packages import name_of, normalize, pinned_version
from gpumatrix.results.records import Check

_MODULE = re.compile(r"No module named '?([\w.]+)")
_NOT_INSTALLED = re.compile(
    rf"{_MODULE.pattern}|(?:Distribution|Package)NotFound\w*: (?:The '|No package .* for )?([\w-]+)"
    r"|^([\w-]+) cannot be run: No such|\b([\w-]+): (?:command )?not found"
)
_FAILED_IMPORT = re.compile(
    r"(?am)^ *(?:from|import) ([A-Za-z](?:\w*[^\W_])?)\b.*\n *\w+Error: (?:cannot import|No module)"
)
_MISSING_FILE = re.compile(
    r"(?:No such file or directory: |name = )u?'([^'=]+)'"
    r"|(?:Error:|File) (?:b')?([^\s=']+)'? (?:does )?not (?:found|exist)"
)
_WRITES = re.compile(r"""open\(.*["'][wa]b?\+?["']|\b(?:save\w*|dump|to_csv|imsave|FileHandler|mkdir)\(""")
_OF_AN_INTERFACE = re.compile(r"\b(Attribute|Type|Import)Error")
_LIBRARY = re.compile(r"(lib[\w.+-]+): cannot open shared object")
_PROGRAM = re.compile(r"(?m)\b([\w-]+): (?:command )?not found$|No such file or directory: '([\w-]+)'")


def _missing_module(module: str, analysis: Analysis, index: Index) -> Iterator[Clue]:
    if own := Modules(analysis.sources).find(module):
        depth = module.count(".") + 1 + own.endswith("/__init__.py")
        folder = posixpath.join(".", *own.split("/")[:-depth])
        yield Clue(f"could not import its own {module}, so {folder} goes on the path", path=folder)
        return
    package = package_for(
        module.partition(".")[0], analysis.project.as_of, index if analysis.may_guess else None
    )
    if package and name_of(package) not in map(name_of, analysis.project.packages):
        package = next((text for text in analysis.optional if name_of(text) == name_of(package)), package)
        yield Clue(f"could not import {module}, so it gets {package}", packages=[package])


def _needs_installing(detail: str, project: Project) -> list[Clue]:
    """Return a clue if it lacks what only its own setup.py makes: an extension, a program or its metadata."""
    script, lacking = project.folder / "setup.py", _NOT_INSTALLED.search(detail)
    if not lacking or not script.is_file() or (own := normalize(".", project.folder)) in project.packages:
        return []
    name = "".join(lacking.groups("")).rpartition(".")[2]
    is_its_own = any(project.folder.glob(f"**/{name}.[pc]*")) if lacking[1] else name in read_text(script)
    return [Clue(f"lacks {name}, so its own setup.py is installed", packages=[own])] * is_its_own


def _older_release(module: str, analysis: Analysis, index: Index) -> Iterator[Clue]:
    """Yield a clue to take the series before the present one, of a package that lacks a name."""
    name, as_of = name_of(package_facts.load().imports.get(module, module)), analysis.project.as_of
    for text in analysis.project.packages:
        wanted = Requirement(text)
        if name_of(text) == name and not wanted.url and not pinned_version(text):
            dated = (r.version for r in index.releases(name) if not (as_of and r.date and r.date > as_of))
            versions = list(wanted.specifier.filter(dated))
            major, minor = (*versions[-1].release, 0)[:2] if versions else (0, 0)
            limit = str(major) if major > 1 else f"{major}.{minor}"
            if versions and versions[0] < Version(limit):
                wanted.specifier &= f"<{limit}"
                yield Clue(
                    f"needs something that this {wanted.name} lacks, so it gets {wanted}", older=str(wanted)
                )


def _failed_import(detail: str, log: str, analysis: Analysis, index: Index) -> list[Clue]:
    """Return what would mend an import: an older release of a package that is there, or the module."""
    statement, module = _FAILED_IMPORT.search(log), _MODULE.search(detail)
    older = list(_older_release(statement[1], analysis, index)) if statement else []
    return older or (list(_missing_module(module[1], analysis, index)) if module else [])


def _missing_from_the_system(output: str, project: Project) -> Iterator[Clue]:
    facts = package_facts.load()
    if not project.cuda_libraries and re.search(facts.cuda_libraries, output):
        yield Clue("did not find one of CUDA's other libraries, so it gets them", cuda_libraries=True)
    names = [*_LIBRARY.findall(output), *map("".join, _PROGRAM.findall(output))]
    for name in dict.fromkeys(names):
        if package := facts.libraries.get(name) or facts.programs.get(name):
            yield Clue(f"did not find {name}, so it gets {package}", apt=[package])


def _missing_file(detail: str, log: str, project: Project) -> Clue | None:
    """Return the flag that would supply a missing file, or else the folder in which it was to be written."""
    if not (missing := _MISSING_FILE.search(detail)):
        return None
    name, cwd = missing[1] or missing[2], "".join(re.findall(r" \(in the folder (.*)\)$", detail))
    path = posixpath.normpath(name if name.startswith("~/") else posixpath.join(cwd, name))
    folder, is_outside = posixpath.dirname(path), path.startswith(("/", "~", ".."))
    trace = log.rpartition("Traceback (most recent call last)")[2]
    if folder and not is_outside and not (project.folder / folder).exists() and _WRITES.search(trace):
        folder = posixpath.relpath(f"/{folder}", f"/{project.workdir}")
        if folder not in project.command:
            return Clue(f"writes into {folder}, so the command first makes that folder", make_folder=folder)
    if path.startswith(("../..", "$")):  # `data` cannot put it there
        return None
    flag = shlex.quote(f"{path}=YOUR_COPY")
    return Clue(f"looked for {path}, which is not there. Give it with --data {flag}", final=True)


def _guesses(detail: str, analysis: Analysis, python: str, repeats: int) -> list[Clue]:
    """Return what has not been tried for a failure that nothing explains, likeliest first."""
    guesses, tried, project = [], {clue.as_of for clue in analysis.clues}, analysis.project
    binding = [clue.python for clue in analysis.clues if clue.strength >= REQUIRED]
    other, wanted = ("3.6", ">=3") if python.startswith("2") else ("2.7", "<3")
    if repeats and python and all(SpecifierSet(text).contains(f"{other}.99") for text in binding):
        guesses.append(Clue(f"has failed in that way before, so it gets Python {other[0]}", python=wanted))
    libraries = {name for names in package_facts.load().floatx.values() for name in names}
    can_change = any(name_of(text) in libraries and not pinned_version(text) for text in project.packages)
    for day in (day for day in analysis.other_dates if day not in tried):
        if (project.as_of and day > project.as_of) or (can_change and _OF_AN_INTERFACE.search(detail)):
            guesses.append(
                Clue(f"may need the packages of another date, so it gets those of {day}", as_of=day)
            )
    return guesses


def find(
    check: Check, log: str, analysis: Analysis, index: Index, place: str, python: str = "", repeats: int = 0
) -> list[Clue]:
    """Return the clues in a failed `project` check and its log.

    `python` is that of its cell, and `repeats` counts the earlier attempts that failed in the same way.
    """
    found = list(_missing_from_the_system(log, analysis.project))
    text = f"{log[-3000:]}\n{check.cause}: {check.detail}"
    matching = (clue for pattern, clue in patterns("failures") if pattern.search(text) and not clue.final)
    had = "<3" if python.startswith("2") else ">=3" if python else None
    if known := next((clue for clue in matching if clue.python != had), None):
        found.append(known)
    else:
        module = _MODULE.search(check.detail)
        is_source = module and Modules(analysis.sources).find(module[1])
        building = [] if is_source else _needs_installing(check.detail, analysis.project)
        found += building or _failed_import(check.detail, log, analysis, index)
    if not found:
        found += [clue for pattern, clue in patterns("failures") if clue.final and pattern.search(text)][:1]
    if found and "--data" in found[0].says:
        found[0] = _missing_file(check.detail, log, analysis.project) or found[0]
    found = found or _guesses(check.detail, analysis, python, repeats)[:1]
    return [replace(clue, place=place, line=check.detail, strength=OBSERVED) for clue in found]
