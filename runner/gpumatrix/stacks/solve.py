"""Chooses the exact files of a component, from conda-forge, the package index, Debian or NVIDIA."""

import asyncio
import os
import re

from gpumatrix import catalog
from gpumatrix.sources.base import ComponentSpec
from gpumatrix.stacks.lockfile import LockedFile, Lockfile
from gpumatrix.util import cache_folder
from gpumatrix.util.errors import HostError
from gpumatrix.util.installer import InstallError, download
from gpumatrix.util.paths import store_dir
from gpumatrix.util.settings import Settings


def _from_conda(spec: ComponentSpec, settings: Settings) -> list[LockedFile]:
    """Solve the spec on conda-forge, and return the packages that belong to the component."""
    import rattler
    from rattler.package import BuildString

    cache_folder.require_writable()
    # The same for every host, so that a lock does not depend on where it was made.
    system = {"__unix": "0", "__linux": "4.18", "__glibc": spec.glibc}
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), BuildString("0"))
        for name, version in system.items()
    ]
    try:
        packages = asyncio.run(
            rattler.solve(
                [settings.conda_channel],
                spec.specs,
                gateway=rattler.Gateway(cache_dir=store_dir() / "repodata"),
                platforms=["linux-64", "noarch"],
                virtual_packages=virtual,
            )
        )
    except Exception as error:  # rattler's errors share no base class
        reason = " ".join(str(error).split())[:600]
        advice = f" {download.UNTRUSTED}." if "certificate" in reason else ""
        raise HostError(f"Cannot lock {spec.name} from conda-forge: {reason}{advice}") from None
    return [
        LockedFile(
            source="conda-forge",
            file=f"{package.subdir}/{package.file_name}",
            sha256=(package.sha256 or b"").hex(),
            size=package.size,
        )
        for package in sorted(packages, key=lambda package: package.name.normalized)
        if re.fullmatch(spec.keep, package.name.normalized)
    ]


def _from_index(project: str, pattern: str, settings: Settings) -> LockedFile:
    """Return the project's first file on the package index that matches `pattern` and has a sha256."""
    try:
        links = download.index_links(settings.package_index, project)
    except InstallError as error:
        raise HostError(str(error)) from None
    for name, link in links.items():
        if re.fullmatch(pattern, name) and "#sha256=" in link:
            return LockedFile(source="pypi", project=project, file=name, sha256=link.rpartition("=")[2])
    raise HostError(f"Cannot lock {project}: the package index lists no file like {pattern} with a sha256.")


def _from_site(archive: catalog.Archive) -> LockedFile:
    if archive.site == "debian":
        return LockedFile(source="debian", file=archive.path, sha256=archive.sha256, size=archive.size)
    url = f"{catalog.load().sites[archive.site]}/{archive.path}"
    return LockedFile(source="nvidia", file=archive.path, sha256=archive.sha256, url=url)


def solve(spec: ComponentSpec, settings: Settings) -> Lockfile:
    """Return a new lock file for the spec. Raise HostError if it cannot be solved."""
    if settings.certificates:
        os.environ["SSL_CERT_FILE"] = settings.certificates
    files = _from_conda(spec, settings) if spec.specs else []
    files += [_from_index(project, pattern, settings) for project, pattern in spec.pypi]
    files += map(_from_site, spec.archives)
    return Lockfile.model_validate({"kind": spec.kind, "specs": spec.specs, "files": files})
