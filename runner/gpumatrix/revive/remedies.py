"""Finds, in the output of a project that failed, what to change before the next try."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import Version

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project import Project
from gpumatrix.project.analysis.clues import OBSERVED, Clue, patterns
from gpumatrix.project.analysis.reach import Modules
from gpumatrix.project.analysis.scan import Analysis, package_for
from gpumatrix.project.index import Index
from gpumatrix.project.packages import name_of, pinned_version
from gpumatrix.results.records import Check

_MODULE = re.compile(r"No module named '?([\w.]+)")
_FAILED_IMPORT = re.compile(
    r"(?am)^ *(?:from|import) ([A-Za-z](?:\w*[^\W_])?)\b.*\n *\w+Error: (?:cannot import|No module)"
)
_MISSING_FILE = re.compile(r"(?:No such file or directory: |name = )u?'([^'=]+)'|Error: ([^\s=]+) not found")
_LIBRARY = re.compile(r"(lib[\w.+-]+): cannot open shared object")
_PROGRAM = re.compile(r"(?m)\b([\w-]+): (?:command )?not found$|No such file or directory: '([\w-]+)'")


def _missing_module(module: str, analysis: Analysis, index: Index) -> Iterator[Clue]:
    if own := Modules(analysis.sources).find(module):
        depth = module.count(".") + 1 + own.endswith("/__init__.py")
        folder = posixpath.join(".", *own.split("/")[:-depth])
        yield Clue(f"could not import its own {module}, so {folder} goes on the path", path=folder)
        return
    package = package_for(module.partition(".")[0], analysis.project.as_of, index)
    if package and name_of(package) not in map(name_of, analysis.project.packages):
        yield Clue(f"could not import {module}, so it gets {package}", packages=[package])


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


def find(check: Check, log: str, analysis: Analysis, index: Index, place: str) -> list[Clue]:
    """Return the clues in a failed `project` check and its log."""
    found = list(_missing_from_the_system(log, analysis.project))
    text = f"{log[-3000:]}\n{check.cause}: {check.detail}"
    known = next(
        (clue for pattern, clue in patterns("failures") if pattern.search(text) and not clue.final), None
    )
    if known:
        found.append(known)
    else:
        found += _failed_import(check.detail, log, analysis, index)
    if not found:
        found += [clue for pattern, clue in patterns("failures") if clue.final and pattern.search(text)][:1]
    if found and "--data" in found[0].says and (missing := _MISSING_FILE.search(check.detail)):
        path = posixpath.normpath(missing[1] or missing[2])
        has_moved = re.search(r"\bcd\s", " ".join(analysis.project.command)) and not path.startswith("/")
        if not has_moved and not path.startswith(("..", "/tmp/", "$", "~")):  # `data` cannot put it there
            flag = shlex.quote(f"{path}=YOUR_COPY")
            found[0] = replace(
                found[0], says=f"looked for {path}, which is not there. Give it with --data {flag}"
            )
    return [replace(clue, place=place, line=check.detail, strength=OBSERVED) for clue in found]
