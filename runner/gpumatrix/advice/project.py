"""Reads a project's files for what they need of a stack. Nothing in the project is run."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from gpumatrix import catalog
from gpumatrix.advice.fit import Requirements
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import encoding_of
from gpumatrix.util.versions import series

_SUFFIXES = (".py", ".ipynb", ".sh", ".txt", ".yml", ".yaml", ".cfg", "theanorc", "Dockerfile")
_NOT_ITS_OWN = {"site-packages", "node_modules", "__pycache__", "theano", "lasagne", "keras"}
_LARGEST = 20 << 20


@dataclass(frozen=True)
class Use:
    """An entry of the catalog's uses.yaml."""

    match: str
    says: str
    backend: catalog.Backend | None = None
    theano: str | None = None
    needs: Sequence[str] = ()


@dataclass(frozen=True)
class Clue:
    use: Use
    place: str
    line: str
    binding: bool  # false under `try` or `if`: the code may do without


@cache
def _uses() -> list[tuple[re.Pattern[str], Use]]:
    return [(re.compile(entry["match"]), Use(**entry)) for entry in catalog.read("uses")["entries"]]


def _files(folder: Path) -> Iterator[Path]:
    for root, folders, names in os.walk(folder):
        here = Path(root)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and not (
                name in _NOT_ITS_OWN and (name.endswith(("s", "_")) or (here / name / "__init__.py").exists())
            )
        )
        for path in (here / name for name in sorted(names) if name.endswith(_SUFFIXES)):
            if path.is_file() and path.stat().st_size <= _LARGEST:
                yield path


def _lines(path: Path) -> list[str]:
    data = path.read_bytes()
    text = data.decode(encoding_of(data), errors="replace")
    if path.suffix == ".ipynb":
        try:
            notebook = json.loads(text)
            cells = notebook.get("cells") or notebook["worksheets"][0]["cells"]
            code = (
                cell.get("source") or cell.get("input", "") for cell in cells if cell["cell_type"] == "code"
            )
            text = "\n".join("".join(source) for source in code)
        except (ValueError, LookupError, TypeError, AttributeError):
            return []  # not a notebook that could be run either
    return text.splitlines()


def _code(lines: Sequence[str]) -> Iterator[tuple[int, str, bool]]:
    """Each line without its comment, and whether it is inside a `try` or an `if`."""
    blocks: list[tuple[int, bool]] = []
    in_docstring = False
    for number, line in enumerate(lines, 1):
        was_inside = in_docstring
        in_docstring ^= (line.count('"""') + line.count("'''")) % 2 == 1
        code = line.split("#")[0][:1000].strip()
        if was_inside or not code or code.startswith(('"""', "'''")):
            continue
        depth = len(line.expandtabs()) - len(line.expandtabs().lstrip())
        while blocks and blocks[-1][0] >= depth:
            blocks.pop()
        guard = bool(re.match(r"(try|except|if|elif|else)\b(?!.*__name__)", code))
        yield number, code, guard or any(guarded for _, guarded in blocks)
        blocks.append((depth, guard))


def clues(folder: Path) -> list[Clue]:
    """The first sighting of each use; one that the code cannot do without, if there is one."""
    if not folder.is_dir():
        raise InputError(f"--project {folder} is not a folder.")
    found: dict[str, Clue] = {}
    for path in _files(folder):
        for number, code, guarded in _code(_lines(path)):
            for pattern, use in _uses():
                if (use.match in found and (guarded or found[use.match].binding)) or not (
                    hit := pattern.search(code)
                ):
                    continue
                pinned = replace(use, theano=series(hit[1])) if use.theano == "<value>" else use
                found[use.match] = Clue(
                    pinned, f"{path.relative_to(folder)}:{number}", code[:120], not guarded
                )
    return [found[use.match] for _, use in _uses() if use.match in found]


def narrowed(request: Requirements, found: Sequence[Clue]) -> Requirements:
    """The request with the project's needs added. What the user gave stands."""
    uses = [clue.use for clue in found if clue.binding]
    backends = {use.backend for use in uses if use.backend}
    backend = request.backend or (backends.pop() if len(backends) == 1 else None)
    releases = catalog.load().theano
    versions = (
        use.theano
        for use in uses
        if use.theano and use.theano in releases and backend in (None, releases[use.theano][0].backend)
    )
    return replace(
        request,
        backend=backend,
        theano=request.theano or next(versions, None),
        needs=request.needs.union(*(use.needs for use in uses)),
    )
