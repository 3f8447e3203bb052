"""What can be learned with no card: the checks on a CPU, the compilers' answers and the libraries' code."""

import importlib
from functools import partial

from smoke import fatbin, settings, steps
from smoke.evidence import CHECKS, FAILED, measurement
from smoke.libraries import TITLES
from smoke.session import measured

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401

    from smoke.session import Session  # noqa: F401

ON_CPU = tuple(name for name in CHECKS if name not in ("conv-cudnn", "curand-pressure"))
_PROBES = {
    "gpuarray": ("reduce", "conv-gemm", "conv-cudnn", "mrg"),
    "old": ("reduce", "conv-gemm", "conv-cudnn", "curand"),
}
_USERS = {"cublas": ("gemm", "conv-gemm"), "cudnn": ("conv-cudnn",), "curand": ("curand",)}


def warm_up(session):
    # type: (Session) -> None
    """Imports Theano here, now that a child has shown it to be safe, so that later steps start at once."""
    settings.for_cpu(session.cache("host"))
    importlib.import_module("smoke.cases")


def run_on_cpu(session, setup, names):
    # type: (Session, dict[str, Any], Sequence[str]) -> None
    for name in names:
        outcome = session.run(partial(steps.on_cpu, name, setup))
        session.keep(name + " on the CPU", [measured(name, "cpu", outcome)])


def _probe(session, name, setup, arches):
    # type: (Session, str, dict[str, Any], list[str]) -> list[str]
    """The architectures for which it did not fail."""
    outcome = session.run(partial(steps.probe, name, setup, arches))
    entries = outcome.value if outcome.status == "pass" else [measured(name, "compile", outcome)]
    session.keep(name + " compiled", entries)
    failed = {entry["arch"] for entry in entries if entry["status"] in FAILED}
    return [] if outcome.status != "pass" else [arch for arch in arches if arch not in failed]


def run_compilers(session, setup, arches):
    # type: (Session, dict[str, Any], list[str]) -> None
    accepted = _probe(session, "device", setup, arches)
    for name in _PROBES[setup["backend"]] if accepted else ():
        if name != "conv-cudnn" or setup["cudnn"]:
            _probe(session, name, setup, accepted)


def read_libraries(session, found, arches):
    # type: (Session, dict[str, dict[str, Any]], list[str]) -> None
    for library in sorted(set(_USERS) & set(found)):
        title, facts, checks = TITLES[library], found[library], _USERS[library]
        if "error" in facts:
            entries = [
                measurement(c, "fail", "compile", facts["error"], cause=facts["cause"]) for c in checks
            ]
        else:
            outcome = session.run(partial(fatbin.inspect, facts["files"]))
            code = outcome.value or {"native": [], "ptx": [], "whole": False}
            # gemm is one call into cuBLAS; the other checks have more to them than their library.
            entries = [fatbin.measure(c, title, code, arch, c == "gemm") for c in checks for arch in arches]
        session.keep(title + "'s code", entries, status="read")
