"""Reads a YAML file into nodes that keep each value's text and line number."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from gpumatrix.util.errors import InputError
from gpumatrix.util.text import encoding_of

MAX_BYTES = 1_000_000
MAX_NODES = 200_000  # with every alias expanded
MAX_DEPTH = 20

_TYPOGRAPHY = str.maketrans("\u00a0\u202f“”‘’–", "  \"\"''-", "\u200b\ufeff\x1a")
_SPACE = "[ \u00a0\u202f\u200b\ufeff\x1a]"
# The text around the values: indentation, a list's dash, a key and its colon, and the gap before a comment.
_LAYOUT = re.compile(
    rf"(?m)^{_SPACE}*(?:[-–]{_SPACE}+)*(?:[“‘]?[\w-]+[”’]?:{_SPACE}*)?"
    rf"|[{{,]{_SPACE}*\w+:{_SPACE}+|{_SPACE}+(?=#|\r?$)"
)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)  # gpumatrix 0.1 read "ANSI" matrix files


@dataclass
class Node:
    """A YAML scalar, list or mapping. Scalars stay text, so that the version 7.10 is not read as 7.1."""

    line: int
    kind: str  # "text", "list" or "map"
    text: str = ""
    children: list["Node"] = field(default_factory=list)  # of a map: key, value, key, value
    size: int = 1  # the number of nodes, with aliases expanded


def read_text(path: Path) -> str:
    """Return the content of a text file of at most MAX_BYTES, or raise InputError."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"{str(path)!r} cannot be the name of a file.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, which no matrix needs. Is it the right file?")
    text = data.decode(encoding_of(data), errors="windows-1252")
    if "\0" in text:
        raise InputError(f"{path} is not a text file.")
    return text


def plain_typography(text: str) -> str:
    """Undo what word processors and web pages do to spaces, quotes and dashes. For keys and versions only."""
    return text.translate(_TYPOGRAPHY)


def _build(text: str, path: Path) -> Node | None:
    """Build the tree from parser events, and return its root, or None for an empty document.

    It does not recurse, so neither depth nor aliases can cost more than the limits allow.
    """
    top = Node(1, "list")
    open_nodes: list[tuple[Node, str | None]] = [(top, None)]
    anchors: dict[str | None, Node] = {}
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.CollectionStartEvent):
            if len(open_nodes) > MAX_DEPTH:
                raise InputError(f"{path}:{line}: nested more than {MAX_DEPTH} levels deep.")
            kind = "map" if isinstance(event, yaml.MappingStartEvent) else "list"
            open_nodes.append((Node(line, kind), event.anchor))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node, anchor = open_nodes.pop()
            anchors[anchor] = node
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = Node(line, "text", event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InputError(
                    f"{path}:{line}: the alias *{event.anchor} has no finished anchor before it."
                )
            node = anchors[event.anchor]
        else:
            continue
        parent = open_nodes[-1][0]
        parent.children.append(node)
        parent.size += node.size
        if parent.size > MAX_NODES:
            raise InputError(f"{path}:{line}: over {MAX_NODES:,} values once aliases are expanded.")
    documents = [node for node in top.children if node.kind != "text" or node.text]
    if len(documents) > 1:
        raise InputError(f"{path}:{documents[1].line}: a second YAML document. Use `profiles` instead.")
    return documents[0] if documents else None


def read(path: Path) -> Node | None:
    """Return the root node of a YAML file, or None if it is empty. Raise InputError if it is invalid."""
    text = re.sub(r"(?m)^```\w*[ \r]*$", "", read_text(path))  # pasted from Markdown
    text = _LAYOUT.sub(lambda match: plain_typography(match[0]), text)
    try:
        return _build(text, path)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        has_tab = "\t" in "".join(text.splitlines()[line - 1 : line])
        hint = "Indent with spaces, not tabs." if has_tab else "Check the brackets, colons and indentation."
        raise InputError(f"{path}:{line}: not valid YAML: {error.problem}. {hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}.") from None
