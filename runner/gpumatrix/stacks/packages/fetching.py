"""Fetches a package from an index, an address, a git repository or the disk, and reads its metadata."""

import hashlib
import os
import re
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path
from urllib.parse import parse_qs, urldefrag, urlsplit

from packaging.tags import parse_tag

from gpumatrix.project import trial
from gpumatrix.project.files import package_entries
from gpumatrix.project.index import Link, with_login
from gpumatrix.project.packages import ARCHIVE, local_path
from gpumatrix.stacks.lockfile import VENDORED, LockedFile
from gpumatrix.stacks.packages import metadata
from gpumatrix.stacks.packages.cuda_use import uses_cuda
from gpumatrix.stacks.packages.metadata import Distribution
from gpumatrix.stacks.packages.target import Target, UnusableError
from gpumatrix.util import process
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import write_atomic
from gpumatrix.util.installer import InstallError, download
from gpumatrix.util.log import Log
from gpumatrix.util.paths import store_dir
from gpumatrix.util.redact import without_credentials

_GIT_TIMEOUT = 600
# Pylearn2's setup.py wants `develop`. It refused anything else, and later asked, with "install" as an answer.
_ANSWERS = {
    rb"""["']develop["'] not in sys\.argv(?=:\s+raise\b)""": b"False",
    rb"""(?<![\w.])(?:raw_)?input\(["'][^"'\n]*(?:/| or )install\b[^"'\n]*["']\)""": b"'install'",
}
_failed_builds: dict[object, UnusableError] = {}  # `revive` locks again after it loosens a pin


class UnreachableError(HostError):
    """An address gives no package. That says nothing about the cell."""


def _git(folder: Path, *arguments: str) -> str:
    """Run git in a folder and return its output. Raise UnreachableError if it fails."""
    output, variables = Log(), os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    try:
        status = process.run(["git", *arguments], output.write, _GIT_TIMEOUT, variables, folder)
    except process.TimeoutExpired:
        raise UnreachableError(f"git timed out after {_GIT_TIMEOUT} s") from None
    if status:
        reasons = re.findall(r"(?m)^fatal: (.*)", output.text())
        raise UnreachableError(f"git: {reasons[0] if reasons else output.last_line()}")
    return output.text().strip()


def check_out(url: str, as_of: date | None, folder: Path) -> tuple[str, str]:
    """Check out a git+ address into `folder`, and return its repository and the commit.

    A branch is taken as it was on `as_of`.
    """
    split = urlsplit(url.removeprefix("git+"))
    location, _, ref = split.path.partition("@")
    repository = f"{split.scheme}://{split.netloc}{location}"
    try:
        _git(folder, "clone", "--quiet", "--no-checkout", "--", repository, ".")
    except UnreachableError as error:
        advice = f"With a copy at hand, run: git config --global url./path/to/copy.insteadOf {repository}"
        raise UnreachableError(f"{str(error).rstrip('.')}. {advice}") from None
    if not ref or _git(folder, "for-each-ref", f"refs/remotes/origin/{ref}"):
        ref = f"origin/{ref}" if ref else "HEAD"
        if as_of:
            ref = _git(folder, "rev-list", "-1", "--first-parent", f"--before={as_of}T23:59:59Z", ref) or ref
    try:
        commit = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except UnreachableError:
        raise UnreachableError(f"the repository has no branch, tag or commit {ref}") from None
    _git(folder, "checkout", "--quiet", commit)
    _git(folder, "submodule", "--quiet", "update", "--init", "--recursive")
    return repository, commit


def save(url: str, path: Path, sha256: str | None) -> str:
    """Download a file, and return its sha256. Raise UnreachableError if that is not the one expected."""
    try:
        actual = download.save(url, path)
    except InstallError as error:
        raise UnreachableError(str(error).rstrip(".")) from None
    if sha256 not in (None, actual):
        raise UnreachableError(f"{path.name} has the sha256 {actual}, and not {sha256}")
    return actual


def _is_for_cuda(file: Path) -> bool:
    return file.suffix != ".whl" and uses_cuda(file)


