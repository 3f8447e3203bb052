"""python -m smoke.sweep: runs the cases on a card. Exits with 1 if a finding has no reason in reasons.py."""

import argparse
import json
import os
import re
import shutil
import signal
import sys
import tempfile
from fnmatch import fnmatchcase
from functools import partial

from smoke import device_run, driver, isolate, text
from smoke.sweep import reasons, steps

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_TIMEOUT = 1800  # seconds for a case


def _arguments():
    # type: () -> argparse.Namespace
    parser = argparse.ArgumentParser("sweep", description="Compares each GPU op of Theano with the CPU.")
    add = parser.add_argument
    add(
        "--only",
        action="append",
        metavar="GLOB",
        help="the cases to run, such as 'layers.*'; may be repeated",
    )
    add("--card", type=int, default=0, metavar="N", help="the card's number; default: 0")
    add("--no-cudnn", action="store_true", help="leaves out cuDNN's ops")
    add("--cache", metavar="FOLDER", help="keeps the compiled modules for another run")
    add("--out", metavar="FILE", help="gets the findings, as JSON, after each case")
    add("--verbose", action="store_true", help="prints each case's own output")
    return parser.parse_args()


def _required(outcome):
    # type: (isolate.Outcome) -> Any
    if outcome.status != "pass":
        raise EnvironmentError(outcome.detail or text.telling_line(outcome.output))
    return outcome.value


def _run_case(name, start, release, verbose):
    # type: (str, steps.Start, str, bool) -> dict[str, Any]
    started, outcome = isolate.clock(), isolate.run(partial(steps.run_case, name, start), _TIMEOUT)
    shutil.rmtree(os.path.join(start.cache, "modules", "lock_dir"), ignore_errors=True)
    found = outcome.value  # type: dict[str, Any]
    if outcome.status != "pass":
        doing = re.findall("(?m)^(?:compiling|running) .*", outcome.output) or ["starting"]
        why = "%s %s" % (outcome.detail, outcome.output.strip().rpartition("\n")[2])
        found = {"ops": [], "calls": 0, "findings": ["%s stopped while %s. %s" % (name, doing[-1], why)]}
    findings = found.pop("findings")
    found["faults"] = [finding for finding in findings if not reasons.for_finding(finding, release)]
    found["explained"] = [finding for finding in findings if finding not in found["faults"]]
    facts = name, "fail" if found["faults"] else "pass", isolate.clock() - started, found["calls"]
    text.say("%-34s %s %6.1f s %5d calls" % facts)
    for line in found["faults"] + (outcome.output.splitlines() if verbose else []):
        text.say("    " + line)
    return found


def coverage(ops, cases):
    # type: (list[str], dict[str, Any]) -> dict[str, list[str]]
    covered = set(ops) & {op for case in cases.values() for op in case["ops"]}
    rest = sorted(set(ops) - covered)
    return {
        "covered": sorted(covered),
        "left_out": [op for op in rest if reasons.for_op(op)],
        "without_a_case": [op for op in rest if not reasons.for_op(op)],
    }


def sweep(arguments, cache):
    # type: (argparse.Namespace, str) -> bool
    card = _required(isolate.run(partial(driver.describe, arguments.card), 120))
    if card["fault"]:
        raise EnvironmentError(card["fault"])
    setup = _required(isolate.run(partial(steps.observe, cache), _TIMEOUT))
    release = setup["versions"]["theano"]
    device = device_run.theano_device("cuda", setup["backend"], arguments.card)
    start = steps.Start(setup, cache, device, not arguments.no_cudnn and setup["cudnn_enabled"] != "False")
    ops, names = _required(isolate.run(partial(steps.survey, start), _TIMEOUT))
    cudnn = start.cudnn
    chosen = [name for name in names if any(fnmatchcase(name, glob) for glob in arguments.only or ["*"])]
    if not chosen:
        raise EnvironmentError("--only matches no case. The cases are %s." % ", ".join(names))
    text.say("Theano %s on %s, %s cuDNN." % (release, card["name"], "with" if cudnn else "without"))
    result = {"theano": release, "card": card, "cudnn": cudnn, "cases": {}}  # type: dict[str, Any]
    for name in chosen:
        result["cases"][name] = _run_case(name, start, release, arguments.verbose)
        if len(result["cases"]) == len(names):
            result.update(coverage([op for op in ops if cudnn or "Dnn" not in op], result["cases"]))
        if arguments.out:
            with open(arguments.out, "w") as stream:
                json.dump(result, stream, indent=1, sort_keys=True)
    counts = [sum(len(case[key]) for case in result["cases"].values()) for key in ("faults", "explained")]
    text.say("%d cases: %d faults, and %d differences with a reason." % tuple([len(chosen)] + counts))
    if "covered" in result:
        text.say("%d ops covered, and %d left out." % (len(result["covered"]), len(result["left_out"])))
    for op in result.get("without_a_case", []):
        text.say("%s has no case that uses each of its outputs, and no reason in reasons.py." % op)
    return not counts[0] and not result.get("without_a_case")


def main():
    # type: () -> int
    arguments, scratch = _arguments(), tempfile.mkdtemp(prefix="sweep-")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["TMPDIR"] = tempfile.tempdir = scratch  # compilers and Theano leave files behind
    try:
        return 0 if sweep(arguments, os.path.abspath(arguments.cache or scratch)) else 1
    except EnvironmentError as error:
        sys.stderr.write("error: %s\n" % error)
        return 3
    except KeyboardInterrupt:
        return 130
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main())
