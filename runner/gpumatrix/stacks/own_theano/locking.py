"""Keeps a user's own Theano as one archive beside its lock, so that nothing later needs its origin."""

import hashlib
import io
import tarfile
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from gpumatrix.catalog.theano import Origin, Pinned, Theano
from gpumatrix.project.packages import local_path
from gpumatrix.stacks import lockfile
from gpumatrix.stacks.lockfile import VENDORED, LockedFile, Lockfile
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.stacks.own_theano.fetching import Fetched, Files, fetch
from gpumatrix.stacks.own_theano.release import base_release, patched
from gpumatrix.stacks.packages.fetching import UnreachableError
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import packed
from gpumatrix.util.redact import without_credentials

_TOP = "Theano"
_TIME = 315532800  # of every file: 1980, the earliest that a zip can hold


def _unpacked(path: Path) -> Files | None:
    """Return the files that a lock pins, or None if their archive is missing or has been changed."""
    with suppress(OSError, ValueError):
        [file] = lockfile.read(path).files
        content = (path.parent / file.file).read_bytes()
        if hashlib.sha256(content).hexdigest() == file.sha256:
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                streams = ((member.name, archive.extractfile(member)) for member in archive)
                return {name.removeprefix(f"{_TOP}/"): stream.read() for name, stream in streams if stream}
    return None


def _with_metadata(fetched: Fetched) -> Fetched:
    """Add what tells pip that Theano is installed."""
    base = base_release(fetched.files)
    text = f"Metadata-Version: 1.1\nName: {base.project}\nVersion: {base.stock}\n"
    name = f"{base.project.replace('-', '_')}.egg-info/PKG-INFO"
    return fetched._replace(files=fetched.files | {name: text.encode()})


def _write(name: str, fetched: Fetched, resolver: LockfileResolver, earlier: Path | None) -> Path:
    """Write the lock and its archive, and remove the archive of the lock that this one replaces."""
    content = packed(dict(sorted(fetched.files.items())), _TOP, level=6, time=_TIME)
    sha256 = hashlib.sha256(content).hexdigest()
    file = LockedFile(
        source="vendored",
        file=f"{VENDORED}/{name}-{sha256[:12]}.tar.gz",
        sha256=sha256,
        size=len(content),
        url=fetched.url and without_credentials(fetched.url),
        commit=fetched.commit,
    )
    is_intact = earlier and _unpacked(earlier)
    replaced = (
        [earlier.parent / old.file for old in lockfile.read(earlier).files] if earlier and is_intact else []
    )
    _, written = resolver.write(name, Lockfile(kind="theano", files=[file]), {file.file: content})
    for path in replaced:
        if path.parent == written.parent / VENDORED and path != written.parent / file.file:
            path.unlink()
    return written


def _description(path: Path) -> str:
    [file] = lockfile.read(path).files
    commit = f" at commit {file.commit}" if file.commit else ""
    return f"{file.url or 'a source of the user'}{commit}, locked as sha256 {file.sha256[:12]}"


def resolve(
    origin: Origin, as_of: date | None, resolver: LockfileResolver, *, offline: bool = False
) -> Theano:
    """Return the Theano at an origin. What is on this disk is read each time, and the rest once.

    With `offline` nothing is fetched or written. Raise HostError if the source cannot be had.
    """
    is_local = bool(local_path(origin.address))
    address = without_credentials(origin.address)
    name = f"theano-own-{origin.label}" + f"-{digest(address, str(as_of))[:8]}" * (not is_local)
    path = resolver.find(name)
    files = path and _unpacked(path)
    if is_local or (not offline and (resolver.refresh or not path)):
        try:
            fetched = _with_metadata(fetch(origin, as_of))
        except UnreachableError as error:
            raise HostError(f"Cannot fetch Theano from {address}: {error}") from None
        if not offline and (fetched.files != files or not is_local):
            path = _write(name, fetched, resolver, path)
        files = fetched.files
    if not files:
        problem = (
            f"The archive that {path} names is missing or changed" if path else f"{address} has no lock yet"
        )
        raise HostError(f"{problem}. `gpumatrix lock` fetches it.")
    theano, unapplied = patched(files) if origin.wants_patches else (base_release(files), [])
    pinned = Pinned(origin, path or Path(), _description(path) if path else "", tuple(unapplied))
    return replace(theano.labelled(origin.label), pinned=pinned)
