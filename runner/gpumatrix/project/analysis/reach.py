"""Finds the files of a project that a command reaches, through imports and through scripts that it starts."""

import posixpath
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from gpumatrix.catalog import packages as package_facts
from gpumatrix.project.analysis.sources import Source
from gpumatrix.util.errors import InputError

_USES_THEANO = re.compile(
    r"(?m)^\s*(from|import)\s.*\b(theano|keras|lasagne|nolearn|pymc3|blocks|pylearn2)\b"
)
_SCRIPT = r"[\w./-]+\.(?:py|sh|ipynb|yaml)\b|(?<=-m )[\w.]+"
_CD = r"\bcd +[\"']?([\w./-]+)"
_IMPORTS_BY_NAME = re.compile(r"\bimport_module\(|\b__import__\(")
_STARTS_PROCESSES = re.compile(r"\bos\.(system|popen|exec)|\bsubprocess\b|\bexecfile\(|\brunpy\b")
_USUAL_NAMES = re.compile(r"(?i)(run_)?train|main|run|demo|example")


def is_supplied(name: str) -> bool:
    """Whether a top-level module comes with Python 2 or 3, or with every cell."""
    return name in sys.stdlib_module_names or name in package_facts.load().supplied.split()


def _own_package(sources: Mapping[str, Source]) -> str:
    """Return the name under which the code imports the project's folder itself, if it does."""
    if "__init__.py" not in sources:
        return ""
    folder = re.sub(r"-(master|main)$", "", sources["__init__.py"].path.parent.name).replace("-", "_")
    anywhere = {word for name in sources for word in name.removesuffix(".py").split("/")}
    imported: dict[str, set[tuple[str, ...]]] = {}
    for source in (source for source in sources.values() if source.is_code):
        for top, *rest in (module.split(".") for one in source.statements for module in one.modules):
            if (
                top
                and top not in anywhere
                and not is_supplied(top)
                and top not in package_facts.load().imports
            ):
                imported.setdefault(top, set()).add(tuple(rest))

    def has(words: tuple[str, ...]) -> bool:
        """Whether the folder has this module, or the one above it has this name."""
        path, above = "/".join(words), "/".join(words[:-1])
        holders = (sources.get(name) for name in (f"{above}.py", posixpath.join(above, "__init__.py")))
        is_a_name = any(one and re.search(rf"\b{words[-1]}\b|import \*", one.text) for one in holders)
        return is_a_name or any(name == f"{path}.py" or name.startswith(f"{path}/") for name in sources)

    if folder in imported and (imported[folder] == {()} or any(map(has, filter(None, imported[folder])))):
        return folder
    # A renamed folder still shows, as the one stranger whose modules and names are all the project's.
    tops = [top for top, paths in imported.items() if any(paths) and all(map(has, filter(None, paths)))]
    return tops[0] if len(tops) == 1 else ""


