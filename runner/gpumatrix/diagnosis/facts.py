"""The versions and the card that a log reveals, and what the catalog says of them together."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.scan import Match
from gpumatrix.results import predictions
from gpumatrix.results.records import Stack
from gpumatrix.util.versions import is_older, parts, series

NAMES = ("cuda", "cudnn", "theano", "gpu", "driver", "backend", "python", "numpy", "pygpu")
_END_OF_NAME = re.compile(r"\s(?:\((?!Pascal)|Off\b|On\b|WDDM\b|TCC\b|\s)|\.\.\.|\.(?:\s|$)|[,;|\"*`]")


@dataclass(frozen=True)
class Conflict:
    """Two of the log's facts that the catalog says cannot go together."""

    id: str  # for the conditions of readings
    cause: str
    says: str
    fact: str  # the one whose line shows it


@dataclass
class Facts:
    values: dict[str, str] = field(default_factory=dict)
    lines: dict[str, Match] = field(default_factory=dict)

    @property
    def card(self) -> Gpu | None:
        gpus = catalog.load().gpus
        return gpus.find(self.values.get("gpu", "")) or gpus.find(self.values.get("capability", ""))


def cudnn_version(text: str) -> str:
    """cuDNN's integer as a version: 5105 is 5.1.5, and 91002 is 9.10.2."""
    if not text.isdigit() or int(text) < 1000:
        return text
    major, rest = divmod(int(text), 10000 if int(text) >= 90000 else 1000)
    return f"{major}.{rest // 100}.{rest % 100}"


def _card_name(text: str) -> str:
    """The longest run of leading words that names a card, or else all that looks like the name."""
    text = _END_OF_NAME.split(text, maxsplit=1)[0]
    words = text.split()[:8]
    names = (" ".join(words[:count]) for count in range(len(words), 0, -1))
    return next((name for name in names if catalog.load().gpus.find(name)), text.split("\t")[0][:40].strip())


def _value(name: str, template: str, match: Match) -> str:
    if template in ("<text>", "<card>"):
        card = _card_name(match.text)
        return card if template == "<text>" or catalog.load().gpus.find(card) else ""
    if template == "<tenths>":  # nvrtc64_102.dll
        return f"{match.value[:-1]}.{match.value[-1]}"
    value = match.value if template == "<value>" else template
    return cudnn_version(value) if name == "cudnn" else value


def gather(matches: Mapping[str, Match], given: Mapping[str, str]) -> Facts:
    """Signs are tried in the catalog's order, the more reliable first. A later one may add digits."""
    facts = Facts({name: value for name, value in given.items() if value})
    for sign in rules.load().patterns.values():
        for name, template in sign.reveals.items():
            if sign.id not in matches or given.get(name):
                continue
            value = _value(name, template, matches[sign.id])
            if value and (name not in facts.values or value.startswith(f"{facts.values[name]}.")):
                facts.values[name], facts.lines[name] = value, matches[sign.id]
    if card := facts.card:
        facts.values["capability"] = card.capability
    releases = catalog.load().theano.get(facts.values.get("theano", ""), [])
    if releases and not releases[0].backends:
        facts.values.setdefault("backend", releases[0].backend)
    return facts


def _driver_conflicts(values: Mapping[str, str], card: Gpu | None) -> Iterator[Conflict]:
    cuda, driver, ceiling = (values.get(name, "") for name in ("cuda", "driver", "driver-cuda"))
    toolkits = catalog.load().toolkits.get(series(cuda), [])
    if toolkits and driver and is_older(driver, toolkits[-1].driver):
        says = f"CUDA {series(cuda)} needs driver {toolkits[-1].driver} or later; this one is {driver}."
        yield Conflict("driver-behind", "driver-too-old", says, "driver")
    elif cuda and ceiling and not driver and is_older(ceiling, series(cuda)):
        says = f"The driver goes up to CUDA {ceiling}; the toolkit is {series(cuda)}."
        yield Conflict("driver-behind", "driver-too-old", says, "driver-cuda")
    if card and driver and card.is_dropped_by(driver):
        says = f"The last driver branch for the {card.name} is {card.last_driver}; this one is {driver}."
        yield Conflict("driver-dropped-card", "no-gpu-visible", says, "driver")


def _stack_conflicts(values: Mapping[str, str], card: Gpu | None) -> Iterator[Conflict]:
    known = catalog.load()
    cuda, cudnn = series(values.get("cuda", "")), values.get("cudnn", "")
    theano, backend = values.get("theano", ""), values.get("backend", "")
    toolkits = known.toolkits.get(cuda, []) if "." in cuda else []
    # Without a card, judge on one that the toolkit suits, so that only the versions can conflict.
    gpu = card or Gpu("the card", toolkits[0].capability[-1] if toolkits else "9.0")
    stack = Stack(
        cuda=cuda if toolkits else "",
        cudnn=cudnn if parts(cudnn) else None,
        theano=theano,
        backend="old" if backend == "old" else "gpuarray" if backend and card else "",
    )
    for check in predictions.predict(stack, gpu):
        if check.status != "fail" or not check.cause:
            continue
        if check.name == "device":
            fact = "gpu" if check.cause == "arch-mismatch" else "cuda"
            yield Conflict(f"{fact}-unsupported", check.cause, check.detail, fact)
        elif not (theano.startswith("0.") and backend == "gpuarray"):  # the bounds are the old backend's
            yield Conflict("cudnn-unsupported", check.cause, check.detail, "cudnn")


def _cache_conflicts(values: Mapping[str, str]) -> Iterator[Conflict]:
    cuda, linked = series(values.get("cuda", "")), series(values.get("linked-cuda", ""))
    if (
        "." in cuda and linked and linked != cuda and parts(cuda) < (10, 1)
    ):  # later libraries keep their names
        says = f"The library is CUDA {linked}'s; the toolkit is {cuda}."
        yield Conflict("linked-elsewhere", "stale-cache", says, "linked-cuda")


def conflicts(facts: Facts) -> list[Conflict]:
    values, card = facts.values, facts.card
    return [*_stack_conflicts(values, card), *_driver_conflicts(values, card), *_cache_conflicts(values)]
