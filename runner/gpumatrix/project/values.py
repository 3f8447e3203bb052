"""Validates the values of a matrix's `project`, from the file or from flags."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path, PurePosixPath

from gpumatrix.project import FLOATS, Project
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import quoted

# A cell cannot find its Python, compiler or CUDA without its own values of these.
_RESERVED = re.compile(r"PATH|HOME|LD_LIBRARY_PATH|CUDA_VISIBLE_DEVICES|NVIDIA_\w+|GPUMATRIX_\w+")


def command(words: str | Sequence[str]) -> tuple[str, ...]:
    """Return a project's command as arguments. It is run directly, never through a shell."""
    try:
        argv = tuple(shlex.split(words) if isinstance(words, str) else words)
    except ValueError as error:
        raise InputError(f"cannot split the command into words: {error}.") from None
    if not argv or not argv[0] or any("\0" in word for word in argv):
        raise InputError("the command is empty. Give one such as: python train.py")
    if isinstance(words, str) and (operators := {"&&", "||", "|", ";", ">", "<"}.intersection(argv)):
        raise InputError(f"the command has {min(operators)}, but no shell runs it. Write: sh -c '...'")
    return ("env", *argv) if re.match(r"\w+=", argv[0]) else argv


def package(text: str, folder: Path) -> str:
    """Return a package as one standard requirement. A path counts from `folder`."""
    from gpumatrix.project import packages  # `packaging` would slow every `plan`

    return packages.normalize(text, folder)


def with_requirements(project: Project, path: Path) -> Project:
    """Return the project with the content of a pip requirements file added."""
    from gpumatrix.project import requirements

    content = requirements.read(path, project.folder)
    if content.errors:
        raise InputError("\n".join(content.errors))
    return replace(
        project,
        packages=(*project.packages, *content.packages),
        constraints=(*project.constraints, *content.constraints),
        indexes=(*project.indexes, *content.indexes),
        find_links=(*project.find_links, *content.find_links),
    )


def index(text: str, folder: Path) -> str:
    """Return the address of an index or a page of links, or the full path of a folder of them."""
    if not text.strip() or "\0" in text:
        raise InputError("an index needs an address or a folder.")
    return text.strip() if "://" in text else str((folder / text).resolve())


def folder(path: Path) -> Path:
    if "\0" in str(path) or not path.is_dir():
        raise InputError(f"the project's folder {quoted(str(path))} does not exist.")
    return path.resolve()


def workdir(text: str) -> str:
    path = posixpath.normpath(text)
    if re.match(r"/|\.\.(/|$)", path) or not path.isprintable():
        raise InputError(f"the working folder cannot be {quoted(text)}. Give a path inside the project.")
    return "" if path == "." else path


def require_workdir(project: Project) -> Project:
    if not (project.folder / project.workdir).is_dir():
        raise InputError(f"the project has no folder {quoted(project.workdir)} to work in.")
    return project


def module(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", text.strip(), re.ASCII):
        raise InputError(f"Python cannot import a package named {quoted(text)}.")
    return text.strip()


def seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text.strip()) or not float(text):
        raise InputError(f"the timeout cannot be {quoted(text)}. Give a number of seconds.")
    return float(text)


def steps(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()):
        raise InputError(f"`steps` cannot be {quoted(text)}. Give a number, or 0 to run to the end.")
    return int(text)


def day(text: str) -> date:
    """Return a date. A year or a month stands for its first day."""
    try:
        return date.fromisoformat(
            f"{text.strip()}-01-01"[:10] if len(text.strip()) in (4, 7) else text.strip()
        )
    except ValueError:
        raise InputError(f"the date cannot be {quoted(text)}. Write it as 2017-02-28.") from None


def floatx(text: str) -> str:
    if text.strip() not in FLOATS:
        raise InputError(f"`floatx` cannot be {quoted(text)}. Choose from {', '.join(FLOATS)}.")
    return text.strip()


def cuda_libraries(text: str) -> bool:
    if (word := text.strip().lower()) not in ("true", "yes", "false", "no"):
        raise InputError(f"`cuda_libraries` cannot be {quoted(text)}. Write true, which adds them all.")
    return word in ("true", "yes")


def apt_package(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]{1,100}", text.strip()):
        raise InputError(f"{quoted(text)} is not the name of a Debian package.")
    return text.strip()


def variable(name: str, value: str) -> tuple[str, str]:
    """Return an environment variable's name and value."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or re.search(r"[\0\r\n]", value):
        raise InputError(f"{quoted(name)} cannot be set. Give a variable's name and a value of one line.")
    if _RESERVED.fullmatch(name):
        raise InputError(f"{name} is the cell's to set. To add to it, do so in the command.")
    return name, value


def keras_setting(name: str, value: str) -> tuple[str, str]:
    choices = {
        "image_dim_ordering": "th|tf",
        "image_data_format": "channels_first|channels_last",
        "floatx": "float16|float32|float64",
        "epsilon": r"[0-9]*\.?[0-9]+(e-?[0-9]+)?",
        "backend": "theano",
    }
    if name not in choices:
        raise InputError(f"Keras has no setting {quoted(name)}. Choose from {', '.join(choices)}.")
    if not re.fullmatch(choices[name], value):
        expected = "a number" if name == "epsilon" else choices[name].replace("|", " or ")
        raise InputError(f"Keras's {name} cannot be {quoted(value)}. Give {expected}.")
    return name, value


def mount(target: str, source: str, folder: Path) -> tuple[str, Path]:
    """Return where the command sees some data, and where it is. `source` counts from `folder`."""
    path = folder / (Path(source).expanduser() if source.startswith("~/") else source)
    if not source or "\0" in source or not path.exists():
        raise InputError(f"the data {quoted(source)} does not exist.")
    inside = PurePosixPath(re.sub("^/+", "/", target) or path.resolve().name)
    if inside.name in ("", "~", "..") or ".." in inside.parts[1:] or "\0" in target:
        raise InputError(
            f"data cannot appear as {quoted(target)}. Give a path inside the project, or from .., ~ or /."
        )
    return str(inside), path.resolve()
