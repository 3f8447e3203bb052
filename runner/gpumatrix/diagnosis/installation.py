"""Looks at the interpreter that failed, and gives what it finds in the form of a log's facts and matches."""

import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpumatrix.catalog import packages
from gpumatrix.util.errors import InputError
from gpumatrix.util.paths import IMAGES
from gpumatrix.util.redact import redact
from gpumatrix.util.text import one_line
from gpumatrix.util.versions import parts

_SHOWN = "theano theano-pymc pygpu numpy scipy keras tensorflow lasagne pymc3 arviz h5py".split()  # noqa: SIM905
_THEANOS = ("theano", "theano-pymc")
_TIMEOUT = 60


@dataclass(frozen=True)
class Installation:
    """What was seen. `signs` are keyed by the ids of patterns-installation.yaml."""

    summary: dict[str, str] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    signs: dict[str, str] = field(default_factory=dict)
    misfits: list[tuple[str, str, str]] = field(default_factory=list)  # a package, what is wrong, and the fix


def _ask(python: str) -> dict[str, Any]:
    try:
        done = subprocess.run(
            [python, "-B", IMAGES / "inspect_python.py"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
        )
        return dict(json.loads(re.findall(rb"(?m)^gpumatrix: (.*)", done.stdout)[-1]))  # a wrapper may talk
    except subprocess.TimeoutExpired:
        raise InputError(f"{python} did not answer within {_TIMEOUT} s.") from None
    except (OSError, ValueError, IndexError, TypeError):
        raise InputError(f"{python} does not run as Python 2.7 or 3.") from None


def _setting(pattern: str, text: str) -> str:
    return "".join(re.findall(pattern, text)[-1:])


def _misfits(versions: dict[str, str], theano: str) -> Iterator[tuple[str, str, str]]:
    """Yield each of the catalog's limits on versions that the installed packages break."""
    for name, version in versions.items():
        for rule in packages.load().rules_for(name, version):
            says = f"{Requirement(rule.package).name} {version} {rule.says}"
            if theano and not rule.suits(".".join(map(str, parts(theano)[:3]))):
                other = "" if rule.theano == "<0" else f", or Theano{rule.theano}"
                yield (
                    name,
                    f"{says}, and Theano is {theano}.",
                    f"Install a {name} outside {rule.package}{other}.",
                )
            for limit in map(Requirement, rule.limits):
                found = versions.get(canonicalize_name(limit.name))
                if found and not limit.specifier.contains(found, prereleases=True):
                    yield name, f"{says}, and {limit.name} is {found}.", f"Install {limit}."


def look(python: str) -> Installation:
    """Return what the interpreter and this process's variables show. Raise InputError if it does not run."""
    found = _ask(python)
    listed = [(str(canonicalize_name(name)), version) for name, version, _ in found["packages"]]
    versions = dict(reversed(listed))  # the first on the path is the one that is imported
    by_folder: dict[str, dict[str, None]] = {}  # a Theano in a later folder is only hidden, and does no harm
    for (name, version), (*_, folder) in zip(listed, found["packages"], strict=True):
        if name in _THEANOS:
            by_folder.setdefault(folder, {})[f"{name} {version}"] = None
    theanos = list(next(iter(by_folder.values()), {}))
    theano = next((version for name, version in listed if name in _THEANOS), "")
    settings = re.findall(r"(?m)^\s*(\w[\w.]*)\s*[=:]\s*(.*?)\s*$", found["theanorc"])
    flags = dict(settings + re.findall(r"([\w.]+)=([^,]*)", found["flags"]))
    backend = found["keras_backend"] or _setting(r'"backend"\s*:\s*"(\w+)', found["keras"])
    backend = backend or ("tensorflow" if parts(versions.get("keras", "")) >= (1, 1) else "theano")
    ordering = _setting(r'"image_(?:dim_ordering|data_format)"\s*:\s*"(\w+)', found["keras"])
    ordering = ordering or ("channels_last" if parts(versions.get("keras", "")) >= (1, 1) else "th")
    card, driver = next(iter(re.findall(r"(?m)^GPU-\S+, (.+), (\S+)\s*$", found["cards"])), ("", ""))
    device, has_keras = flags.get("device", "cpu"), "keras" in versions
    summary = {
        "python": found["python"],
        "packages": ", ".join(
            dict.fromkeys(f"{name} {version}" for name, version in listed if name in _SHOWN)
        ),
        "flags": ", ".join(f"{name}={value}" for name, value in flags.items()),
        "keras": f"backend {backend}, ordering {ordering}" * has_keras,
        "compiler": found["compiler"].partition("\n")[0] or "none on the PATH",
        "nvcc": _setting(r"release (\d+\.\d+)", found["nvcc"]),
        "card": f"{card}, driver {driver}" if card else "none that nvidia-smi shows",
    }
    facts = {"python": found["python"], "theano": theano * (len(theanos) == 1), "gpu": card, "driver": driver}
    facts |= {name: versions.get(name, "") for name in ("numpy", "pygpu")}
    signs = {
        "both-theanos": len(theanos) > 1 and f"{' and '.join(theanos)} are installed",
        "keras-set-to-tensorflow": has_keras and backend != "theano" and f"Keras's backend is {backend}",
        "keras-channels-last": has_keras
        and ordering in ("tf", "channels_last")
        and f"Keras's ordering is {ordering}",
        "no-card": not card and f"nvidia-smi shows no card, and the flag device is {device}",
        "compiler-not-installed": not found["compiler"] and not flags.get("cxx") and "g++ is not on the PATH",
        "pygpu-not-installed": device.startswith("cuda")
        and "pygpu" not in versions
        and f"device is {device}",
    }
    return Installation(
        {name: one_line(redact(text)) for name, text in summary.items() if text},
        {name: value for name, value in facts.items() if value},
        {name: one_line(line) for name, line in signs.items() if line},
        list(_misfits(versions, facts["theano"])),
    )
