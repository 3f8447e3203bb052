"""Lists a project's text files, and splits code into statements. It reads Python 2 and 3 alike."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpumatrix.project.files import is_skipped
from gpumatrix.project.packages import THEANO_MARK
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import encoding_of

CODE = (".py", ".ipynb", ".yaml")  # Pylearn2's experiments are YAML
_NAMES = re.compile(r"(?i).*\.(py|ipynb|sh|yaml)|.*theanorc.*|Dockerfile|Makefile|readme(\.\w+)?|keras\.json")
_SKIPPED_FOLDERS = {"site-packages", "node_modules"}
# A copy of one of these inside a project, known by a file of its own, says nothing about the project's needs.
_COPIES = {"theano": THEANO_MARK, "lasagne": "nonlinearities.py", "keras": "activations.py"}
# Bytes. A notebook is mostly pictures. Of another file the start is read: the rest of so long a one is data.
MAX_NOTEBOOK, MAX_TEXT = 200 << 20, 1 << 20


@dataclass(frozen=True)
class Statement:
    """A line of code without its comment. An import that goes on over several lines is one."""

    number: int
    code: str
    guarded: bool  # under `try` or `if`, so the code may work without it
    in_function: bool

    @property
    def modules(self) -> list[str]:
        """Return the modules that it may import. `from a import b` gives a and a.b."""
        if match := re.match(r"from\s+([\w.]+)\s+import\b(.*)", self.code):
            names = re.findall(r"(?:^|[,(])\s*(\w+)", match[2].partition(";")[0])
            return [match[1], *(f"{match[1]}{'' if match[1].endswith('.') else '.'}{name}" for name in names)]
        match = re.match(r"import\s+([\w\s.,]+)(;|$)", self.code)
        return re.findall(r"(?:^|,)\s*([\w.]+)", match[1]) if match else []


def _notebook_code(text: str) -> str:
    """Return a notebook as a script, whose first line names its kernel's Python."""
    try:
        notebook = json.loads(text)
        cells = notebook.get("cells") or notebook["worksheets"][0]["cells"]
        code = (cell.get("source") or cell.get("input", "") for cell in cells if cell["cell_type"] == "code")
        script, about = "\n".join(map(_cell_code, map("".join, code))), notebook.get("metadata", {})
        kernel = (
            f"python{about.get('language_info', {}).get('version')} {about.get('kernelspec', {}).get('name')}"
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""  # not a notebook that could be run either
    return "#!" + "".join(re.findall("python[23]", kernel)[:1]) + "\n" + script


def _cell_code(cell: str) -> str:
    """Return a cell with IPython's own commands as the code that they amount to, or as comments."""
    if re.match(r"\s*%%(?!time|capture|prun)", cell):  # another language
        return re.sub(r"(?m)^", "pass #!", cell)
    cell = re.sub(r"(?m)^([ \t]*)%(matplotlib|pylab)\b.*", r"\1import matplotlib", cell)
    cell = re.sub(r"(?m)^([ \t]*)%run .*?([\w./-]+\.(?:py|ipynb)).*", r'\1runpy.run_path("\2")', cell)
    return re.sub(r"(?m)^([ \t]*)(?:(?:\w+ *= *)?[%!]+(?=[A-Za-z./{])|\?|(?=[\w.]+\?+$))", r"\1pass #!", cell)


def _yaml_code(text: str) -> str:
    """Return the imports that Pylearn2 makes for a file, each on the line that asks for it."""
    found = (re.match(r"[^#]*!(?:obj:|import:? *'?)([\w.]+)\.\w", line) for line in text.splitlines())
    return "\n".join(f"import {match[1]}" if match else "" for match in found)


def _statements(lines: Sequence[str]) -> Iterator[Statement]:
    blocks: list[tuple[int, bool, bool]] = []  # the depth of each enclosing line, and if it guards or defines
    in_string, numbered = False, enumerate(lines, 1)
    for number, line in numbered:
        was_in_string = in_string
        in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
        code = line.split("#")[0][:1000].strip()
        if was_in_string or not code or code.startswith(('"""', "'''")):
            continue
        while re.match(r"(from|import)\s.*(\\|\([^)]*)$", code) and (following := next(numbered, None)):
            code = code.rstrip("\\") + " " + following[1].split("#")[0].strip()
        depth = len(line.expandtabs()) - len(line.expandtabs().lstrip())
        while blocks and blocks[-1][0] >= depth:
            blocks.pop()
        guards = bool(re.match(r"(try|except|if|elif|else)\b(?!.*__name__)", code))
        guarded = guards or any(block[1] for block in blocks)
        yield Statement(number, code, guarded, any(block[2] for block in blocks))
        blocks.append((depth, guards, code.startswith("def ")))


def read_text(path: Path, most: int = -1) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(most)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return data.decode(encoding_of(data), errors="replace")


@dataclass(frozen=True)
class Source:
    """One file of a project. `name` is its path from the project's folder."""

    name: str
    path: Path

    @property
    def is_code(self) -> bool:
        return self.name.endswith(CODE)

    @property
    def is_prose(self) -> bool:
        return self.path.name.lower().startswith("readme") or self.path.suffix == ".json"

    @property
    def limit(self) -> int:
        return MAX_NOTEBOOK if self.name.endswith(".ipynb") else MAX_TEXT

    @cached_property
    def is_cut_short(self) -> bool:
        return self.path.stat().st_size > self.limit

    @cached_property
    def text(self) -> str:
        text = read_text(self.path, self.limit)
        return {".ipynb": _notebook_code, ".yaml": _yaml_code}.get(self.path.suffix, str)(text)

    @cached_property
    def statements(self) -> list[Statement]:
        return list(_statements(self.text.splitlines()))


def _is_skipped(folder: Path) -> bool:
    if folder.name.startswith(".") and folder.name != ".keras":
        return True
    is_copy = folder.name in _COPIES and (folder / _COPIES[folder.name]).exists()
    return is_copy or folder.name in _SKIPPED_FOLDERS or is_skipped(folder)


def theano_copy(folder: Path) -> Path | None:
    """Return the folder that holds a `theano` package near the top of a project, if there is one."""
    found = (
        path.parents[1]
        for depth in range(3)
        for path in sorted(folder.glob(f"{'*/' * depth}theano/{THEANO_MARK}"))
    )
    return next((path for path in found if not any(map(_is_skipped, _between(folder, path)))), None)


def _between(top: Path, folder: Path) -> list[Path]:
    return [path for path in (folder, *folder.parents) if top in path.parents]


def list_sources(folder: Path) -> dict[str, Source]:
    """Return the project's code, scripts, settings and READMEs by name."""
    sources = {}
    for root, folders, names in os.walk(folder):
        here = Path(root)
        folders[:] = sorted(name for name in folders if not _is_skipped(here / name))
        for path in (here / name for name in sorted(names) if _NAMES.fullmatch(name)):
            if path.is_file():
                name = path.relative_to(folder).as_posix()
                sources[name] = Source(name, path)
    return sources
