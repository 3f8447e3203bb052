"""How this host reaches things. Each setting is a GPUMATRIX_* variable that defaults to what works here."""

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
from gpumatrix.util.sizes import SIZE_PATTERN

IMAGE_PATTERN = (
    r"[a-z0-9][a-z0-9._-]*(:[0-9]+)?(/[a-z0-9._-]+)*(:[A-Za-z0-9_][A-Za-z0-9_.-]*)?(@sha256:[0-9a-f]{64})?"
)
DEFAULT_BASE = "debian:bookworm-slim"
BOOTSTRAP = "bootstrap"  # as the base image: make one from Debian's packages without trying to pull
# A login may hold no "/": write it as %2F.
_ADDRESS = r"(https?://([\w.~:%+=,!*-]+@)?|file://|/)[\w.~:/%+=,\[\]-]+"
_NUMBER = r"[1-9][0-9]{0,6}"


def _setting(default: str, pattern: str, wanted: str) -> Any:
    return field(default=default, metadata={"pattern": pattern, "wanted": wanted})


@dataclass(frozen=True)
class Settings:
    base_image: str = _setting(DEFAULT_BASE, IMAGE_PATTERN, f"an image's name, or {BOOTSTRAP}")
    conda_mirror: str = _setting("", _ADDRESS, "the address of conda-forge on a mirror")
    pypi_index: str = _setting("", _ADDRESS, "the address of a simple index")
    debian_mirror: str = _setting("", _ADDRESS, "the address of a Debian mirror")
    nvidia_mirror: str = _setting("", r"[^\n\r]+", "an address or a folder")
    ca_bundle: str = _setting("", r"[^\n\r]+", "a file of certificates")
    build_network: str = _setting("auto", r"[\w.-]+", "auto, host or the name of a network")
    builder: str = _setting("auto", "auto|layers|dockerfile", "auto, layers or dockerfile")
    gpu_mode: str = _setting("auto", "auto|nvidia|cdi", "auto, nvidia or cdi")
    registry: str = _setting("", r"[a-z0-9][a-z0-9.-]*(:[0-9]+)?(/[a-z0-9._-]+)*", "HOST[:PORT][/PATH]")
    memory_limit: str = _setting("12G", SIZE_PATTERN, "a size such as 8G")
    process_limit: str = _setting("1024", _NUMBER, "a number")
    suite_timeout: str = _setting("", _NUMBER, "a number of seconds")
    build_timeout: str = _setting("3600", _NUMBER, "a number of seconds")
    stall_timeout: str = _setting("30", _NUMBER, "a number of seconds")

    @classmethod
    def load(cls, **flags: str | None) -> "Settings":
        given, mistakes = {}, []
        for setting in fields(cls):
            variable, flag = f"GPUMATRIX_{setting.name.upper()}", flags.get(setting.name)
            if value := (flag or os.environ.get(variable, "")).strip():
                given[setting.name] = value
                if not re.fullmatch(setting.metadata["pattern"], value):
                    name = f"--{setting.name.replace('_', '-')}" if flag else variable
                    shown = "that address" if "@" in value else repr(value)  # it may hold a password
                    mistakes.append(f"{name} cannot be {shown}. Give {setting.metadata['wanted']}.")
        if "ca_bundle" in given and not os.path.isfile(given["ca_bundle"]):
            mistakes.append(f"GPUMATRIX_CA_BUNDLE names {given['ca_bundle']}, which is not a file.")
        if mistakes:
            raise InputError("\n".join(mistakes))
        return cls(**given)

    @cached_property
    def conda_channel(self) -> str:
        """conda-forge's address: the setting, else where the user's conda looks, else rattler's default."""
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
        """The setting, else the index that pip uses here."""
        if chosen := self.pypi_index or os.environ.get("PIP_INDEX_URL"):
            return chosen.rstrip("/")
        pip = [sys.executable, "-m", "pip"]
        # The help shows the index in force, but hides its password; the configuration has that.
        for arguments, pattern in [
            (["download", "--help"], r"--index-url <url>.*?\(default:? (\S+?)\)"),
            (["config", "list"], r"\.index-url='(\S+)'"),
        ]:
            done = subprocess.run(
                [*pip, *arguments], capture_output=True, text=True, env={**os.environ, "COLUMNS": "900"}
            )
            if (found := re.search(pattern, done.stdout, re.DOTALL)) and "****" not in found[1]:
                return found[1].rstrip("/")
        raise HostError("Cannot tell which package index pip uses here. Set GPUMATRIX_PYPI_INDEX.")

    @cached_property
    def certificates(self) -> str | None:
        named = [os.environ.get(name) for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")]
        choices = [self.ca_bundle, *named, ssl.get_default_verify_paths().cafile]
        return next((os.path.abspath(path) for path in choices if path and os.path.isfile(path)), None)

    @property
    def proxies(self) -> dict[str, str]:
        names = ("http_proxy", "https_proxy", "no_proxy")
        return {name: value for name, value in os.environ.items() if name.lower() in names}

    def mirrors(self, sources: set[str]) -> dict[str, str]:
        """The installer's variables for files from these sources. They may hold credentials."""
        found = {}
        if "conda-forge" in sources:
            found["CONDA_MIRROR"] = self.conda_channel
        if "pypi" in sources:
            found["PYPI_INDEX"] = self.package_index
        if "nvidia" in sources:
            local = self.nvidia_mirror and "://" not in self.nvidia_mirror
            found["NVIDIA_MIRROR"] = os.path.abspath(self.nvidia_mirror) if local else self.nvidia_mirror
        return found
