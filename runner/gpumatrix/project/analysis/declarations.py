"""Reads the packages and the Python that a project declares. Nothing is run: setup.py is only parsed."""

import ast
import configparser
import re
import shlex
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomli
import yaml
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project import packages, requirements
from gpumatrix.project.analysis.sources import Source, read_text
from gpumatrix.util.errors import InputError

_MOST_REFUSED_LINES = 100
_FOR_DEVELOPERS = re.compile(r"(?i)(^|[-_.])(dev|tests?|docs?|lint|rtd|optional)([-_.]|$)")
_PIP_SWITCH = re.compile(r"-[qvUIe]+|--(quiet|upgrade|user|pre|editable|force.*|ignore-.*|no-(?!binary).*)")
# `conda list --export`, `conda list --explicit` and plain `conda list`.
_CONDA_LIST = re.compile(r"(?m)^(@EXPLICIT|# packages in environment|[\w.-]+=\d[^=\s]*(=\S+)?\s*$)")
_CONDA_SPEC = re.compile(r"(?:\S+::)?([\w.-]+)\s*(?:([<>!]=?.*)|=*\s*(\d[^=\s]*).*)?")
_CONDA_FILE = re.compile(r".*/([\w.-]+)-([^-/]+)-[^-/]+\.(?:tar\.bz2|conda)(#.*)?")


@dataclass
class Declarations(requirements.RequirementsFile):
    """What a project's files declare. `pythons` has specifiers, each with its place."""

    pythons: dict[str, str] = field(default_factory=dict)
    further: dict[str, str] = field(default_factory=dict)  # packages that only a second file of its kind has

    @property
    def lacks_a_source(self) -> bool:
        """Whether a package's path or address was refused. The paths of conda's own builds mean nothing."""
        refused = re.findall(
            r"(?m)the package (.*) is not on this disk|(.*) cannot be locked", "\n".join(self.errors)
        )
        return any(
            address or not re.search(r"conda|/croot|/tmp/build|/work\W*$", path) for path, address in refused
        )


def _parse_what_can_be(text: str) -> ast.Module:
    """Parse code without the lines that Python 3 refuses, such as Python 2's `print` and `except E, e`."""
    lines = text.expandtabs().splitlines()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(_MOST_REFUSED_LINES):
            try:
                return ast.parse("\n".join(lines))
            except SyntaxError as error:
                line = lines[number := min(error.lineno or 1, len(lines)) - 1]
                head = re.match(r"(except|if|elif|while)\b.*:", line.strip())
                body = "" if line.split("#")[0].rstrip().endswith(":") else " pass"
                stand_in = f"{head[1]} Exception:{body}" if head else "pass"
                if re.search(r"\bsetup\(|install_requires", line):
                    break
                stand_in = line[: len(line) - len(line.lstrip())] + stand_in
                lines[number] = "" if stand_in == line else stand_in
        return ast.parse(text)


class _Reader:
    """Adds one file's declarations."""

    def __init__(self, found: Declarations, path: Path, root: Path) -> None:
        self._found, self._path, self._root, self._text = found, path, root, read_text(path)

    def _place(self, word: str) -> str:
        return f"{self._path}:{self._text[: max(self._text.find(word), 0)].count(chr(10)) + 1}"

    def _python(self, specifier: object, word: str) -> None:
        with suppress(InvalidSpecifier):
            if text := str(SpecifierSet(str(specifier or ""))):
                self._found.pythons.setdefault(text, self._place(word))

    def _packages(self, texts: Iterable[object], word: str = "") -> None:
        for text in filter(None, (str(text).strip() for text in texts)):
            place = self._place(word or text)
            try:
                if included := re.fullmatch(r"(?:-r|--requirement)\s*(?:file:)?(.+)", text):
                    self._requirements(self._path.parent / included[1])
                elif not re.match(r"#|-(?!e\b|-editable)", text):
                    self._found.packages.setdefault(packages.normalize(text, self._root), place)
            except InputError as error:
                self._found.errors.append(f"{place}: {error}")

    def _conda(self, text: str) -> None:
        match = _CONDA_SPEC.fullmatch(_CONDA_FILE.sub(r"\1=\2", text.strip()))
        if not match:
            self._found.errors.append(f"{self._place(text)}: conda would refuse {text[:60]!r}.")
            return
        name, version = match[1].lower(), (match[3] or "").rstrip(".*")
        is_prefix = name == "python" or version.count(".") < 2
        specifier = match[2] or (
            version and f"=={version}{'.*' if is_prefix and version[-1].isdigit() else ''}"
        )
        if name == "python":
            self._python(specifier, text)
        elif name := package_facts.load().from_conda(name):
            self._packages([f"{name}{specifier}"], text)

    def _requirements(self, path: Path) -> None:
        content, found = requirements.read(path, self._root), self._found
        found.packages |= content.packages | found.packages
        found.constraints |= content.constraints
        found.indexes += content.indexes
        found.find_links += content.find_links
        found.errors += content.errors

    def requirements(self) -> None:
        if not _CONDA_LIST.search(self._text):
            self._requirements(self._path)
            return
        for line in self._text.splitlines():
            if line.strip() and not line.lstrip().startswith(("#", "@")):
                self._conda(line)

    def environment(self) -> None:
        for item in (yaml.load(self._text, yaml.BaseLoader) or {}).get("dependencies") or []:
            if isinstance(item, dict):
                self._packages(item.get("pip") or [])
            else:
                self._conda(item)

    def setup_py(self) -> None:
        nodes = list(ast.walk(_parse_what_can_be(self._text)))
        assigned = {
            ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)
        }
        given = assigned | {
            node.arg: node.value for node in nodes if isinstance(node, ast.keyword) and node.arg
        }

        def strings(node: ast.AST | None) -> list[str]:
            node = assigned.get(node.id) if isinstance(node, ast.Name) else node
            if isinstance(node, ast.BinOp):
                return [*strings(node.left), *strings(node.right)]
            items = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
            texts = (item.value for item in items if isinstance(item, ast.Constant))
            return [line for text in texts if isinstance(text, str) for line in text.splitlines()]

        self._packages(strings(given.get("install_requires")))
        self._python(",".join(strings(given.get("python_requires"))), "python_requires")

    def setup_cfg(self) -> None:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(self._text)
        listed = parser.get("options", "install_requires", fallback="")
        self._packages([f"-r {listed}"] if listed.startswith("file:") else listed.splitlines())
        self._python(parser.get("options", "python_requires", fallback=""), "python_requires")

    def pyproject(self) -> None:
        content = tomli.loads(self._text)
        self._packages(content.get("project", {}).get("dependencies", []))
        self._python(content.get("project", {}).get("requires-python"), "requires-python")
        for name, wanted in content.get("tool", {}).get("poetry", {}).get("dependencies", {}).items():
            if name == "python":
                self._python(_from_poetry(wanted), "python =")
            elif not (isinstance(wanted, dict) and wanted.get("optional")):
                self._packages([f"{name}{_from_poetry(wanted)}"], name)


