"""python -m smoke.portable [OPTIONS]: what the archive's `run` calls."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile

from smoke import driver, isolate, text
from smoke.libraries import program
from smoke.portable import finding, record

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_EXIT = {"error": 3, "broken": 1, "partial": 1}


def _matching(pattern, example):
    # type: (str, str) -> Any
    def value(word):
        # type: (str) -> str
        if not re.match("(?:%s)$" % pattern, word):
            raise argparse.ArgumentTypeError("%r is not like %s" % (word, example))
        return word

    return value


def _arguments():
    # type: () -> argparse.Namespace
    parser = argparse.ArgumentParser("run", description="Tests Theano 1.0.5-patched on this host's CUDA.")
    add = parser.add_argument
    add("--out", default="results.json", metavar="FILE", help="default: results.json")
    devices = _matching(r"cpu|cuda[0-9]{0,3}|opencl[0-9]+:[0-9]+", "cuda, cuda1, opencl0:0 or cpu")
    add("--device", type=devices, help="cuda, cuda1, opencl0:0 or cpu; default: the first card, if any")
    arches = _matching("sm_[1-9][0-9]{1,2}", "sm_90")
    add("--gpu", type=arches, action="append", default=[], metavar="sm_XY", help="also compile for this card")
    add("--cuda", metavar="FOLDER", help="a toolkit, or a site-packages with NVIDIA's wheels")
    add("--cudnn", metavar="FOLDER", help="the same for cuDNN, or `none`")
    arguments = parser.parse_args()
    for folder in (arguments.cuda, arguments.cudnn != "none" and arguments.cudnn):
        if folder and not os.path.isdir(folder):
            parser.error("%s is not a folder" % folder)
    if os.path.isdir(arguments.out) or not os.access(
        os.path.dirname(os.path.abspath(arguments.out)), os.W_OK
    ):
        parser.error("cannot write %s; give --out a file in a folder that can be written" % arguments.out)
    return arguments


def _find(arguments, needs_cuda):
    # type: (argparse.Namespace, bool) -> finding.Found
    if not program("g++"):
        raise finding.Missing("There is no g++ on the PATH, and Theano compiles every op with it.")
    found = finding.Found()
    if not (needs_cuda or arguments.cuda):
        return found
    usual = finding.usual_places()
    found.add_cuda([arguments.cuda] if arguments.cuda else usual)
    if arguments.cudnn != "none":
        try:
            found.add_cudnn([arguments.cudnn] if arguments.cudnn else [found.roots["CUDA"]] + usual, usual)
        except finding.Missing as lack:
            raise finding.Missing("%s\nTo test without cuDNN, give --cudnn none." % lack)
    return found


def _environment(found, work):
    # type: (finding.Found, str) -> dict[str, str]
    """Links to what was found, in the layout that Theano expects, and none of the user's Theano settings."""
    libraries, prefix = os.path.join(work, "lib64"), sys.prefix
    os.mkdir(libraries)
    for name, path in found.libraries.items():
        os.symlink(path, os.path.join(libraries, name))
    headers = [os.path.join(work, "include%d" % index) for index in range(len(found.headers))]
    for link, folder in zip(headers, found.headers):
        os.symlink(folder, link)
    flags = ["cuda.root=" + work, "blas.ldflags=-L%s/lib -lblas" % prefix]
    if headers:
        flags += ["dnn.include_path=" + headers[0], "cuda.include_path=" + headers[1]]
        flags += ["dnn.library_path=" + libraries, "dnn.bin_path=" + libraries]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("THEANO", "PYTHON"))
    }
    environment.update(THEANO_FLAGS=",".join(flags), THEANORC=os.devnull)
    for name, folders in (
        ("LD_LIBRARY_PATH", [libraries]),
        ("LIBRARY_PATH", [libraries, prefix + "/lib"]),
        ("CPATH", headers + [prefix + "/include"]),
    ):
        environment[name] = ":".join(folders + list(filter(None, [os.environ.get(name)])))
    return environment


def _run_suite(job, found, work):
    # type: (dict[str, Any], finding.Found, str) -> tuple[dict[str, Any], str]
    command, log = [sys.executable, "-I", "-m", "smoke", json.dumps(job), work], text.Capped()
    suite = subprocess.Popen(
        command, env=_environment(found, work), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    for line in suite.stdout or []:
        log.add(line)
        text.say(text.decode(line).rstrip("\n"))
    suite.wait()
    with open(os.path.join(work, "report.json")) as report:
        return json.load(report), log.text()


def _sees_a_card():
    # type: () -> bool
    return "capability" in (isolate.run(lambda: driver.describe(0), 120).value or {})


def main(work):
    # type: (str) -> int
    arguments = _arguments()
    device = arguments.device or ("cuda" if _sees_a_card() else "cpu")
    on_card = device.startswith("cuda")
    found = _find(arguments, on_card or bool(arguments.gpu))
    notes = ["%s is the host's, from %s." % item for item in sorted(found.roots.items())]
    for note in notes:
        text.say(note)
    job = {
        "device": "cuda" if on_card else None if device == "cpu" else device,
        "ordinal": int(device[4:] or 0) if on_card else 0,
        "targets": [name[3:] for name in arguments.gpu],
        "probe": bool(arguments.gpu) or not on_card,
        "cudnn": "cuDNN" in found.roots,
    }
    report, log = _run_suite(job, found, work)
    results = record.results(report, device, {"log": log, "notes": notes})
    with open(arguments.out + ".partial", "w") as stream:
        json.dump(results, stream, indent=1)
    os.rename(arguments.out + ".partial", arguments.out)
    for result in results["results"]:
        reason = ". " + result["failure"]["message"] if result["failure"] else ""
        text.say("%s on %s: %s%s" % (result["cell"], result["gpu"], result["verdict"], reason))
    text.say("Wrote %s. Merge it with `gpumatrix report`." % arguments.out)
    return max(_EXIT.get(result["verdict"], 0) for result in results["results"])


if __name__ == "__main__":
    scratch = tempfile.mkdtemp(prefix="gpumatrix-")
    try:
        sys.exit(main(scratch))
    except (finding.Missing, EnvironmentError) as problem:
        sys.stderr.write("error: %s\n" % problem)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
