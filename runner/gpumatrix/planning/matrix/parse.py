"""Turns a matrix file into a Matrix, or reports all of its errors at once."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from gpumatrix.catalog import Catalog
from gpumatrix.catalog.theano import Origin
from gpumatrix.planning.matrix import AXES, MAX_COMBINATIONS, OVERRIDES, Combinations, Matrix, values
from gpumatrix.project.section import read_project
from gpumatrix.util import yaml_tree
from gpumatrix.util.errors import InputError, suggest
from gpumatrix.util.yaml_reader import EXAMPLES, Reader, as_list, is_blank
from gpumatrix.util.yaml_tree import Node

PROFILE_KEYS = (*AXES, "gpus", "include", "exclude", "project", *OVERRIDES)


class _MatrixReader(Reader):
    """Validates the keys of a matrix or a profile."""

    def __init__(self, path: Path, catalog: Catalog) -> None:
        super().__init__(path)
        self.catalog = catalog
        self.origins: dict[str, Origin] = {}

    def version(self, axis: str, text: str) -> str:
        if axis != "theano" or not values.is_address(text):
            return values.version(axis, text, self.catalog)
        from gpumatrix.project import own_theano  # `packaging` would slow every `plan`

        origin = own_theano.origin(text, self.path.parent)
        if self.origins.setdefault(origin.typed, origin) != origin:
            raise InputError(f"two Theanos would be called {origin.label}. Name one, as in `mine @ ADDRESS`.")
        return origin.typed

    def versions(self, keys: dict[str, Node]) -> dict[str, tuple[str, ...]]:
        present = (axis for axis in AXES if axis in keys)
        return {axis: self.value_list(keys[axis], axis, partial(self.version, axis)) for axis in present}

    def overrides(self, keys: dict[str, Node]) -> dict[str, str]:
        checked = {
            key: self.value(keys[key], key, partial(values.override, key)) for key in OVERRIDES if key in keys
        }
        return {key: value for key, value in checked.items() if value}

    def combinations(self, node: Node, key: str) -> tuple[Combinations, ...]:
        """Parse the list `include` or `exclude`."""
        combinations = []
        for item in as_list(node):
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

    def profile(self, keys: dict[str, Node]) -> dict[str, Any]:
        """Return the fields of Matrix that these keys set."""
        fields: dict[str, Any] = {**self.versions(keys), "overrides": self.overrides(keys)}
        if "gpus" in keys:
            fields["gpus"] = self.value_list(keys["gpus"], "gpus", partial(values.gpu, catalog=self.catalog))
        fields |= {key: self.combinations(keys[key], key) for key in ("include", "exclude") if key in keys}
        if "project" in keys:
            fields["project"] = read_project(self, keys["project"])
        return fields


def load(path: Path, catalog: Catalog, profile: str | None = None) -> Matrix:
    """Read a matrix file and apply a profile. Raise InputError with all of the file's errors."""
    root = yaml_tree.read(path)
    if root is None:
        raise InputError(f"{path}:1: the matrix is empty. It needs the lists cuda, cudnn and theano.")
    reader = _MatrixReader(path, catalog)
    keys = reader.mapping(root, "the matrix", (*PROFILE_KEYS, "profiles"))
    is_list_of_cells = bool("include" in keys and keys["include"].children) and keys.keys().isdisjoint(AXES)
    for axis in AXES:
        if root.kind == "map" and axis not in keys and not is_list_of_cells:
            reader.add_error(root, f"`{axis}` is missing. Add it, as in `{axis}: {EXAMPLES[axis]}`.")
    fields = reader.profile(keys)
    has_profiles = "profiles" in keys and not is_blank(keys["profiles"])
    profiles = {
        name: reader.profile(
            {} if is_blank(node) else reader.mapping(node, f"profile {name!r}", PROFILE_KEYS)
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
    for axis in AXES:
        fields.setdefault(axis, ())
    used = set(fields["theano"]).union(*(entry.versions["theano"] for entry in fields.get("include", ())))
    matrix = Matrix(**fields, origins=tuple(one for one in reader.origins.values() if one.typed in used))
    count = len(matrix.cuda) * len(matrix.cudnn) * len(matrix.theano)
    count += sum(math.prod(map(len, entry.versions.values())) for entry in matrix.include)
    if count > MAX_COMBINATIONS:
        raise InputError(
            f"{path}:{root.line}: {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}. "
            "Split the matrix into profiles."
        )
    return matrix