class Fetcher:
    """Makes Distributions. `scratch` holds their files until the lock is written."""

    def __init__(self, target: Target, as_of: date | None, scratch: Path) -> None:
        self._target, self._as_of, self._scratch = target, as_of, scratch

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def _download(self, url: str, name: str, sha256: str | None) -> tuple[Path, str]:
        """Return the downloaded file and its sha256."""
        path = self._folder() / name
        return path, save(url, path, sha256)

    def _wheel(self, source: Path, inside: str = "") -> Path:
        if source.suffix != ".whl":
            return self._target.build_wheel(source, inside, _is_for_cuda(source))
        tags = source.stem.split("-")[2:][-3:]
        if len(tags) < 3 or parse_tag("-".join(tags)).isdisjoint(self._target.tags):
            raise UnusableError("the wheel is for another Python or system")
        return source

    def _vendored(self, source: Path, inside: str = "", **origin: str | None) -> Distribution:
        """Return the source as a wheel to keep beside the lock."""
        if (script := source / inside / "setup.py").is_file() and not script.is_symlink():
            for question, answer in _ANSWERS.items():
                script.write_bytes(re.sub(question, answer, script.read_bytes()))  # in our copy
        with_cuda = _is_for_cuda(source)
        return self._beside_the_lock(self._wheel(source, inside), with_cuda, **origin)

    def _beside_the_lock(self, wheel: Path, with_cuda: bool, **origin: str | None) -> Distribution:
        sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
        fields = {"file": f"{VENDORED}/{sha256[:12]}/{wheel.name}", "size": wheel.stat().st_size}
        file = LockedFile.model_validate({"source": VENDORED, "sha256": sha256, **fields, **origin})
        found = metadata.parse(metadata.read_wheel(wheel), file, self._target, wheel)
        return replace(found, with_cuda=with_cuda)

    def _built_with_cuda(self, source: Path, sha256: str, **origin: str | None) -> Distribution:
        """Return a source archive as a wheel to keep beside the lock. A long build, so it is cached."""
        folder = store_dir() / "wheels" / self._target.cuda_key / sha256
        if (attempt := (folder, self._target.theano.version)) in _failed_builds:
            raise _failed_builds[attempt]
        if not (wheel := next(folder.glob("*.whl"), None)):
            try:
                built = self._wheel(source)
            except UnusableError as error:
                _failed_builds[attempt] = error
                raise
            write_atomic(wheel := folder / built.name, built.read_bytes())
        return self._beside_the_lock(wheel, True, **origin)

    def from_index(self, name: str, link: Link) -> Distribution:
        """Return the distribution behind an index's link. Its metadata is cached by the file's hash."""
        if link.own:
            return self._vendored(self._download(link.url, link.name, link.sha256)[0])
        folder = store_dir() / "metadata" / ("wheels" if link.name.endswith(".whl") else self._target.key)
        sha256, size = link.sha256, link.size
        if not sha256 or not re.fullmatch("[0-9a-f]{64}", sha256) or not (folder / sha256).exists():
            path, sha256 = self._download(link.url, link.name, sha256)
            if _is_for_cuda(path):
                return self._built_with_cuda(path, sha256, project=name)
            size = path.stat().st_size
            write_atomic(folder / sha256, metadata.read_wheel(self._wheel(path)))
            path.unlink()
        file = LockedFile(source="pypi", project=name, file=link.name, sha256=sha256, size=size)
        return metadata.parse((folder / sha256).read_bytes(), file, self._target)

    def from_address(self, name: str, address: str) -> Distribution:
        """Return the distribution at a requirement's address."""
        url, fragment = urldefrag(address)
        options = {key: values[0] for key, values in parse_qs(fragment).items()}
        inside = options.get("subdirectory", "")
        if url.startswith("git+"):
            (folder := self._folder() / "source").mkdir()
            repository, commit = check_out(url, self._as_of, folder)
            origin = None if repository.startswith("file:") else repository  # a lock names no local path
            return self._vendored(folder, inside, url=origin, commit=commit)
        if (path := local_path(url)) and path.is_dir():  # a copy, since building leaves files behind
            trial.copy(package_entries(path), copy := self._folder() / "source")
            return self._vendored(copy, inside)
        file_name = re.sub(r"[^\w.+!-]", "-", download.file_name(url))
        if not re.search(f"{ARCHIVE}$", file_name):  # as in GitHub's /zipball/master
            file_name += ".zip" if "zip" in url else ".tar.gz"
        if not file_name.endswith(".whl"):
            file_name = f"{name}-{file_name}"
        archive, sha256 = self._download(str(path or with_login(url)), file_name, options.get("sha256"))
        if path or with_login(url) != without_credentials(url):  # others could not fetch it
            return self._vendored(archive)
        if _is_for_cuda(archive):
            return self._built_with_cuda(archive, sha256, url=url)
        file = LockedFile(source="url", url=url, file=file_name, sha256=sha256, size=archive.stat().st_size)
        return metadata.parse(metadata.read_wheel(self._wheel(archive)), file, self._target)
