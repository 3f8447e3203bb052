"""Reads a requirements file with pip's own parser, and the files that it includes."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

import pip_requirements_parser as parser

from gpumatrix.project import packages
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import encoding_of, quoted


@dataclass
class RequirementsFile:
    """What a file and its includes hold. Packages, constraints and errors come with their file and line."""

    packages: dict[str, str] = field(default_factory=dict)
    constraints: dict[str, str] = field(default_factory=dict)
    indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)


def _add_options(
    content: RequirementsFile, line: parser.OptionLine, path: Path, root: Path, into: str
) -> None:
    for key, kind in (("requirements", into), ("constraints", "constraints")):
        for name in line.options.get(key, []):
            _add_file(content, path.parent / name, root, kind)
    content.indexes += filter(
        None, [line.options.get("index_url"), *line.options.get("extra_index_urls", [])]
    )
    for link in line.options.get("find_links", []):
        content.find_links.append(link if "://" in link else str((path.parent / link).resolve()))


def _add_file(content: RequirementsFile, path: Path, root: Path, into: str) -> None:
    """Add a file's lines to `content`. `into` names the field for its requirements."""
    if "\0" in str(path) or not path.is_file():
        raise InputError(f"Cannot read {path}: it is not a file.")
    if path.resolve() in content.files:
        return
    content.files.add(path.resolve())
    try:
        data = path.read_bytes()
        with NamedTemporaryFile("w", encoding="utf-8-sig") as copy:  # the parser refuses a stray byte
            print(data.decode(encoding_of(data), errors="replace"), file=copy, flush=True)
            lines = list(parser.parse_requirements(copy.name, include_nested=False))
    except (OSError, parser.InstallationError, ValueError, LookupError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    for line in lines:
        source = getattr(line, "requirement_line", line)
        place = f"{path}:{source.line_number}"
        try:
            if isinstance(line, parser.ParsedRequirement):
                getattr(content, into).setdefault(packages.normalize(line.requirement_string, root), place)
            elif isinstance(line, parser.OptionLine):
                _add_options(content, line, path, root, into)
            elif isinstance(line, parser.InvalidRequirementLine):
                raise InputError(f"pip would refuse {quoted(source.line)}.")
        except InputError as error:
            content.errors.append(f"{place}: {error}")


def read(path: Path, root: Path) -> RequirementsFile:
    """Read a requirements file. Paths of packages count from `root`, where pip would have been run."""
    content = RequirementsFile()
    _add_file(content, path, root, "packages")
    return content
