"""Turns a matrix file into a Matrix, or reports all of its mistakes at once."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from gpumatrix.catalog import Catalog
from gpumatrix.planning.matrix import (
    AXES,
    MAX_COMBINATIONS,
    OVERRIDES,
    Combinations,
    Matrix,
    Project,
    tree,
    values,
)
from gpumatrix.planning.matrix.tree import Node
from gpumatrix.util.errors import InputError, suggest

T = TypeVar("T")
PROFILE_KEYS = (*AXES, "gpus", "include", "exclude", "project", *OVERRIDES)
PROJECT_KEYS = ("folder", "command", "packages", "requirements", "timeout")
MAX_MISTAKES = 100
_EXAMPLES = {"cuda": "[11.8]", "cudnn": "[none, 8.9]", "theano": "[1.0.5]", "gpus": "[T4]"}


def _is_blank(node: Node) -> bool:
    return not node.children and not node.text.strip()


class _Reader:
    def __init__(self, path: Path, catalog: Catalog) -> None:
        self.path, self.catalog = path, catalog
        self.mistakes: dict[tuple[int, str], None] = {}

    def complain(self, node: Node, message: str) -> None:
        self.mistakes[node.line, message] = None
        if len(self.mistakes) >= MAX_MISTAKES:
            self.finish()

    def finish(self) -> None:
        if count := len(self.mistakes):
            lines = [f"{self.path}:{line}: {message}" for line, message in sorted(self.mistakes)]
            amount = f"at least {count}" if count >= MAX_MISTAKES else str(count)
            raise InputError("\n".join([f"{amount} mistake{'s' * (count > 1)} in {self.path}", *lines]))

    def mapping(self, node: Node, what: str, keys: Sequence[str] | None) -> dict[str, Node]:
        """The map's values by key. Keys are known ones in any case, or free names if `keys` is None."""
        if node.kind != "map":
            self.complain(node, f"{what} must be a mapping, written as `key: value` with a space.")
            return {}
        inherited: dict[str, Node] = {}
        found: dict[str, Node] = {}
        lines: dict[str, int] = {}
        for key, value in zip(node.children[::2], node.children[1::2], strict=True):
            name = key.text.strip().lower() if keys else key.text
            if name == "<<":
                for base in value.children if value.kind == "list" else [value]:
                    inherited = self.mapping(base, what, keys) | inherited
            elif keys and name not in keys:
                self.complain(
                    key, f"unknown key {values.quoted(key.text)} in {what}. {suggest(name[:60], keys)}"
                )
            elif name in found:
                self.complain(key, f"duplicate key {name!r}, first given on line {lines[name]}. Keep one.")
            else:
                found[name], lines[name] = value, key.line
        return inherited | found

    def value(self, node: Node, key: str, check: Callable[[str], T]) -> T | None:
        try:
            if node.kind != "text":
                raise InputError(f"`{key}` has a {node.kind} where a single value belongs.")
            return check(node.text)
        except InputError as error:
            self.complain(node, str(error))
            return None

    def several(self, node: Node, key: str, check: Callable[[str], str]) -> tuple[str, ...]:
        """A list, or a single value that stands for a list of one."""
        if key in _EXAMPLES and _is_blank(node):
            self.complain(node, f"`{key}` is an empty list. Give at least one value, as in {_EXAMPLES[key]}.")
        items = [] if _is_blank(node) else node.children if node.kind == "list" else [node]
        return tuple(dict.fromkeys(filter(None, (self.value(item, key, check) for item in items))))

    def versions(self, keys: dict[str, Node]) -> dict[str, tuple[str, ...]]:
        return {
            axis: self.several(keys[axis], axis, partial(values.version, axis, catalog=self.catalog))
            for axis in AXES
            if axis in keys
        }

    def overrides(self, keys: dict[str, Node]) -> dict[str, str]:
        found = {
            key: self.value(keys[key], key, partial(values.override, key)) for key in OVERRIDES if key in keys
        }
        return {key: value for key, value in found.items() if value}

    def entries(self, node: Node, key: str) -> tuple[Combinations, ...]:
        entries = []
        for item in [] if _is_blank(node) else node.children if node.kind == "list" else [node]:
            keys = self.mapping(
                item, f"an `{key}` entry", (*AXES, *(OVERRIDES if key == "include" else ["reason"]))
            )
            missing = [axis for axis in AXES if axis not in keys]
            if item.kind == "map" and key == "include" and missing:
                self.complain(item, f"this `include` entry needs {' and '.join(missing)} too.")
            elif item.kind == "map" and len(missing) == len(AXES):
                self.complain(
                    item, "this `exclude` entry would match everything. Name cuda, cudnn or theano."
                )
            given = self.value(keys["reason"], "reason", str.strip) if "reason" in keys else None
            reason = given or f"Excluded on line {item.line} of {self.path.name}."
            entries.append(Combinations(self.versions(keys), self.overrides(keys), reason))
        return tuple(entries)

    def project(self, node: Node) -> Project | None:
        keys = self.mapping(node, "`project`", PROJECT_KEYS)
        given = {"folder": Node(node.line, "text", "."), "timeout": Node(node.line, "text", "600")} | keys
        here = self.path.parent
        folder = self.value(given["folder"], "folder", lambda text: values.folder(here / text))
        timeout = self.value(given["timeout"], "timeout", values.seconds)
        packages = list(
            self.several(keys["packages"], "packages", values.package) if "packages" in keys else ()
        )
        if "requirements" in keys:
            packages += (
                self.value(
                    keys["requirements"], "requirements", lambda text: values.requirements(here / text)
                )
                or []
            )
        words = keys.get("command", Node(node.line, "text"))
        if words.kind == "list":
            argv = [self.value(word, "command", str) or "" for word in words.children]
            command = self.value(Node(words.line, "text"), "command", lambda _: values.command(argv))
        else:
            command = self.value(words, "command", values.command)
        return Project(folder, command, tuple(packages), timeout) if folder and command and timeout else None

    def profile(self, keys: dict[str, Node]) -> dict[str, Any]:
        found: dict[str, Any] = {**self.versions(keys), "overrides": self.overrides(keys)}
        if "gpus" in keys:
            found["gpus"] = self.several(keys["gpus"], "gpus", partial(values.gpu, catalog=self.catalog))
        found |= {key: self.entries(keys[key], key) for key in ("include", "exclude") if key in keys}
        if "project" in keys:
            found["project"] = self.project(keys["project"])
        return found


