"""Validates the nodes of a YAML file, and collects their errors."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from gpumatrix.util.errors import InputError, suggest
from gpumatrix.util.text import pluralize, quoted
from gpumatrix.util.yaml_tree import Node

T = TypeVar("T")
MAX_ERRORS = 100
EXAMPLES = {"cuda": "[11.8]", "cudnn": "[none, 8.9]", "theano": "[1.0.5]", "gpus": "[T4]"}


def is_blank(node: Node) -> bool:
    return not node.children and not node.text.strip()


def as_list(node: Node) -> list[Node]:
    """Return a list's items. A single value counts as a list of one, and a blank as an empty list."""
    if is_blank(node):
        return []
    return node.children if node.kind == "list" else [node]


class Reader:
    """Validates the nodes of a matrix file, and collects the errors with their line numbers."""

    def __init__(self, path: Path) -> None:
        self.path = path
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
                self.add_error(key, f"unknown key {quoted(key.text)} in {what}. {suggest(name[:60], keys)}")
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
        if key in EXAMPLES and is_blank(node):
            self.add_error(node, f"`{key}` is an empty list. Give at least one value, as in {EXAMPLES[key]}.")
        return tuple(dict.fromkeys(filter(None, (self.value(item, key, check) for item in as_list(node)))))
