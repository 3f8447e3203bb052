"""Finds, in a Theano's own source, the release that it is based on and the patches that fit it."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from gpumatrix import catalog
from gpumatrix.catalog.theano import Theano, with_patches
from gpumatrix.stacks.own_theano.fetching import Files, declared_version
from gpumatrix.util.installer import InstallError, patch
from gpumatrix.util.versions import parts

# How the gpuarray backend tested for pygpu 0.6, until September 2017.
_OLD_PYGPU = re.compile(rb"api_version\(\)\[0\] != 1\b")


def _alike(files: Files) -> list[Theano]:
    """Return the releases with this source's backend and layout, oldest first."""
    backend = "old" if "theano/sandbox/cuda/cuda_ndarray.cu" in files else "gpuarray"
    is_fork = "theano/link/c/cmodule.py" in files
    releases = {each.version: each for found in catalog.load().theano.values() for each in found}.values()
    alike = (
        each for each in releases if (each.backend, each.is_fork) == (backend, is_fork and backend != "old")
    )
    return sorted(alike, key=lambda each: parts(each.stock))


def _fitting(files: Files, release: Theano) -> list[str]:
    """Return those of a release's patches that apply to the files, each whole or not at all."""
    files, fitting = dict(files), []
    for name, path in zip(release.patches, release.patch_files, strict=True):
        targets = re.findall(r"(?m)^\+\+\+ b/(\S+)", path.read_text("latin-1"))
        with tempfile.TemporaryDirectory(prefix="gpumatrix-") as scratch:
            for target in files.keys() & targets:
                Path(scratch, target).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, target).write_bytes(files[target])
            try:
                patch.apply(path, Path(scratch))
            except InstallError:
                continue
            files |= {target: Path(scratch, target).read_bytes() for target in targets}
        fitting.append(name)
    return fitting


def base_release(files: Files) -> Theano:
    """Return the first release from the source's version on, since development leads up to a release."""
    stock, version = [each for each in _alike(files) if not each.is_patched], parts(declared_version(files))
    base = next((each for each in stock if () < version[:3] <= parts(each.version)), stock[-1])
    if base.backend == "gpuarray" and _OLD_PYGPU.search(files.get("theano/gpuarray/__init__.py", b"")):
        return replace(base, pygpu="0.6")
    return base


def patched(files: Files) -> tuple[Theano, list[str]]:
    """Return the base release with the patches that fit, and the names of the patches that do not.

    They are the patches of that patched release of which the fewest fail.
    """
    tried = [(each.patches, _fitting(files, each)) for each in _alike(files) if each.is_patched]
    offered, fitting = min(tried, key=lambda pair: len(pair[0]) - len(pair[1]))
    unapplied = [name for name in offered if name not in fitting]
    return with_patches(base_release(files), fitting, catalog.load().mends), unapplied
