"""Reads the address of a user's own Theano, from a matrix or from a project's packages."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urldefrag, urlsplit

from packaging.requirements import Requirement

from gpumatrix.catalog.theano import Origin, Theano
from gpumatrix.project import Project
from gpumatrix.project.packages import ARCHIVE, THEANOS, address_of, local_path, name_of
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import quoted

_NAMED = re.compile(r"(?:-e\s+)?(?:(\w[\w.-]*)\s*@\s*(?=[\w+]+://|file:|git@|[./~]))?(.*)", re.DOTALL)
# A repository as a browser shows it. Its archive of a branch changes, and a commit does not.
_ON_GITHUB = re.compile(
    r"(https://github\.com/[\w.-]+/[\w.-]+?)(?:\.git)?"
    rf"(?:(?:@|/(?:tree|commit|archive|zipball|tarball)/(?:refs/\w+/)?)(.+?)(?:{ARCHIVE})?)?/?"
)
_LONGEST_LABEL = 30


def _label(name: str | None, url: str) -> str:
    """Return the name that was given, else the revision, else the name of the file or the folder."""
    path = unquote(urlsplit(url).path)
    revision = path.partition("@")[2] if url.startswith("git+") else ""
    if not name or name.lower() in THEANOS:
        name = re.sub(r"^([0-9a-f]{7})[0-9a-f]+$", r"\1", revision) or Path(path).name
    name = re.sub(rf"(?i)^theano[-_]?|(\.git|{ARCHIVE})$", "", name)
    return ".".join(re.findall("[a-z0-9]+", name.lower()[:_LONGEST_LABEL])) or "own"


def origin(text: str, folder: Path) -> Origin:
    """Return the origin that an address or `NAME @ ADDRESS` names. A path counts from `folder`."""
    match = _NAMED.fullmatch(text.strip())
    assert match
    try:
        url, fragment = urldefrag(address_of(match[2], folder, "Theano"))
        is_git, path = urlsplit(url).scheme.startswith("git+"), local_path(url)
        is_archive = not is_git and not (path and path.is_dir())
    except (ValueError, OSError):
        raise InputError(f"{quoted(text)} is no address of a Theano.") from None
    options = dict(parse_qsl(fragment, keep_blank_values=True))
    known = {"egg", "subdirectory", "patches", *(["sha256"] if is_archive else [])}
    if options.keys() - known or options.get("patches", "none") != "none":
        raise InputError("a Theano's address can end in #patches=none, and an archive's in #sha256=HASH.")
    if "sha256" not in options and (shown := _ON_GITHUB.fullmatch(url.removeprefix("git+"))):
        url = f"git+{shown[1]}.git{f'@{shown[2]}' if shown[2] else ''}"
    elif re.fullmatch(r"https?://[^@]*\.git(@.*)?", url):
        url = f"git+{url}"
    wants_patches, checksum = "patches" not in options, options.get("sha256")
    label = _label(match[1], url).removesuffix(".stock") + ".stock" * (not wants_patches)
    return Origin(label, f"{url}#sha256={checksum}" if checksum else url, wants_patches)


def address_in(package: str) -> str | None:
    """Return the address of a package that is a Theano and has one."""
    return Requirement(package).url if name_of(package) in THEANOS else None


def as_release(package: str) -> str:
    """Return a Theano from an address as a pin of the release that the address names, if it names one."""
    if not (address := address_in(package)):
        return package
    version = re.search(r"(?i)(?:rel-|@v?|theano(?:.pymc)?(?:-|==))(\d+\.\d+)(\.\d+)?", unquote(address))
    requirement = Requirement(package)
    requirement.url = None
    requirement.specifier &= f"=={version[1]}{version[2] or '.*'}" if version else ""
    return str(requirement)


def left_to_the_cell(project: Project) -> Project:
    """Return the project as its packages are locked. Its Theano is the cell's, and no package."""
    packages, constraints = (
        tuple(map(as_release, texts)) for texts in (project.packages, project.constraints)
    )
    return replace(project, packages=packages, constraints=constraints)


def replacement_notes(project: Project, theano: Theano) -> list[str]:
    """Return a sentence for each Theano that a project gives by its address, and that is not the cell's."""
    origins = [origin(address, project.folder) for address in map(address_in, project.packages) if address]
    return [
        f"The project's own Theano ({own.label}) is not used: "
        f"Theano {theano.version} stands in. To run the project's, list its address under `theano`."
        for own in origins
        if not theano.pinned or theano.pinned.origin.address != own.address
    ]
