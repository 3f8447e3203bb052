"""Finds the clues in a project's code, and the modules that it imports from other packages."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project.analysis.clues import PREFERRED, REQUIRED, Clue, patterns
from gpumatrix.project.analysis.reach import Modules, is_supplied
from gpumatrix.project.analysis.sources import Source


def _python_2_syntax(source: Source) -> Clue | None:
    """Return a clue if Python 3 cannot parse the file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(source.text)
    except SyntaxError as error:
        place, line = f"{source.name}:{error.lineno or 1}", (error.text or "").strip()[:120]
        if re.search(r"\basync\b", line):
            return Clue("uses `async` as a name, which Python 3.7 forbids", place, line, python="<3.7")
        return Clue("is Python 2 code", place, line, python="<3")
    except (ValueError, RecursionError, MemoryError):
        pass
    return None


def clues_in(source: Source, guarded: bool) -> Iterator[Clue]:
    """Yield each kind of clue that a file has, at its strongest line. `guarded` weakens them all."""
    if source.is_code and not source.is_cut_short and (clue := _python_2_syntax(source)):
        yield replace(clue, strength=PREFERRED if guarded else REQUIRED)
    for pattern, clue in patterns("prose" if source.is_prose else "code"):
        found = []
        for statement in source.statements:
            if pattern.search(statement.code):
                may_be_skipped = statement.in_function and bool(clue.needs or clue.python)
                is_weak = guarded or statement.guarded or may_be_skipped
                place, strength = f"{source.name}:{statement.number}", PREFERRED if is_weak else clue.strength
                # Code that tests which Python it has runs on both.
                if not (statement.guarded and clue.python in ("<3", ">=3")):
                    found.append(replace(clue, place=place, line=statement.code[:120], strength=strength))
        yield from sorted(found, key=lambda item: -item.strength)[:1]
    if source.is_code and re.match(r"#!.*python[23]", source.text):
        line = source.text.partition("\n")[0]
        major = "3" if "python3" in line else "2"
        yield Clue(f"names Python {major}", f"{source.name}:1", line, PREFERRED, python=f"=={major}.*")


def outside_imports(modules: Modules, reached: Mapping[str, bool]) -> dict[str, str]:
    """Return the top-level modules that the reached code needs from elsewhere, each with a place.

    An import that the code may skip counts only in a function, and only if the catalog knows the module.
    """
    sources, known, found = modules.sources, package_facts.load().imports, dict[str, str]()
    for name, guarded in reached.items():
        for statement in sources[name].statements if sources[name].is_code and not guarded else []:
            for top in (module.partition(".")[0] for module in statement.modules):
                is_needed = not statement.guarded and (top in known or not statement.in_function)
                if top and is_needed and not is_supplied(top) and not modules.is_own(top, name):
                    found.setdefault(top, f"{name}:{statement.number}")
    return found
