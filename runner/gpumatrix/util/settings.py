"""Host settings. Each is a GPUMATRIX_* variable, with a default that is detected from the host."""

import os
import re
import ssl
import subprocess
import sys
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.image_names import IMAGE_PATTERN
from gpumatrix.util.sizes import SIZE_PATTERN

DEFAULT_BASE = "debian:bookworm-slim"
BOOTSTRAP = "bootstrap"  # as the base image: make one from Debian's packages without trying to pull
# A login may hold no "/": write it as %2F.
_ADDRESS = r"(https?://([\w.~:%+=,!*-]+@)?|file://|/)[\w.~:/%+=,\[\]-]+"
_NUMBER = r"[1-9][0-9]{0,6}"


def _setting(default: str, pattern: str, expected: str) -> Any:
    """Declare a setting. Its value must match `pattern`; `expected` describes that in error messages."""
    return field(default=default, metadata={"pattern": pattern, "expected": expected})


def debian_addresses(mirror: str = "", archive: str = "") -> dict[str, str]:
    """Return where the installer looks for a Debian package: a mirror, then the archive of old releases.

    A mirror at /debian that also carries the archive has it at /debian-archive/debian.
    """
    from packageurl.contrib.purl2url import get_download_url

    public = get_download_url("pkg:deb/debian/apt@1").partition("/pool/")[0]  # type: ignore[no-untyped-call]
    mirror = mirror.rstrip("/") or public
    beside = f"{mirror.removesuffix('/debian')}/debian-archive/debian"
    return {"DEBIAN_PACKAGES": mirror, "DEBIAN_ARCHIVE": archive or beside}


