"""Prints, as JSON, what a maintainer would ask about this interpreter. It runs on Python 2.7 and 3.

It imports no installed package and writes nothing: importing Theano would compile, and could fail.
"""

import json
import os
import re
import subprocess
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_METADATA = re.compile(r"([\w.]+?)-(\d[\w.+!]*?)(-py[\d.]+(-[\w.-]+)?)?\.(dist-info|egg-info|egg)$")


def _packages():
    # type: () -> list[tuple[str, str, str]]
    """Every name and version on the path, with its folder, in its order. One name may come twice."""
    folders = [folder for folder in sys.path[1:] if os.path.isdir(folder) and os.access(folder, os.R_OK)]
    return [
        (found.group(1), found.group(2), folder)
        for folder in folders
        for found in map(_METADATA.match, [os.path.basename(folder)] + sorted(os.listdir(folder)))
        if found
    ]


def _text(path):
    # type: (str) -> str
    try:
        with open(os.path.expanduser(path), "rb") as stream:
            return stream.read(1 << 16).decode("utf-8", "replace")
    except EnvironmentError:
        return ""


def _output(*command):
    # type: (*str) -> str
    try:
        return subprocess.check_output(command, stderr=subprocess.STDOUT).decode("utf-8", "replace")
    except (EnvironmentError, subprocess.CalledProcessError):
        return ""


def describe():
    # type: () -> dict[str, Any]
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    theanorcs = os.environ.get("THEANORC", os.pathsep.join(["~/.theanorc", "~/.theanorc.txt"]))
    return {
        "python": "%d.%d.%d" % sys.version_info[:3],
        "packages": _packages(),
        "theanorc": "\n".join(map(_text, theanorcs.split(os.pathsep))),
        "flags": os.environ.get("THEANO_FLAGS", ""),
        "keras": _text(os.path.join(os.environ.get("KERAS_HOME", "~/.keras"), "keras.json")),
        "keras_backend": os.environ.get("KERAS_BACKEND", ""),
        "compiler": _output("g++", "--version") or _output("clang++", "--version"),
        "nvcc": _output("nvcc", "--version"),
        "cards": _output("nvidia-smi", "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"),
    }


if __name__ == "__main__":
    print("\ngpumatrix: " + json.dumps(describe()))