def load(path: Path, catalog: Catalog, profile: str | None = None) -> Matrix:
    root = tree.read(path)
    if root is None:
        raise InputError(f"{path}:1: the matrix is empty. It needs the lists cuda, cudnn and theano.")
    reader = _Reader(path, catalog)
    keys = reader.mapping(root, "the matrix", (*PROFILE_KEYS, "profiles"))
    for axis in AXES:
        if root.kind == "map" and axis not in keys:
            reader.complain(root, f"`{axis}` is missing. Add it, as in `{axis}: {_EXAMPLES[axis]}`.")
    chosen = reader.profile(keys)
    listed = "profiles" in keys and not _is_blank(keys["profiles"])
    profiles = {
        name: reader.profile(
            {} if _is_blank(node) else reader.mapping(node, f"profile {name!r}", PROFILE_KEYS)
        )
        for name, node in (reader.mapping(keys["profiles"], "`profiles`", None) if listed else {}).items()
    }
    if profile in profiles:
        chosen |= {**profiles[profile], "overrides": chosen["overrides"] | profiles[profile]["overrides"]}
    elif profile not in (None, "default"):
        hint = suggest(str(profile), ["default", *profiles])
        reader.complain(keys.get("profiles", root), f"there is no profile {profile!r}. {hint}")
    reader.finish()
    matrix = Matrix(**chosen)
    count = len(matrix.cuda) * len(matrix.cudnn) * len(matrix.theano)
    count += sum(math.prod(map(len, entry.versions.values())) for entry in matrix.include)
    if count > MAX_COMBINATIONS:
        raise InputError(
            f"{path}:{root.line}: {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}. "
            "Split the matrix into profiles."
        )
    return matrix