class Modules:
    """Finds a project's own modules by name, wherever its changes to sys.path may have put them."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.sources, self.package = sources, _own_package(sources)
        self._by_ending: dict[str, list[str]] = {}
        for name in sources:
            words = re.sub(r"(/__init__)?\.py$", "", name).split("/") if name.endswith(".py") else []
            for start in range(len(words)):
                self._by_ending.setdefault("/".join(words[start:]), []).append(name)
        self._folders = {word for name in sources if name.endswith(".py") for word in name.split("/")[:-1]}

    def find(self, module: str, importer: str = "", anywhere: bool = True) -> str | None:
        """Return the file of a module that `importer` imports, or None if it is not the project's."""
        here, dots = posixpath.dirname(importer), len(module) - len(module.lstrip("."))
        path, top = module.lstrip(".").replace(".", "/"), module.partition(".")[0]
        if top and top == self.package:
            return self.find("." + module.partition(".")[2], "-")
        for folder in [posixpath.join(here, *[".."] * (dots - 1))] if dots else [here, ""]:
            for ending in (".py", "/__init__.py"):
                name = posixpath.normpath((posixpath.join(folder, path) or ".") + ending)
                if name in self.sources and name != importer:
                    return name
        if dots or not anywhere or is_supplied(top) or top in package_facts.load().imports:
            return None
        return min(self._by_ending.get(path, []), key=len, default=None)

    def is_own(self, top: str, importer: str) -> bool:
        """Whether a top-level module or package is the project's own."""
        return bool(self.find(top, importer)) or (
            top in self._folders and top not in package_facts.load().imports
        )

    def scripts(self, text: str, starter: str = "") -> Iterator[str]:
        """Yield the files that a command line names. A `cd` holds until the end of its subshell."""
        here = ""
        for folder, word in re.findall(rf"{_CD}|({_SCRIPT})|\)", text):
            if not word:
                here = folder and posixpath.join(here, folder)
                continue
            beside = posixpath.join(posixpath.dirname(starter), here, word)
            names = [posixpath.normpath(n.lstrip("/")) for n in (posixpath.join(here, word), beside, word)]
            names += [name for name in self.sources if name.endswith(f"/{names[2]}")]
            found = next((name for name in names if name in self.sources), None)
            there = posixpath.join(here, "-")  # as if a script in that folder imported the module
            yield from filter(None, [found or self.find(f"{word}.__main__", there) or self.find(word, there)])

    def started_by(self, command: Sequence[str], workdir: str = "") -> list[str]:
        """Return a command's scripts, and the modules that its arguments name for them to import.

        Those lie beside the script, or in a package that the importing line names.
        """
        whole = [name for word in command if (name := posixpath.join(workdir, word)) in self.sources]
        text = " ".join(word for word in command if posixpath.join(workdir, word) not in whole)
        scripts = [*whole, *self.scripts(f"cd {workdir or '.'} {text}")]
        statements = (one for name in reached(self, scripts) for one in self.sources[name].statements)
        if not (importing := [one.code for one in statements if _IMPORTS_BY_NAME.search(one.code)]):
            return scripts
        words = [word for word in re.split(r"[\s=]+", text) if re.fullmatch(r"\w[\w.-]*", word)]
        packages = {"", *re.findall(r"""["'](\w[\w.]*\.)""", " ".join(importing))}
        modules = (package + word for package in sorted(packages) for word in words)
        named = (self.find(module, scripts[0], anywhere=False) for module in modules)
        return list(dict.fromkeys([*scripts, *filter(None, named)]))

    def next_to(self, source: Source) -> Iterator[tuple[str, bool]]:
        """Yield each file that this one leads to, and whether it does so only under `try` or `if`."""
        starts = source.is_code and _STARTS_PROCESSES.search(source.text)
        imports_by_name = _IMPORTS_BY_NAME.search(source.text)
        if not source.is_code:  # as a whole, since a `cd` holds for the lines after it
            text = "\n".join(statement.code for statement in source.statements)
            yield from ((name, False) for name in self.scripts(text, source.name))
        for statement in source.statements:
            modules = statement.modules
            if imports_by_name:
                modules += re.findall(r"""["']([A-Za-z_][\w.]*)["']""", statement.code)
            for module in modules:
                for package in (module[: dot.start()] for dot in re.finditer(r"(?<=\w)\.|$", module)):
                    if found := self.find(package, source.name):
                        yield found, statement.guarded
            if starts:  # a launcher's `if` chooses how to start a script, not whether to
                yield from ((name, False) for name in self.scripts(statement.code, source.name))


def uses_theano(source: Source) -> bool:
    return source.is_code and bool(_USES_THEANO.search(source.text))


def reached(modules: Modules, entries: Sequence[str]) -> dict[str, bool]:
    """Return the files that the entries lead to, each with whether every way to it is under `try` or `if`."""
    sources, found = modules.sources, dict[str, bool]()
    pending = [(name, False) for name in entries]
    while pending:
        name, guarded = pending.pop(0)
        if name not in found or (found[name] and not guarded):
            found[name] = guarded
            pending += [(other, guarded or under) for other, under in modules.next_to(sources[name])]
    return found


def guess_command(sources: Mapping[str, Source]) -> tuple[str, ...]:
    """Return the likeliest command: a script that nothing else leads to, preferably with a usual name."""
    modules = Modules(sources)
    scripts = [name for name in sources if name.endswith((".py", ".sh")) and name.count("/") < 2]
    led_to = {other for name in scripts for other, _ in modules.next_to(sources[name]) if other != name}
    scripts = [
        name for name in scripts if name not in led_to and not re.search(r"(setup|__init__)\.py$", name)
    ]
    scripts.sort(
        key=lambda name: (name.count("/"), "train" not in name, not _USUAL_NAMES.match(name), len(name))
    )
    runs_python = [name for name in scripts if re.search(r"(?m)^[^#]*\bpython", sources[name].text)]
    notebooks = sorted(
        (name for name in sources if name.endswith(".ipynb")), key=lambda n: (n.count("/"), n.count("."))
    )
    with_theano = (
        name
        for name in (*scripts, *notebooks)
        if any(uses_theano(sources[n]) for n in reached(modules, [name]))
    )
    others = (*runs_python, *(name for name in scripts if name.endswith(".py")), *notebooks)
    for name in chain(with_theano, others):
        return (name,) if name in notebooks else ("python" if name.endswith(".py") else "bash", name)
    raise InputError(
        "The project has no script to run, and no notebook. Give a command that computes, with --command."
    )
