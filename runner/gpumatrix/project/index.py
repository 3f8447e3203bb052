"""Lists a package's releases, with their files and dates, from the package index and a project's own."""

import html
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from urllib.parse import quote

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from gpumatrix.util.errors import HostError
from gpumatrix.util.installer import InstallError, NotFoundError, download
from gpumatrix.util.redact import redact
from gpumatrix.util.settings import Settings

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_SOURCE = re.compile(r"(.+?)-(\d.*)\.(?:tar\.gz|zip|tar\.bz2|tgz)")


@dataclass(frozen=True)
class Link:
    """A file on an index. `own` is true if the index is the project's, which an image may not reach."""

    name: str
    url: str
    sha256: str | None = None
    size: int | None = None
    uploaded: date | None = None
    requires_python: str | None = None
    yanked: bool = False
    own: bool = False


@dataclass
class Release:
    """The files of one version."""

    version: Version
    wheels: dict[Tag, Link] = field(default_factory=dict)
    source: Link | None = None

    @property
    def links(self) -> list[Link]:
        return [*self.wheels.values(), *filter(None, [self.source])]

    @property
    def date(self) -> date | None:
        """Return the day of its first upload. Wheels were often added years later."""
        return min((link.uploaded for link in self.links if link.uploaded), default=None)

    @property
    def is_compiled(self) -> bool:
        return any(tag.platform != "any" for tag in self.wheels)


def with_login(address: str) -> str:
    """Return an address with the login that ~/.netrc has for its host, as pip would use it."""
    from requests.utils import get_netrc_auth

    login = get_netrc_auth(address) if re.match(r"https?://[^/@]+(/|$)", address) else None
    return (
        address.replace("://", f"://{':'.join(quote(part, '') for part in login)}@", 1) if login else address
    )


def _from_json(page: str, text: str, own: bool) -> list[Link]:
    return [
        Link(
            file["filename"],
            download.absolute_link(page, file["url"]),
            file.get("hashes", {}).get("sha256"),
            file.get("size"),
            date.fromisoformat(file["upload-time"][:10]) if file.get("upload-time") else None,
            file.get("requires-python"),
            bool(file.get("yanked")),
            own,
        )
        for file in json.loads(text)["files"]
    ]


def _from_html(page: str, text: str, own: bool) -> list[Link]:
    links = []
    for anchor in re.findall(r"<a\s((?:\"[^\"]*\"|[^>])*)>", text):
        fields = {
            key: html.unescape(value) for key, _, value in re.findall(r"([\w-]+)=([\"'])(.*?)\2", anchor)
        }
        url, _, sha256 = download.absolute_link(page, fields.get("href", "")).partition("#sha256=")
        python, yanked = fields.get("data-requires-python"), "data-yanked" in anchor
        links.append(Link(download.file_name(url), url, sha256 or None, None, None, python, yanked, own))
    return links


def _read(page: str, name: str, own: bool) -> list[Link]:
    page, text = download.read_page(page, f"the list of {name}'s files", _ACCEPT)
    try:
        return (_from_json if text.lstrip().startswith("{") else _from_html)(page, text, own)
    except (ValueError, KeyError, TypeError):
        raise InstallError(f"The package index's list of {name}'s files is malformed.") from None


def _add(releases: dict[Version, Release], name: str, link: Link) -> None:
    """File a link under its release. One that is no wheel or source archive of `name` is left out."""
    try:
        if link.name.endswith(".whl"):
            project, version, build, tags = parse_wheel_filename(link.name)
            for tag in tags if project == name else ():
                wheels = releases.setdefault(version, Release(version)).wheels
                if tag not in wheels or build > parse_wheel_filename(wheels[tag].name)[2]:
                    wheels[tag] = link
        elif (match := _SOURCE.fullmatch(link.name)) and canonicalize_name(match[1]) == name:
            release = releases.setdefault(Version(match[2]), Release(Version(match[2])))
            release.source = release.source or link
    except (InvalidWheelFilename, InvalidVersion):
        pass


class Index:
    """The configured package index, and then a project's own indexes and pages or folders of links."""

    def __init__(
        self, settings: Settings, indexes: Sequence[str] = (), find_links: Sequence[str] = ()
    ) -> None:
        if settings.certificates:
            os.environ["SSL_CERT_FILE"] = settings.certificates
        self._main, self._indexes, self._find_links = settings.package_index, [*indexes], [*find_links]
        self._releases: dict[str, list[Release]] = {}
        self.warnings: list[str] = []

    def _page(self, page: str, name: str, own: bool) -> list[Link]:
        """Return the links of a page. A package that the index doesn't have has none."""
        try:
            return _read(page, name, own)
        except NotFoundError:
            return []
        except InstallError as error:
            raise HostError(str(error)) from None

    def _own_links(self, name: str) -> list[Link]:
        """Return the links from the project's own sources. One that is gone is dropped with a warning."""
        links = []
        for sources in (self._indexes, self._find_links):
            for source in [*sources]:
                try:
                    if sources is self._indexes:
                        links += self._page(download.project_page(with_login(source), name), name, True)
                    elif "://" in source:
                        links += self._page(with_login(source), name, True)
                    else:
                        links += [
                            Link(path.name, str(path), own=True) for path in sorted(Path(source).glob("*"))
                        ]
                except HostError as error:
                    if "HTTP 401" in str(
                        error
                    ):  # the public index may have a stranger's package of this name
                        raise HostError(f"{redact(source)} needs a login. Put it in ~/.netrc.") from None
                    sources.remove(source)
                    self.warnings.append(f"{source} was left out. {error}")
        return links

    def releases(self, name: str) -> list[Release]:
        """Return the releases of the package with this canonical name, oldest first."""
        if name not in self._releases:
            releases: dict[Version, Release] = {}
            for link in self._page(download.project_page(self._main, name), name, False) + self._own_links(
                name
            ):
                _add(releases, name, link)
            self._releases[name] = [releases[version] for version in sorted(releases)]
        return self._releases[name]