def _from_poetry(wanted: Any) -> str:
    """Return what follows the name in the standard form of one of Poetry's dependencies."""
    if isinstance(wanted, dict) and "git" in wanted:
        reference = wanted.get("rev") or wanted.get("tag") or wanted.get("branch")
        return f" @ git+{wanted['git']}{f'@{reference}' if reference else ''}"
    text = str(wanted.get("version", "*") if isinstance(wanted, dict) else wanted).strip()
    if match := re.fullmatch(r"\^((?:0\.)*\d+)[\d.]*|~(\d+(?:\.\d+)?)[\d.]*", text):
        return f">={text[1:]},=={match[1] or match[2]}.*"
    return "" if text == "*" else f"=={text}" if text[:1].isdigit() else text


# In the order in which they count: a pin in an earlier file stands.
_KINDS: dict[str, Callable[[_Reader], None]] = {
    r"requirements?\.txt": _Reader.requirements,
    r"(environment|conda)[\w.-]*\.ya?ml|env\.ya?ml": _Reader.environment,
    r"[\w.-]*(requirements|conda|spec-file|package-list)[\w.-]*\.txt": _Reader.requirements,
    r"setup\.py": _Reader.setup_py,
    r"setup\.cfg": _Reader.setup_cfg,
    r"pyproject\.toml": _Reader.pyproject,
}


def _add(found: Declarations, method: Callable[[_Reader], None], path: Path, root: Path) -> None:
    try:
        method(_Reader(found, path, root))
    except InputError as error:
        found.errors.append(str(error))
    except (yaml.YAMLError, configparser.Error, SyntaxError, ValueError, RecursionError) as error:
        found.errors.append(f"{path} cannot be parsed: {' '.join(str(error).split())[:200]}")
    except (AttributeError, TypeError):
        found.errors.append(f"{path} does not have the usual form.")


def _pip_lines(found: Declarations, notebook: Source, root: Path) -> None:
    """Add what a notebook installs for itself. Anything that is no package is passed over."""
    for line in re.findall(r"(?m)^\s*pass #![^#\n]*\bpip[23]? +(?:-\S+ +)*install +(.*)", notebook.text):
        words = shlex.shlex(re.sub(r" \d>", " >", line), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        with suppress(ValueError):  # a quote that is not closed
            for word in takewhile(lambda word: word.strip("();<>|&"), words):
                option, equals, value = word.partition("=")
                if not word.startswith("-"):
                    with suppress(InputError):
                        found.packages.setdefault(packages.normalize(word, root), notebook.name)
                elif not _PIP_SWITCH.fullmatch(word):
                    value = value if equals else next(words, "")
                    found.indexes += [value] * (option in ("-i", "--index-url", "--extra-index-url"))
                    found.find_links += [value] * (option in ("-f", "--find-links") and "://" in value)


def read(root: Path, folders: Sequence[Path], notebooks: Iterable[Source] = ()) -> Declarations:
    """Read each folder's files, and these notebooks. A file that cannot be read is listed in `errors`.

    Of several files of a kind, those after the first are often alternatives or for other scripts.
    """
    found, later, seen = Declarations(), Declarations(), set[Path]()
    for notebook in notebooks:
        _pip_lines(found, notebook, root)
    for folder in dict.fromkeys(folders):
        paths = sorted(folder.glob("*"), key=lambda path: (len(path.name), path.name))
        paths = [path for path in paths if path.is_file() and not _FOR_DEVELOPERS.search(path.stem)]
        for pattern, method in _KINDS.items():
            for number, path in enumerate(p for p in paths if re.fullmatch(pattern, p.name, re.IGNORECASE)):
                if path not in seen:
                    seen.add(path)
                    _add(later if number else found, method, path, root)
    found.further = later.packages
    found.indexes += later.indexes
    found.find_links += later.find_links
    found.errors += later.errors
    return found
