"""Rewrites whatever pip takes for a package as one standard requirement: NAME, or NAME @ ADDRESS."""

import re
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gpumatrix.util.errors import InputError
from gpumatrix.util.text import quoted

THEANOS = ("theano", "theano-pymc")
CELL_PACKAGES = (*THEANOS, "numpy", "scipy", "pygpu")
THEANO_MARK = "configdefaults.py"  # a file that every Theano has
ARCHIVE = r"\.(whl|zip|tar\.gz|tgz|tar\.bz2|tar\.xz|tar)"
_NAMED = re.compile(r"(?P<name>\w[\w.-]*)\s*(?P<extras>\[[\w\s,.-]*\])?\s*@\s*(?P<address>[\w+]+:.+|[./~].*)")
_BARE = re.compile(rf"[\w+]+://.+|(git\+)?git@.+|file:.+|[./~].*|[^=<>@]*(/[^=<>@]*|{ARCHIVE}(\[.*\])?)")


def name_of(package: str) -> str:
    """Return the canonical name of a normalized requirement."""
    return canonicalize_name(Requirement(package).name)


def pinned_version(package: str) -> str | None:
    """Return the version that a requirement pins with ==, or None."""
    pins = (clause for clause in Requirement(package).specifier if clause.operator in ("==", "==="))
    return next((clause.version.removesuffix(".*") for clause in pins), None)


def local_path(url: str | None) -> Path | None:
    """Return the file or folder that a `file:` address names, or None for any other address."""
    return Path(unquote(urlsplit(url).path)) if url and url.startswith("file:") else None


def address_of(text: str, folder: Path, noun: str = "package") -> str:
    """Return an address in the form that is locked. A path counts from `folder`."""
    text = re.sub(r"^(git\+)?git@([\w.-]+):", r"git+ssh://git@\2/", text)
    text = re.sub(r"^(git\+)?git://", "git+https://", text)  # the large hosts have shut that protocol
    if text.startswith("file:") or "://" not in text:
        name, mark, fragment = text.partition("#")
        path = unquote(re.sub("^file:(//(localhost)?)?", "", name)) if name.startswith("file:") else name
        location = folder / (Path(path).expanduser() if path.startswith("~/") else path)
        if "\0" in path or not location.exists():
            raise InputError(f"the {noun} {quoted(name)} is not on this disk.")
        return location.resolve().as_uri() + mark + fragment
    if not re.match(r"https?://|git\+(https?|ssh|file)://", text):
        raise InputError(f"{quoted(text)} cannot be locked. Give an archive, a folder or a git repository.")
    if re.match(r"(git\+)?https?://[^/]*@|[^/]*//[^/]*:[^/]*@", text):
        raise InputError("an address with a login cannot be locked. Give one with no login.")
    return text


def _name_in(address: str) -> str:
    """Return the name and extras that an address suggests. The package's metadata has the last word."""
    split = urlsplit(address)
    egg = parse_qs(split.fragment).get("egg", [""])[0]
    path = re.sub(r"/(archive|zipball|tarball)/.*|(\.git)?(@.*)?/?$", "", unquote(split.path), count=1)
    word = re.sub(rf"{ARCHIVE}$", "", egg or path.rpartition("/")[2])
    name = re.split(r"-(?:\d|dev$|master$)|[=<>\[]", word)[0]
    extras = re.search(r"\[[\w,.-]*\]", egg)
    return (re.sub(r"[^A-Za-z0-9._]+", "-", name).strip("-._") or "project") + (extras[0] if extras else "")


def normalize(text: str, folder: Path) -> str:
    """Return the standard form of a package as pip takes it. Raise InputError if it cannot be locked."""
    text = re.sub(r"^(-e|--editable)[ =]\s*", "", text.strip())
    body, *marker = re.split(r"\s+;|;\s+", text, maxsplit=1)
    try:
        if named := _NAMED.fullmatch(body):
            name, address = named["name"] + (named["extras"] or ""), address_of(named["address"], folder)
        elif _BARE.fullmatch(body):
            body, extras = (
                re.split(r"(?=\[[\w,.-]*\]$)|$", body, maxsplit=1) if "#" not in body else (body, "")
            )
            address = address_of(body, folder)
            name = _name_in(address) + extras
        else:
            return str(Requirement(text))
        if canonicalize_name(name) not in THEANOS:  # a Theano's egg may be all that tells its release
            address = re.sub(r"(?<=[#&])egg=[^&]*&?", "", address).rstrip("#&")
            if (path := local_path(address)) and (path / "theano" / THEANO_MARK).exists():
                name = "Theano"
        return str(Requirement(" ; ".join([f"{name} @ {address}", *marker])))
    except (InvalidRequirement, ValueError):
        raise InputError(f"{quoted(text)} is not a package. Write it as pip does: Keras==1.2.2") from None
