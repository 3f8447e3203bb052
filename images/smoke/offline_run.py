"""What can be learned with no card: the checks on a CPU, the compilers' answers and the libraries' code."""

from functools import partial

from smoke import fatbin, settings, steps
from smoke.checks import FAILED, OWN
from smoke.evidence import measurement, renamed
from smoke.libraries import TITLES
from smoke.session import measured

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401

    from smoke.checks import CheckSpec  # noqa: F401
    from smoke.evidence import Measurement  # noqa: F401
    from smoke.session import Session  # noqa: F401

_OLDEST_FOR_CUDNN = 30  # below this capability Theano leaves cuDNN alone


def warm_up(session):
    # type: (Session) -> None
    """Imports Theano here, now that a child has shown it to be safe, so that later steps start at once."""
    settings.for_cpu(session.cache("host"))
    steps.import_for_later_steps("smoke.backends")


def run_on_cpu(session, setup, checks):
    # type: (Session, dict[str, Any], Sequence[CheckSpec]) -> None
    for check in checks:
        outcome = session.run(partial(steps.on_cpu, check.name, setup))
        session.keep(check.name + " on the CPU", [measured(check.name, "cpu", outcome)])


def _probe(session, name, route, setup, arches):
    # type: (Session, str, str, dict[str, Any], list[str]) -> list[str]
    """Return the architectures for which it did not fail."""
    outcome = session.run(partial(steps.probe, name, route, setup, arches))
    entries = outcome.value if outcome.status == "pass" else [measured(name, "compile", outcome)]
    session.keep(name + " compiled", entries)
    failed = {entry["arch"] for entry in entries if entry["status"] in FAILED}
    return [] if outcome.status != "pass" else [arch for arch in arches if arch not in failed]


def run_compilers(session, setup, arches, checks):
    # type: (Session, dict[str, Any], list[str], Sequence[CheckSpec]) -> None
    accepted = _probe(session, "device", OWN, setup, arches)
    for check in checks if accepted else ():
        if setup["backend"] in check.compiled_for and (setup["cudnn"] or not check.needs_cudnn):
            for route in check.routes if setup["cudnn"] else [OWN]:
                _probe(session, check.name, route, setup, accepted)


def _also_through_cudnn(session, entries):
    # type: (Session, list[Measurement]) -> list[Measurement]
    """Return cuDNN's failures again, for each check that Theano gave to cuDNN unasked."""
    names = {entry["name"] for entry in session.report.measurements if entry["through_cudnn"]}
    failures = [e for e in entries if e["status"] in FAILED and int(e["arch"] or 0) >= _OLDEST_FOR_CUDNN]
    return [renamed(entry, name) for entry in failures for name in sorted(names - {entry["name"]})]


def read_libraries(session, found, arches, checks):
    # type: (Session, dict[str, dict[str, Any]], list[str], Sequence[CheckSpec]) -> None
    for library, facts in sorted(found.items()):
        title = TITLES[library]
        names = [c.name for c in checks if c.library == library or (library == "cudnn" and c.needs_cudnn)]
        if not names:
            continue
        if "error" in facts:
            entries = [measurement(n, "fail", "compile", facts["error"], cause=facts["cause"]) for n in names]
        else:
            outcome = session.run(partial(fatbin.inspect, facts["files"]))
            code = outcome.value or {"native": [], "ptx": [], "whole": False}
            # gemm is one call into cuBLAS; the other checks have more to them than their library.
            entries = [fatbin.measure(n, title, code, arch, n == "gemm") for n in names for arch in arches]
            entries += _also_through_cudnn(session, entries) if library == "cudnn" else []
        session.keep(title + "'s code", entries, status="read")
