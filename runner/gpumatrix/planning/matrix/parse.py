"""Turns a matrix file into a Matrix, or reports all of its errors at once."""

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
from gpumatrix.util.text import pluralize

T = TypeVar("T")
PROFILE_KEYS = (*AXES, "gpus", "include", "exclude", "project", *OVERRIDES)
PROJECT_KEYS = ("folder", "command", "packages", "requirements", "timeout")
MAX_ERRORS = 100
_EXAMPLES = {"cuda": "[11.8]", "cudnn": "[none, 8.9]", "theano": "[1.0.5]", "gpus": "[T4]"}


def _is_blank(node: Node) -> bool:
    return not node.children and not node.text.strip()


def _as_list(node: Node) -> list[Node]:
    """Return a list's items. A single value counts as a list of one, and a blank as an empty list."""
    if _is_blank(node):
        return []
    return node.children if node.kind == "list" else [node]


class _Reader:
    """Validates the nodes of a matrix file, and collects the errors with their line numbers."""

    def __init__(self, path: Path, catalog: Catalog) -> None:
        self.path, self.catalog = path, catalog
        self.errors: dict[tuple[int, str], None] = {}

    def add_error(self, node: Node, message: str) -> None:
        self.errors[node.line, message] = None
        if len(self.errors) >= MAX_ERRORS:
            self.raise_errors()

    def raise_errors(self) -> None:
        """Raise one InputError that lists every error so far, if there are any."""
        if count := len(self.errors):
            lines = [f"{self.path}:{line}: {message}" for line, message in sorted(self.errors)]
            qualifier = "at least " if count >= MAX_ERRORS else ""
            raise InputError("\n".join([f"{qualifier}{pluralize(count, 'mistake')} in {self.path}", *lines]))

    def mapping(self, node: Node, what: str, keys: Sequence[str] | None) -> dict[str, Node]:
        """Return a mapping's values by key.

        Keys must be among `keys`, in upper or lower case. If `keys` is None, any name is allowed.
        """
        if node.kind != "map":
            self.add_error(node, f"{what} must be a mapping, written as `key: value` with a space.")
            return {}
        inherited: dict[str, Node] = {}
        own: dict[str, Node] = {}
        lines: dict[str, int] = {}
        for key, value in zip(node.children[::2], node.children[1::2], strict=True):
            name = key.text.strip().lower() if keys else key.text
            if name == "<<":
                for base in value.children if value.kind == "list" else [value]:
                    inherited = self.mapping(base, what, keys) | inherited
            elif keys and name not in keys:
                self.add_error(
                    key, f"unknown key {values.quoted(key.text)} in {what}. {suggest(name[:60], keys)}"
                )
            elif name in own:
                self.add_error(key, f"duplicate key {name!r}, first given on line {lines[name]}. Keep one.")
            else:
                own[name], lines[name] = value, key.line
        return inherited | own

    def value(self, node: Node, key: str, check: Callable[[str], T]) -> T | None:
        """Return the result of `check` on a single value. If that fails, note the error and return None."""
        try:
            if node.kind != "text":
                raise InputError(f"`{key}` has a {node.kind} where a single value belongs.")
            return check(node.text)
        except InputError as error:
            self.add_error(node, str(error))
            return None

    def value_list(self, node: Node, key: str, check: Callable[[str], str]) -> tuple[str, ...]:
        """Return the valid, distinct values of a list, or of a single value that stands for a list of one."""
        if key in _EXAMPLES and _is_blank(node):
            self.add_error(
                node, f"`{key}` is an empty list. Give at least one value, as in {_EXAMPLES[key]}."
            )
        return tuple(dict.fromkeys(filter(None, (self.value(item, key, check) for item in _as_list(node)))))

    def versions(self, keys: dict[str, Node]) -> dict[str, tuple[str, ...]]:
        return {
            axis: self.value_list(keys[axis], axis, partial(values.version, axis, catalog=self.catalog))
            for axis in AXES
            if axis in keys
        }

    def overrides(self, keys: dict[str, Node]) -> dict[str, str]:
        checked = {
            key: self.value(keys[key], key, partial(values.override, key)) for key in OVERRIDES if key in keys
        }
        return {key: value for key, value in checked.items() if value}

    def combinations(self, node: Node, key: str) -> tuple[Combinations, ...]:
        """Parse the list `include` or `exclude`."""
        combinations = []
        for item in _as_list(node):
            keys = self.mapping(
                item, f"an `{key}` entry", (*AXES, *(OVERRIDES if key == "include" else ["reason"]))
            )
            missing = [axis for axis in AXES if axis not in keys]
            if item.kind == "map" and key == "include" and missing:
                self.add_error(item, f"this `include` entry needs {' and '.join(missing)} too.")
            elif item.kind == "map" and len(missing) == len(AXES):
                self.add_error(
                    item, "this `exclude` entry would match everything. Name cuda, cudnn or theano."
                )
            stated_reason = self.value(keys["reason"], "reason", str.strip) if "reason" in keys else None
            reason = stated_reason or f"Excluded on line {item.line} of {self.path.name}."
            combinations.append(Combinations(self.versions(keys), self.overrides(keys), reason))
        return tuple(combinations)

    def project(self, node: Node) -> Project | None:
        keys = self.mapping(node, "`project`", PROJECT_KEYS)
        with_defaults = {
            "folder": Node(node.line, "text", "."),
            "timeout": Node(node.line, "text", "600"),
        } | keys
        here = self.path.parent
        folder = self.value(with_defaults["folder"], "folder", lambda text: values.folder(here / text))
        timeout = self.value(with_defaults["timeout"], "timeout", values.seconds)
        packages = list(
            self.value_list(keys["packages"], "packages", values.package) if "packages" in keys else ()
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
        """Return the fields of Matrix that these keys set."""
        fields: dict[str, Any] = {**self.versions(keys), "overrides": self.overrides(keys)}
        if "gpus" in keys:
            fields["gpus"] = self.value_list(keys["gpus"], "gpus", partial(values.gpu, catalog=self.catalog))
        fields |= {key: self.combinations(keys[key], key) for key in ("include", "exclude") if key in keys}
        if "project" in keys:
            fields["project"] = self.project(keys["project"])
        return fields


def load(path: Path, catalog: Catalog, profile: str | None = None) -> Matrix:
    """Read a matrix file and apply a profile. Raise InputError with all of the file's errors."""
    root = tree.read(path)
    if root is None:
        raise InputError(f"{path}:1: the matrix is empty. It needs the lists cuda, cudnn and theano.")
    reader = _Reader(path, catalog)
    keys = reader.mapping(root, "the matrix", (*PROFILE_KEYS, "profiles"))
    for axis in AXES:
        if root.kind == "map" and axis not in keys:
            reader.add_error(root, f"`{axis}` is missing. Add it, as in `{axis}: {_EXAMPLES[axis]}`.")
    fields = reader.profile(keys)
    has_profiles = "profiles" in keys and not _is_blank(keys["profiles"])
    profiles = {
        name: reader.profile(
            {} if _is_blank(node) else reader.mapping(node, f"profile {name!r}", PROFILE_KEYS)
        )
        for name, node in (
            reader.mapping(keys["profiles"], "`profiles`", None) if has_profiles else {}
        ).items()
    }
    if profile in profiles:
        fields |= {**profiles[profile], "overrides": fields["overrides"] | profiles[profile]["overrides"]}
    elif profile not in (None, "default"):
        hint = suggest(str(profile), ["default", *profiles])
        reader.add_error(keys.get("profiles", root), f"there is no profile {profile!r}. {hint}")
    reader.raise_errors()
    matrix = Matrix(**fields)
    count = len(matrix.cuda) * len(matrix.cudnn) * len(matrix.theano)
    count += sum(math.prod(map(len, entry.versions.values())) for entry in matrix.include)
    if count > MAX_COMBINATIONS:
        raise InputError(
            f"{path}:{root.line}: {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}. "
            "Split the matrix into profiles."
        )
    return matrix
