"""Reads the files of a Theano from a git repository, an archive or a folder, as pip would install them."""

import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urldefrag

from gpumatrix.catalog.theano import Origin
from gpumatrix.project.files import package_entries
from gpumatrix.project.packages import THEANO_MARK, local_path
from gpumatrix.stacks.packages import fetching
from gpumatrix.util.console import say
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import listed

MOST_BYTES = 200 << 20  # Theano itself has 12 MB
_IN_THE_PACKAGE = re.compile(r"theano/(?!.*\.py[co]$)(?!(.*/)?\.\./).+|[^/]*LICENSE[^/]*|doc/LICENSE\.txt")
_TEXT = re.compile(r"\.(py|c|cpp|cu|cuh|h)$")
# Where a source gives its version, the surest first.
_VERSIONS = (
    ("theano/generated_version.py", r"(?m)^version = '(\d[\w.]*)"),
    ("theano/_version.py", r'"version": "(\d\.[\w.]*)'),
    ("theano/version.py", r'FALLBACK_VERSION = "(\d[\w.]*)'),
    ("setup.py", r"MAJOR += (\d+)\s+MINOR += (\d+)\s+MICRO += (\d+)"),
)

Files = dict[str, bytes]  # by path from the top of the source
_Member = tuple[str, int, Callable[[], bytes]]  # a file's name, its size and a way to read it


class Fetched(NamedTuple):
    files: Files
    url: str | None = None  # None for what is on this disk
    commit: str | None = None


def declared_version(files: Files) -> str:
    """Return the version that a source gives itself, or "" if it gives none."""
    found = (re.search(pattern, files.get(name, b"").decode("latin-1")) for name, pattern in _VERSIONS)
    return next((".".join(match.groups()) for match in found if match), "")


def _in_folder(folder: Path) -> Iterator[_Member]:
    is_the_package = (folder / THEANO_MARK).exists()
    package = folder if is_the_package else folder / "theano"
    paths = {f"theano/{e.name}": Path(e.source) for e in package_entries(package)} if package.is_dir() else {}
    sources = (path for path in package.rglob("*") if _TEXT.search(path.name) and path.is_file())
    left_out = sorted(str(path.relative_to(package)) for path in {*sources} - {*paths.values()})
    if left_out := [name for name in left_out if name != "generated_version.py"]:
        say(f"warning: Theano lacks these, which git ignores or which hold a secret: {listed(left_out)}.")
    if not is_the_package:
        beside = (folder / "setup.py", folder / "doc/LICENSE.txt", *folder.glob("*LICENSE*"))
        inside = (path for path in beside if path.resolve().is_relative_to(folder.resolve()))
        paths |= {str(path.relative_to(folder)): path for path in inside}
    return ((name, path.stat().st_size, path.read_bytes) for name, path in paths.items() if path.is_file())


def _read(members: Iterator[_Member], name: str) -> Files:
    """Return the package, its licence and its setup.py, from however deep in the source they lie."""
    every = list(members)
    mark = f"theano/{THEANO_MARK}"
    tops = [path.removesuffix(mark) for path, _, _ in every if f"/{path}".endswith(f"/{mark}")]
    if not tops:
        raise InputError(f"{name} holds no Theano: it has no {mark}.")
    top, files, total = min(tops, key=len), {}, 0
    for path, size, read in every:
        inside = path.removeprefix(top)
        if path.startswith(top) and (inside == "setup.py" or _IN_THE_PACKAGE.fullmatch(inside)):
            if (total := total + size) > MOST_BYTES:
                raise InputError(f"The Theano in {name} has over {MOST_BYTES >> 20} MB, which is the limit.")
            files[inside] = read().replace(b"\r\n", b"\n") if _TEXT.search(inside) else read()
    return files


def _from_archive(path: Path, name: str) -> Files:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as bundle:
                inside = (info for info in bundle.infolist() if not info.is_dir())
                return _read(((i.filename, i.file_size, partial(bundle.read, i)) for i in inside), name)
        with tarfile.open(path) as tar:
            streams = ((member, tar.extractfile(member)) for member in tar if member.isfile())
            return _read(((m.name, m.size, stream.read) for m, stream in streams if stream), name)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError):
        raise InputError(f"{name} is not a zip or tar archive, or is damaged.") from None


def _as_installed(files: Files) -> Files:
    """Return the files, with those by which setup.py would have told Theano its version."""
    version, files = declared_version(files) or "unknown", dict(files)
    if b"generated_version" in files.get("theano/version.py", b""):
        lines = [f"{name} = '{version}'" for name in ("version", "short_version", "full_version")]
        text = "\n".join([*lines, "git_revision = 'unknown'", "release = False", ""])
        files.setdefault("theano/generated_version.py", text.encode())
    if b"def get_keywords" in files.get("theano/_version.py", b""):  # it would ask git, wherever it runs
        answer = f'{{"version": "{version}", "full-revisionid": None, "error": None}}'
        files["theano/_version.py"] = f"def get_versions():\n    return {answer}\n".encode()
    return files


def fetch(origin: Origin, as_of: date | None) -> Fetched:
    """Return an origin's files. A branch is taken as it was on `as_of`.

    Raise InputError if it holds no Theano, and UnreachableError if nothing can be fetched there.
    """
    url, fragment = urldefrag(origin.address)
    path, commit = local_path(url), None
    with tempfile.TemporaryDirectory(prefix="gpumatrix-") as scratch:
        name, source = str(path or url), Path(scratch, "source")
        if url.startswith("git+"):
            source.mkdir()
            url, commit = fetching.check_out(url, as_of, source)
        elif path and path.is_dir():
            source = path
        else:
            fetching.save(name, source, fragment.removeprefix("sha256=") or None)
        files = _read(_in_folder(source), name) if source.is_dir() else _from_archive(source, name)
    return Fetched(_as_installed(files), None if url.startswith("file:") else url, commit)
