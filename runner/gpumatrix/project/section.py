"""Turns the `project` section of a matrix file into a Project."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from gpumatrix.project import Project, values
from gpumatrix.util.yaml_reader import Reader, as_list, is_blank
from gpumatrix.util.yaml_tree import Node

T = TypeVar("T")
PROJECT_KEYS = (*Project.__annotations__, "requirements")


def _command(reader: Reader, node: Node) -> tuple[str, ...] | None:
    if node.kind != "list":
        return reader.value(node, "command", values.command)
    argv = [reader.value(word, "command", str) or "" for word in node.children]
    return reader.value(Node(node.line, "text"), "command", lambda _: values.command(argv))


def _pairs(reader: Reader, node: Node, key: str, check: Callable[[str, str], tuple[str, T]]) -> dict[str, T]:
    """Return a mapping whose names and values pass `check`. For `data`, a list has values without names."""
    if is_blank(node) or (key == "data" and node.kind != "map"):
        items = [("", item) for item in as_list(node)]
    else:
        items = list(reader.mapping(node, f"`{key}`", None).items())
    return dict(filter(None, (reader.value(item, key, partial(check, name)) for name, item in items)))


def read_project(reader: Reader, node: Node) -> Project | None:
    """Return the project, or None if it has errors. Only `shell` can use one without a command."""
    keys, here = reader.mapping(node, "`project`", PROJECT_KEYS), reader.path.parent
    singles: dict[str, Callable[[str], Any]] = {
        "folder": lambda text: values.folder(here / text),
        "timeout": values.seconds,
        "steps": values.steps,
        "floatx": values.floatx,
        "as_of": values.day,
        "cuda_libraries": values.cuda_libraries,
        "workdir": values.workdir,
        "import_as": values.module,
    }
    lists: dict[str, Callable[[str], str]] = {
        **dict.fromkeys(("packages", "constraints"), partial(values.package, folder=here)),
        **dict.fromkeys(("indexes", "find_links"), partial(values.index, folder=here)),
        "apt": values.apt_package,
        "secrets": lambda name: values.variable(name.strip(), "")[0],
    }
    mappings: dict[str, Callable[[str, str], tuple[str, Any]]] = {
        "env": values.variable,
        "keras": values.keras_setting,
        "data": partial(values.mount, folder=here),
    }
    fields: dict[str, Any] = {"folder": here.resolve(), "command": ()}
    for key, value in keys.items():
        if key == "command":
            fields[key] = _command(reader, value)
        elif key in singles:
            fields[key] = reader.value(value, key, singles[key])
        elif key in lists:
            fields[key] = reader.value_list(value, key, lists[key])
        elif key in mappings:
            fields[key] = _pairs(reader, value, key, mappings[key])
    project = Project(**fields)
    if project.folder and project.workdir:
        reader.value(keys["workdir"], "workdir", lambda _: values.require_workdir(project))
    if "requirements" in keys and project.folder:
        path = keys["requirements"]
        return reader.value(path, "requirements", lambda text: values.with_requirements(project, here / text))
    return project
