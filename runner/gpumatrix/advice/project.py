"""Reads a project's files to find what it needs of a stack. Nothing in the project is run."""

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
_SKIPPED_FOLDERS = {"site-packages", "node_modules", "__pycache__", "keras"}
_VENDORED_PACKAGES = {"theano", "lasagne"}  # skipped if they are Python packages
_MAX_FILE_SIZE = 20 << 20


@dataclass(frozen=True)
class Use:
    """An entry of the catalog's uses.yaml."""

    match: str
    says: str
    backend: catalog.Backend | None = None
    theano: str | None = None
    needs: Sequence[str] = ()


@dataclass(frozen=True)
class UseMatch:
    """A line of the project that matches a Use."""

    use: Use
    place: str
    line: str
    required: bool  # false under `try` or `if`: the code may work without it


@cache
def _uses() -> list[tuple[re.Pattern[str], Use]]:
    return [(re.compile(entry["match"]), Use(**entry)) for entry in catalog.read("uses")["entries"]]


def _is_skipped(folder: Path) -> bool:
    """Whether a folder is hidden, or holds code that is not the project's own."""
    if folder.name.startswith(".") or folder.name in _SKIPPED_FOLDERS:
        return True
    return folder.name in _VENDORED_PACKAGES and (folder / "__init__.py").exists()


def _files(folder: Path) -> Iterator[Path]:
    for root, folders, names in os.walk(folder):
        here = Path(root)
        folders[:] = sorted(name for name in folders if not _is_skipped(here / name))
        for path in (here / name for name in sorted(names) if name.endswith(_SUFFIXES)):
            if path.is_file() and path.stat().st_size <= _MAX_FILE_SIZE:
                yield path


def _lines(path: Path) -> list[str]:
    """Return the lines of a file, or of a notebook's code cells."""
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
    """Yield each line's number, its code without the comment, and whether it is inside a `try` or an `if`."""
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


def find_uses(folder: Path) -> list[UseMatch]:
    """Return one match for each Use in the project: the first that is required, or else the first."""
    if not folder.is_dir():
        raise InputError(f"--project {folder} is not a folder.")
    matches: dict[str, UseMatch] = {}
    for path in _files(folder):
        for number, code, guarded in _code(_lines(path)):
            for pattern, use in _uses():
                if use.match in matches and (guarded or matches[use.match].required):
                    continue
                if not (hit := pattern.search(code)):
                    continue
                pinned = replace(use, theano=series(hit[1])) if use.theano == "<value>" else use
                matches[use.match] = UseMatch(
                    pinned, f"{path.relative_to(folder)}:{number}", code[:120], not guarded
                )
    return [matches[use.match] for _, use in _uses() if use.match in matches]


def add_needs(requirements: Requirements, matches: Sequence[UseMatch]) -> Requirements:
    """Return the requirements with the project's needs added. What the user gave takes precedence."""
    uses = [match.use for match in matches if match.required]
    backends = {use.backend for use in uses if use.backend}
    backend = requirements.backend or (backends.pop() if len(backends) == 1 else None)
    releases = catalog.load().theano
    versions = (
        use.theano
        for use in uses
        if use.theano and use.theano in releases and backend in (None, releases[use.theano][0].backend)
    )
    return replace(
        requirements,
        backend=backend,
        theano=requirements.theano or next(versions, None),
        needs=requirements.needs.union(*(use.needs for use in uses)),
    )
