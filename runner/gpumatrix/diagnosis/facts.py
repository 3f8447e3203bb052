"""Extracts the versions and the GPU from a log, and checks them against the catalog."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.conditions import holds
from gpumatrix.diagnosis.scan import Match
from gpumatrix.results import predictions
from gpumatrix.results.records import Stack
from gpumatrix.util import versions
from gpumatrix.util.versions import is_older, parts, series

NAMES = ("cuda", "cudnn", "theano", "gpu", "driver", "backend", "python", "numpy", "pygpu")
_END_OF_NAME = re.compile(r"\s(?:\((?!Pascal)|Off\b|On\b|WDDM\b|TCC\b|\s)|\.\.\.|\.(?:\s|$)|[,;|\"*`]")

_PATCHED = (
    "patched-name | patched-message",
    "old-banner & cuda >= 11 & nvcc-banner | old-banner & cudnn >= 9",  # a stock one cannot start there
    "own-stack & cudnn-banner & cudnn >= 8",  # a stock release would have warned
)


@dataclass(frozen=True)
class Conflict:
    """Two facts of a log that the catalog says are incompatible."""

    id: str  # for the `when` and `unless` conditions of interpretations
    cause: str
    message: str
    fact: str  # the fact whose line is quoted for it


@dataclass
class Facts:
    """What a log says about its stack, by name, and the line that each value came from."""

    values: dict[str, str] = field(default_factory=dict)
    lines: dict[str, Match] = field(default_factory=dict)

    @property
    def gpu(self) -> Gpu | None:
        """Return the catalog's GPU for the name or capability in the log, or None."""
        gpus = catalog.load().gpus
        return gpus.find(self.values.get("gpu", "")) or gpus.find(self.values.get("capability", ""))


def cudnn_version(text: str) -> str:
    """Convert cuDNN's integer to a version: 5105 is 5.1.5, and 91002 is 9.10.2. Other text is unchanged."""
    if not text.isdigit() or int(text) < 1000:
        return text
    major, rest = divmod(int(text), 10000 if int(text) >= 90000 else 1000)
    return f"{major}.{rest // 100}.{rest % 100}"


def _gpu_name(text: str) -> str:
    """Return the longest run of leading words that names a GPU, or else all that looks like a name."""
    text = _END_OF_NAME.split(text, maxsplit=1)[0]
    words = text.split()[:8]
    names = (" ".join(words[:count]) for count in range(len(words), 0, -1))
    return next((name for name in names if catalog.load().gpus.find(name)), text.split("\t")[0][:40].strip())


def _value(name: str, template: str, match: Match) -> str:
    """Return the value of a fact, given its template in a pattern's `reveals`."""
    if template in ("<text>", "<card>"):
        gpu = _gpu_name(match.text)
        return gpu if template == "<text>" or catalog.load().gpus.find(gpu) else ""
    if template == "<tenths>":  # nvrtc64_102.dll
        return f"{match.value[:-1]}.{match.value[-1]}"
    value = match.value if template == "<value>" else template
    return cudnn_version(value) if name == "cudnn" else value


def _shows_patches(matches: Mapping[str, Match], values: Mapping[str, str]) -> bool:
    """Whether the log says that Theano is a patched release, or shows what only such a release does."""
    return any(holds(condition, matches, values) for condition in _PATCHED) and (
        "cudnn-more-recent" not in matches or "patched-message" in matches or "patched-name" in matches
    )


def _mark_patched(values: dict[str, str]) -> None:
    """Replace the version of Theano with that of the patched release that the log must come from."""
    # 0.9 names itself as it starts its old backend, and the fork by its paths.
    default = {"old": "0.8", "gpuarray": "1.0"}.get(values.get("backend", ""), "")
    for release in (each for releases in catalog.load().theano.values() for each in releases if each.patches):
        if versions.matches(values.get("theano", default), release.stock):
            values["theano"] = release.version
            return


