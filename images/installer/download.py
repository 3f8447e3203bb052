"""Fetches a locked file from a mirror or a folder, and proves it by its sha256."""

import base64
import errno
import hashlib
import html
import http.client
import os
import re
import socket
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import unquote, urljoin, urlsplit

from . import InstallError, NotFoundError

T = TypeVar("T")
File = dict[str, Any]  # one entry of a lock's "files"

UNTRUSTED = "To trust the server, set GPUMATRIX_CA_BUNDLE to a file with its authority's certificate"
TRIES = 4
CHUNK = 1 << 20
_RETRY_STATUS = {408, 425, 429, 500, 502, 503, 504}
# The variable that holds each source's address. A lock never does.
_MIRRORS = {
    "conda-forge": "CONDA_MIRROR",
    "pypi": "PYPI_INDEX",
    "debian": "DEBIAN_PACKAGES",
    "nvidia": "NVIDIA_MIRROR",
}


class Transient(Exception):
    """A second try may get past it."""


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Sends a login on to the same server, and to no other."""

    def redirect_request(self, req: urllib.request.Request, *rest: Any) -> Any:
        new, login = super().redirect_request(req, *rest), req.get_header("Authorization")
        if new and login and urlsplit(new.full_url)[:2] == urlsplit(req.full_url)[:2]:
            new.add_unredirected_header("Authorization", login)
        return new


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _open(url: str, accept: str = "*/*") -> Any:
    split = urlsplit(url)
    if not split.scheme:
        return open(url, "rb")
    request = urllib.request.Request(split._replace(netloc=split.netloc.rpartition("@")[2]).geturl())
    request.add_header("User-Agent", "gpumatrix")
    request.add_header("Accept", accept)
    if split.username:
        login = f"{unquote(split.username)}:{unquote(split.password or '')}"
        request.add_unredirected_header("Authorization", "Basic " + base64.b64encode(login.encode()).decode())
    opener = urllib.request.build_opener(_Redirects, urllib.request.HTTPSHandler(context=_tls()))
    return opener.open(request, timeout=float(os.environ.get("STALL_SECONDS", 30)))


def _attempt(action: Callable[[], T]) -> T:
    """Sorts a failure into what is worth another try and what is not."""
    try:
        return action()
    except urllib.error.HTTPError as error:
        lasting = NotFoundError if error.code == 404 else InstallError
        raise (Transient if error.code in _RETRY_STATUS else lasting)(f"HTTP {error.code}") from None
    except urllib.error.URLError as error:
        if isinstance(error.reason, ssl.SSLCertVerificationError):
            raise InstallError(f"{error.reason.verify_message}. {UNTRUSTED}") from None
        # No such host, or nobody listening: waiting would change nothing.
        lost = isinstance(error.reason, ConnectionResetError | ssl.SSLEOFError) or (
            isinstance(error.reason, socket.gaierror) and error.reason.errno == socket.EAI_AGAIN
        )
        raise (Transient if lost else InstallError)(f"the source is unreachable ({error.reason})") from None
    except TimeoutError:
        raise Transient("the download stalled") from None
    except (http.client.InvalidURL, ValueError):
        raise InstallError("its mirror's address is not a valid URL") from None
    except (http.client.HTTPException, ConnectionError, ssl.SSLError) as error:
        raise Transient(f"the connection was lost ({type(error).__name__})") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise (NotFoundError if error.errno == errno.ENOENT else InstallError)(str(error)) from None


def _retrying(name: str, action: Callable[[], T]) -> T:
    for attempt in range(1, TRIES + 1):
        try:
            return _attempt(action)
        except Transient as error:
            reason = f"{error}, {TRIES} times"
            if attempt < TRIES:
                print(f"{name}: {error}; trying again", flush=True)
                time.sleep(0.25 * 2**attempt)
        except InstallError as error:
            raise type(error)(f"Cannot fetch {name}: {error}.") from None
    raise InstallError(f"Cannot fetch {name}: {reason}.")


def read_page(page: str, what: str, accept: str = "text/html") -> tuple[str, str]:
    """Return a page of a package index: its address after any redirection, and its text.

    The index may be a folder. `what` names the page in an error.
    """

    def read() -> tuple[str, str]:
        with _open(page if page.startswith("http") else page + "index.html", accept) as response:
            address = absolute_link(page, getattr(response, "url", page))
            return address, response.read().decode(errors="replace")

    return _retrying(what, read)


def project_page(index: str, project: str) -> str:
    return f"{index.rstrip('/')}/{re.sub(r'[-_.]+', '-', project).lower()}/"


def absolute_link(page: str, link: str) -> str:
    """Return a link of the page as a full address. One that leads to the same host gets the page's login."""
    home, link = urlsplit(page), urljoin(page, link)
    bare = f"{home.scheme}://{home.netloc.rpartition('@')[2]}/"
    return f"{home.scheme}://{home.netloc}/{link[len(bare) :]}" if link.startswith(bare) else link


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def index_links(index: str, project: str) -> dict[str, str]:
    """The files of a project on a Python package index: each name with its address."""
    page, text = read_page(project_page(index, project), f"the list of {project}'s files")
    links = [absolute_link(page, html.unescape(link)) for link in re.findall(r"href=[\"']([^\"']+)", text)]
    return {file_name(link): link for link in links}


def address(file: File) -> str:
    source, path = file["source"], file["file"]
    mirror = os.environ.get(_MIRRORS.get(source, ""), "").rstrip("/")
    if source == "url" or (source == "nvidia" and not mirror):
        return str(file["url"])
    if not mirror:
        raise InstallError(f"Cannot fetch {path}: {_MIRRORS[source]} is not set.")
    if source == "pypi":
        if link := index_links(mirror, file["project"]).get(path):
            return link
        raise InstallError(f"Cannot fetch {path}: the package index does not list it.")
    if source == "nvidia" and os.path.isfile(flat := os.path.join(mirror, os.path.basename(path))):
        return flat
    return f"{mirror}/{path}"


def _copy(url: str, target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    target.seek(0)
    target.truncate()
    with _open(url) as response:
        promised = getattr(response, "headers", {}).get("Content-Length")
        while chunk := response.read(CHUNK):
            digest.update(chunk)
            target.write(chunk)
    if promised and target.tell() < int(promised):
        raise Transient("the download was cut short")
    return digest.hexdigest()


def save(url: str, path: Path) -> str:
    """Download a file, and return its sha256."""
    with path.open("wb") as target:
        return _retrying(path.name, lambda: _copy(url, target))


def fetch(file: File, folder: Path, locks: Path = Path()) -> Path:
    """Download into `folder`. Returns only a file whose sha256 is the lock's.

    `locks` is the lock's folder. A vendored file is under it, and any other may have been put in it.
    """
    path = folder / os.path.basename(str(file["file"]))
    if file["source"] == "vendored":
        source = str(locks / file["file"])
    else:
        source = str(locks / path.name) if (locks / path.name).is_file() else address(file)
    try:
        digest = save(source, path)
    except NotFoundError:
        if file["source"] != "debian" or not (archive := os.environ.get("DEBIAN_ARCHIVE")):
            raise
        digest = save(f"{archive.rstrip('/')}/{file['file']}", path)  # where an old release is moved to
    if digest != file["sha256"]:
        path.unlink()
        raise InstallError(
            f"{path.name} has the wrong checksum: its sha256 is {digest}, and the lock says {file['sha256']}."
        )
    return path
