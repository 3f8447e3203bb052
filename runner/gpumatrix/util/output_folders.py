"""Marks the folders that gpumatrix writes, so that a project's copy can leave out what was written."""

import re
from pathlib import Path

from gpumatrix.util.errors import InputError

OUTPUT_MARK = ".gpumatrix"
STAMP = ".gpumatrix.stamp"  # see report/freshness.py
PAGES = ".gpumatrix.pages"  # see report/publishing.py
REVIVE_STATE = ".revive.json"
WRITTEN = ".gpumatrix.files"  # in a build context: each file that we wrote, with its hash
REPLACED = "replaced"  # the user's files that had to make way in a build context
WORK = "work"  # where an image's command writes, when it is run as its header says
OUTPUTS = "outputs"  # what projects wrote in trials
REPORTS = ("index.html", "compatibility.md", "results.csv", "junit.xml", "summary.svg")
STACKS = "stacks"  # the folder of the archives that the site offers
ERRORS = "errors"  # the folder of its pages on error messages
KIT = "install"  # the folder of its wheel and notebooks
STACK_ARCHIVE = re.compile(r"cuda[\w.+-]{1,200}\.tar\.gz", re.ASCII)
_RESULTS = re.compile(r"results(\.schema|-unreadable-\w+)?\.json|\.gpumatrix(\.lock|\.stamp|\.pages)?")
_LOG = re.compile(r"(no)?cuda.*\.log")
_OURS = {"logs": _LOG, STACKS: STACK_ARCHIVE, OUTPUTS: re.compile(r"cuda\d.*-theano.*")}
_OURS[ERRORS] = re.compile(r"[a-z0-9-]+\.html|site\.css")
_OURS[KIT] = re.compile(r"gpumatrix-.+\.whl|(train|measure)\.ipynb")
_SHARED = "The user made this folder.\n"


def create_output_folder(folder: Path) -> None:
    """Create an output folder if it is missing, and mark it."""
    try:
        existed = folder.is_dir()
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / OUTPUT_MARK).exists():
            (folder / OUTPUT_MARK).write_text(_SHARED if existed else "")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from None


def is_output(path: Path) -> bool:
    """Whether gpumatrix wrote this file, or this folder and all that is in it."""
    if path.is_dir() and (path / OUTPUT_MARK).is_file():
        if (path / REVIVE_STATE).exists() or (path / "smoke/suite.py").exists():  # a build context
            return True
        return not (path / OUTPUT_MARK).stat().st_size and all(map(is_output, path.iterdir()))
    if (path.parent / OUTPUT_MARK).is_file():
        if path.name in _OURS and path.is_dir():
            return all(map(is_output, path.iterdir()))
        return path.name in REPORTS or bool(_RESULTS.fullmatch(path.name))
    ours = _OURS.get(path.parent.name)
    return bool(ours and ours.fullmatch(path.name) and (path.parent.parent / OUTPUT_MARK).is_file())