@dataclass(frozen=True)
class Settings:
    """The validated settings, as strings. The field `base_image` is GPUMATRIX_BASE_IMAGE, and so on."""

    base_image: str = _setting(DEFAULT_BASE, IMAGE_PATTERN, f"an image's name, or {BOOTSTRAP}")
    conda_mirror: str = _setting("", _ADDRESS, "the address of conda-forge on a mirror")
    pypi_index: str = _setting("", _ADDRESS, "the address of a simple index")
    debian_mirror: str = _setting("", _ADDRESS, "the address of a Debian mirror")
    debian_archive: str = _setting("", _ADDRESS, "the address of Debian's archive of old releases")
    nvidia_mirror: str = _setting("", r"[^\n\r]+", "an address or a folder")
    ca_bundle: str = _setting("", r"[^\n\r]+", "a file of certificates")
    build_network: str = _setting("auto", r"[\w.-]+", "auto, host or the name of a network")
    builder: str = _setting("auto", "auto|buildkit|classic", "auto, buildkit or classic")
    gpu_mode: str = _setting("auto", "auto|nvidia|cdi", "auto, nvidia or cdi")
    registry: str = _setting("", r"[a-z0-9][a-z0-9.-]*(:[0-9]+)?(/[a-z0-9._-]+)*", "HOST[:PORT][/PATH]")
    memory_limit: str = _setting("12G", SIZE_PATTERN, "a size such as 8G")
    copy_limit: str = _setting("1G", SIZE_PATTERN, "a size such as 8G")
    output_limit: str = _setting("2G", SIZE_PATTERN, "a size such as 8G")
    process_limit: str = _setting("1024", _NUMBER, "a number")
    suite_timeout: str = _setting("", _NUMBER, "a number of seconds")
    build_timeout: str = _setting("3600", _NUMBER, "a number of seconds")
    stall_timeout: str = _setting("30", _NUMBER, "a number of seconds")

    @classmethod
    def load(cls, **flags: str | None) -> "Settings":
        """Read the settings from the environment, with `flags` overriding it. Report all errors at once."""
        values, errors = {}, []
        for setting in fields(cls):
            variable, flag = f"GPUMATRIX_{setting.name.upper()}", flags.get(setting.name)
            if value := (flag or os.environ.get(variable, "")).strip():
                values[setting.name] = value
                if not re.fullmatch(setting.metadata["pattern"], value):
                    name = f"--{setting.name.replace('_', '-')}" if flag else variable
                    shown = "that address" if "@" in value else repr(value)  # it may hold a password
                    errors.append(f"{name} cannot be {shown}. Give {setting.metadata['expected']}.")
        if "ca_bundle" in values and not os.path.isfile(values["ca_bundle"]):
            errors.append(f"GPUMATRIX_CA_BUNDLE names {values['ca_bundle']}, which is not a file.")
        if errors:
            raise InputError("\n".join(errors))
        return cls(**values)

    @cached_property
    def conda_channel(self) -> str:
        """Return conda-forge's URL: the setting, else the user's conda alias, else rattler's default."""
        if self.conda_mirror:
            return self.conda_mirror.rstrip("/")
        condarc = Path.home() / ".condarc"
        text = condarc.read_text(errors="replace") if condarc.is_file() else ""
        aliases = re.findall(rf"(?m)^channel_alias:\s*[\"']?({_ADDRESS})", text)
        if alias := os.environ.get("CONDA_CHANNEL_ALIAS") or (aliases and aliases[0][0]):
            return f"{alias.rstrip('/')}/conda-forge"
        from rattler import Channel

        return Channel("conda-forge").base_url.rstrip("/")

    @cached_property
    def package_index(self) -> str:
        """Return the package index's URL: the setting, else the index that pip uses here."""
        if configured := self.pypi_index or os.environ.get("PIP_INDEX_URL"):
            return configured.rstrip("/")
        pip = [sys.executable, "-m", "pip"]
        # The help shows the index in force, but hides its password; the configuration has that.
        for arguments, pattern in [
            (["download", "--help"], r"--index-url <url>.*?\(default:? (\S+?)\)"),
            (["config", "list"], r"\.index-url='(\S+)'"),
        ]:
            completed = subprocess.run(
                [*pip, *arguments], capture_output=True, text=True, env={**os.environ, "COLUMNS": "900"}
            )
            if (match := re.search(pattern, completed.stdout, re.DOTALL)) and "****" not in match[1]:
                return match[1].rstrip("/")
        raise HostError("Cannot tell which package index pip uses here. Set GPUMATRIX_PYPI_INDEX.")

    @cached_property
    def certificates(self) -> str | None:
        """Return the path of the CA bundle to use, or None if there is none."""
        from_environment = [
            os.environ.get(name) for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
        ]
        candidates = [self.ca_bundle, *from_environment, ssl.get_default_verify_paths().cafile]
        return next((os.path.abspath(path) for path in candidates if path and os.path.isfile(path)), None)

    @property
    def proxies(self) -> dict[str, str]:
        """The proxy variables for a build. None under `no_proxy=*`, which apt would not obey."""
        if os.environ.get("no_proxy", os.environ.get("NO_PROXY")) == "*":
            return {}
        names = ("http_proxy", "https_proxy", "no_proxy")
        return {name: value for name, value in os.environ.items() if name.lower() in names}

    @property
    def proxy_addresses(self) -> list[str]:
        return [value for name, value in self.proxies.items() if name.lower() != "no_proxy"]

    def mirrors(self, channels: set[str]) -> dict[str, str]:
        """Return the installer's variables with the URLs of these channels. They may hold credentials."""
        variables = {}
        if "conda-forge" in channels:
            variables["CONDA_MIRROR"] = self.conda_channel
        if "pypi" in channels:
            variables["PYPI_INDEX"] = self.package_index
        if "debian" in channels:
            variables |= debian_addresses(self.debian_mirror, self.debian_archive)
        if "nvidia" in channels:
            is_folder = self.nvidia_mirror and "://" not in self.nvidia_mirror
            variables["NVIDIA_MIRROR"] = (
                os.path.abspath(self.nvidia_mirror) if is_folder else self.nvidia_mirror
            )
        return variables
