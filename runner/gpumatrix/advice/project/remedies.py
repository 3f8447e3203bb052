"""Finds, in the output of a project that failed, what to change before the next try."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from gpumatrix.advice.project.clues import OBSERVED, Clue, patterns
from gpumatrix.advice.project.reach import Modules
from gpumatrix.advice.project.reading import Reading, package_for
from gpumatrix.catalog import packages as package_facts
from gpumatrix.results.records import Check
from gpumatrix.stacks.packages.index import Index

_MODULE = re.compile(r"No module named '?([\w.]+)")
_LIBRARY = re.compile(r"(lib[\w.+-]+): cannot open shared object")
_PROGRAM = re.compile(r"(?m)\b([\w-]+): (?:command )?not found$|No such file or directory: '([\w-]+)'")


def _missing_module(module: str, reading: Reading, index: Index) -> Iterator[Clue]:
    if own := Modules(reading.sources).find(module):
        depth = module.count(".") + 1 + own.endswith("/__init__.py")
        folder = posixpath.join(".", *own.split("/")[:-depth])
        yield Clue(f"could not import its own {module}, so {folder} goes on the path", path=folder)
    elif package := package_for(module.partition(".")[0], reading.project.as_of, index):
        yield Clue(f"could not import {module}, so it gets {package}", packages=[package])


def _missing_from_the_system(output: str) -> Iterator[Clue]:
    facts = package_facts.load()
    names = [*_LIBRARY.findall(output), *map("".join, _PROGRAM.findall(output))]
    for name in dict.fromkeys(names):
        if package := facts.libraries.get(name) or facts.programs.get(name):
            yield Clue(f"did not find {name}, so it gets {package}", apt=[package])


def find(check: Check, log: str, reading: Reading, index: Index, place: str) -> list[Clue]:
    """Return the clues in a failed `project` check and its log."""
    found = list(_missing_from_the_system(log))
    text = f"{log[-3000:]}\n{check.cause}: {check.detail}"
    known = next(
        (clue for pattern, clue in patterns("failures") if pattern.search(text) and not clue.final), None
    )
    if known:
        found.append(known)
    elif module := _MODULE.search(check.detail):
        found += _missing_module(module[1], reading, index)
    if not found:
        found += [clue for pattern, clue in patterns("failures") if clue.final and pattern.search(text)][:1]
    return [replace(clue, place=place, line=check.detail, strength=OBSERVED) for clue in found]