def gather_facts(
    matches: Mapping[str, Match], overrides: Mapping[str, str], installed: Mapping[str, str]
) -> Facts:
    """Return the facts that the matches reveal, unless they are `overrides` or were found `installed`.

    Patterns are tried in the catalog's order, the more reliable first. A later one may only add digits to a
    version.
    """
    given = {**installed, **{name: value for name, value in overrides.items() if value}}
    facts = Facts(dict(given))
    for pattern in rules.load().patterns.values():
        for name, template in pattern.reveals.items():
            if pattern.id not in matches or name in given:
                continue
            value = _value(name, template, matches[pattern.id])
            if value and (name not in facts.values or value.startswith(f"{facts.values[name]}.")):
                facts.values[name], facts.lines[name] = value, matches[pattern.id]
    if gpu := facts.gpu:
        facts.values["capability"] = gpu.capability
    if not overrides.get("theano") and _shows_patches(matches, facts.values):
        _mark_patched(facts.values)
    release = catalog.load().theano_named(facts.values.get("theano", ""))
    if release.backend and not release.backends:
        facts.values.setdefault("backend", release.backend)
    return facts


def _driver_conflicts(values: Mapping[str, str], gpu: Gpu | None) -> Iterator[Conflict]:
    cuda, driver, max_cuda = (values.get(name, "") for name in ("cuda", "driver", "driver-cuda"))
    toolkits = catalog.load().toolkits.get(series(cuda), [])
    if toolkits and driver and is_older(driver, toolkits[-1].driver):
        message = f"CUDA {series(cuda)} needs driver {toolkits[-1].driver} or later; this one is {driver}."
        yield Conflict("driver-behind", "driver-too-old", message, "driver")
    elif cuda and max_cuda and not driver and is_older(max_cuda, series(cuda)):
        message = f"The driver goes up to CUDA {max_cuda}; the toolkit is {series(cuda)}."
        yield Conflict("driver-behind", "driver-too-old", message, "driver-cuda")
    if gpu and driver and gpu.is_dropped_by(driver):
        message = f"The last driver branch for the {gpu.name} is {gpu.last_driver}; this one is {driver}."
        yield Conflict("driver-dropped-card", "no-gpu-visible", message, "driver")


def _stack_conflicts(values: Mapping[str, str], gpu: Gpu | None) -> Iterator[Conflict]:
    cuda, cudnn = series(values.get("cuda", "")), values.get("cudnn", "")
    theano, backend = values.get("theano", ""), values.get("backend", "")
    toolkits = catalog.load().toolkits.get(cuda, []) if "." in cuda else []
    # If the log names no GPU, assume one that the toolkit supports, so that only the versions can conflict.
    target = gpu or Gpu("the card", toolkits[0].capability[-1] if toolkits else "9.0")
    stack = Stack(cuda=cuda if toolkits else "", cudnn=cudnn if parts(cudnn) else None, theano=theano)
    if backend == "old":
        stack = stack.model_copy(update={"backend": "old"})
    elif backend and gpu:
        stack = stack.model_copy(update={"backend": "gpuarray"})
    for check in predictions.predict(stack, target):
        # A release that cannot start is left to the patterns: most of its users never ask for a GPU.
        if check.status != "fail" or not check.cause or check.cause == "theano-version":
            continue
        if check.name == "device":
            fact = "gpu" if check.cause == "arch-mismatch" else "cuda"
            yield Conflict(f"{fact}-unsupported", check.cause, check.detail, fact)
        elif not (theano.startswith("0.") and backend == "gpuarray"):  # the bounds are the old backend's
            yield Conflict("cudnn-unsupported", check.cause, check.detail, "cudnn")


def _cache_conflicts(values: Mapping[str, str]) -> Iterator[Conflict]:
    cuda, linked = series(values.get("cuda", "")), series(values.get("linked-cuda", ""))
    # From CUDA 10.1 on, libraries keep their names between releases.
    if "." in cuda and linked and linked != cuda and parts(cuda) < (10, 1):
        message = f"The library is CUDA {linked}'s; the toolkit is {cuda}."
        yield Conflict("linked-elsewhere", "stale-cache", message, "linked-cuda")


def find_conflicts(facts: Facts) -> list[Conflict]:
    """Return every incompatibility among the facts."""
    values, gpu = facts.values, facts.gpu
    return [*_stack_conflicts(values, gpu), *_driver_conflicts(values, gpu), *_cache_conflicts(values)]
