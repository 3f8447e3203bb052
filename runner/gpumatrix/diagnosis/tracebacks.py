"""Finds where an exception arose. White space is ignored, so that a wrapped traceback reads the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_MAX_LINES = 300
_MAX_SOURCE = 1200  # the characters between the last frame and its exception
# What follows a frame's file, in Python's form and in IPython's, up to the start of its function's name.
_AFTER_FILE = re.compile(
    r'",line\d+(?:,in)?|(?:(?<=\.py)|(?<=\.pyc)|(?<=\.pyx))(?::\d+,?)?in|<ipython-input[^>]*>in|CellIn\['
)
# A library may also run from an egg or a checkout. Jupyter's own frames lie above any cell's.
_INSTALLED = re.compile(
    r"(?:site|dist)-packages[\\/]+(?:[^\\/]+\.egg[\\/]+)?(?!IPython|ipykernel|spyder|pydev|pkg_resources)(\w+)"
    r"|(?i:[\\/](theano|lasagne|keras|pylearn2|pymc3|blocks)(?:[\w.-]+[\\/]+\2[\\/]|[\\/]+\2[\\/]+(?:__|\w+[\\/])))"
    r"|^(theano)[\\/]"
)
_STANDARD = re.compile(r"[\\/]lib(?:64)?[\\/]python[\d.]+[\\/](?!site-|dist-)")
_IMPORT = re.compile(r"<module>(?:\(\))?(?:.*?-+>\d+)?(?:from[\w.]+)?import")


@dataclass(frozen=True)
class Place:
    """Where an exception arose, as far as its traceback shows."""

    file: str = ""  # ends with that of the last frame
    libraries: tuple[str, ...] = ()  # the installed packages among the frames, outermost first
    importing: bool = False  # whether one of them was being imported
    in_library: bool = False  # whether the last frame is an installed package's or Python's own


def _library(file: str) -> str:
    return "".join(_INSTALLED.findall(file)[-1]).lower() if _INSTALLED.search(file) else ""


def place_of(lines: Sequence[str], index: int) -> Place:
    """Return the place of the exception on this line."""
    text = "".join("".join(lines[max(0, index - _MAX_LINES) : index]).split())
    pieces = _AFTER_FILE.split(text.rpartition("Traceback(mostrecentcall")[2])
    if len(pieces) < 2 or len(pieces[-1]) > _MAX_SOURCE:
        return Place()
    if pieces[-1].startswith("__getattr__") and len(pieces) > 2:  # it only reports what its caller asked for
        pieces.pop()
    files = [piece.rpartition('File"')[2][-300:] for piece in pieces[:-1]]
    importing = any(
        _library(file) and after.startswith("<module>") and ("__init__.py" in file or _IMPORT.match(before))
        for file, before, after in zip(files, pieces, pieces[1:], strict=False)
    )
    libraries = tuple(filter(None, map(_library, files)))
    last = _library(files[-1])
    return Place(files[-1], libraries, importing, bool(last or _STANDARD.search(files[-1])))
