"""Explains an error that no pattern knows by where it arose."""

import re
from collections.abc import Iterator

from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.mismatches import CAUSE as MISMATCH
from gpumatrix.diagnosis.mismatches import package_of
from gpumatrix.diagnosis.rules import Interpretation
from gpumatrix.diagnosis.scan import Match, Scan

WEIGHT = 48  # enough to stand alone, and under that of any message which is likely to name the cause
_OF_THE_GPU = re.compile(r"[\\/](gpuarray|sandbox[\\/]+cuda|pygpu)[\\/]")
_OF_SHAPES = re.compile(r"(?i)shape|dimension|stack size|ndim|channel")
_OF_THE_HOST = re.compile(r"KeyError|MemoryError|Errno|PermissionError|(?i:tkinter)|TclError")
_OF_A_NAME = re.compile(r"cannot import name|has no attribute|No module named")


def _fix_of(pattern: str) -> str:
    return rules.load().patterns[pattern].means[0].fix


def _of_a_tool(line: str) -> Interpretation:
    """Interpret the first error of a compiler or a linker."""
    if re.search(
        r"No space left|quota exceeded|Killed|Cannot allocate|out of memory|Permission denied", line
    ):
        fix = "Free disk space or memory, or set base_compiledir and TMPDIR to a folder that you can write."
        return Interpretation("The host stopped the compiler.", note="own-code", fix=fix)
    is_linker = bool(re.search(r"\bld(64|\.\w+)?:|Undefined symbols", line))
    if is_linker and (library := re.search(r"(?:lib|-l)(cudnn|cublas|cudart|curand|nvrtc)", line)):
        fix = (
            f"Install {library[1]} again, for this system and processor, and keep the links among its files."
        )
        cause = "cudnn-missing" if library[1] == "cudnn" else "cuda-library-missing"
        return Interpretation(f"The linker cannot use {library[1]}'s library.", cause, WEIGHT, fix=fix)
    if re.search(r"(?i)cudnn", line):
        return Interpretation("The compiler stumbles over cuDNN.", "cudnn-version", WEIGHT)
    if re.search(r"\b(_?Py[A-Z_]\w+|NPY_\w+|npy_\w+)", line) and "undefined reference" not in line:
        says = "Theano's generated C uses a part of Python or NumPy that this release has changed."
        return Interpretation(says, MISMATCH, WEIGHT)
    tool = "linker" if is_linker else "compiler"
    return Interpretation(
        f"The {tool} failed on one of Theano's modules, and this line is its first complaint.",
        "host-compiler",
        WEIGHT,
        fix=(
            f"Give Theano a {tool} that suits this system and this Python: name another g++ in its flag "
            "cxx, such as /usr/bin/g++ or conda's gxx, take your own options out of gcc.cxxflags, and delete "
            "~/.theano."
        ),
        windows={"fix": "Run conda install m2w64-toolchain libpython, and put that g++ first on PATH."},
        macos={
            "fix": f"Use Apple's {tool}, since conda's often cannot read a newer SDK: set Theano's flag "
            "cxx=/usr/bin/clang++. If that fails too, reinstall the Command Line Tools."
        },
    )


def _of_an_import(error: Match) -> Interpretation:
    """Interpret an error that arose while an installed package was being imported."""
    libraries = error.place.libraries
    outer, inner = (package_of(name) or name for name in (libraries[0], libraries[-1]))
    is_theanos = "theano" in error.line or error.imported == "theano"
    if libraries[-1] == "theano" and _OF_A_NAME.search(error.line) and is_theanos:
        says = "Theano misses a name in its own files, so two releases are mixed in its folder."
        return Interpretation(says, MISMATCH, 74, fix=_fix_of("both-theanos"), stack_helps=False)
    if missing := re.search(r"No module named '?(\w+)'?$", error.line):
        says = f"{inner} imports {missing[1]}, which this Python lacks."
        fix = f"Install the {package_of(missing[1]) or missing[1]} of {inner}'s date, or upgrade {outer}."
        return Interpretation(says, MISMATCH, WEIGHT, fix=fix, stack_helps=False)
    if _OF_THE_GPU.search(error.place.file) and libraries[-1] == "theano":
        says = "This Theano's own GPU backend fails as it is imported, before it reaches a card."
        fix = (
            "Uninstall Theano until no copy is left, and install a release in place of a commit or a mixture."
        )
        return Interpretation(says, "theano-version", WEIGHT, fix=fix)
    within = "" if outer == inner else f", in {inner}"
    return Interpretation(
        f"The import of {outer} failed{within}, before any of the program's own code ran.",
        MISMATCH,
        WEIGHT,
        fix=(
            f"{inner} does not suit this Python, this processor or a package beside it. In a fresh "
            f"environment, upgrade {outer} to the last release of its series, with a Python and a NumPy of "
            "that date."
        ),
        stack_helps=False,
    )


def _of_a_library(error: Match) -> Interpretation:
    """Interpret an error that an installed package raised as the program ran."""
    libraries, file = error.place.libraries, error.place.file
    if "keras" in libraries and _OF_SHAPES.search(error.line):
        return Interpretation(
            "A shape does not fit inside Keras. Code for Theano mostly puts channels first, and Keras last.",
            note="own-code",
            fix=_fix_of("keras-weights"),
        )
    if _OF_THE_GPU.search(file):
        says = "The error arose in Theano's GPU backend."
        fix = "If the program runs with device=cpu, the stack is at fault, and `gpumatrix check` says where."
        return Interpretation(says, note="remark", fix=fix)
    name = "".join(libraries[-1:])
    name = package_of(name) or name or "Python's own library"
    return Interpretation(
        f"The error arose inside {name}, and not in a line of the program.",
        note="remark",
        fix=(
            "Check what the program's last frame passes to it. If the code once ran, it was written for "
            "other releases, which `gpumatrix revive FOLDER --out revived` finds."
        ),
    )


def _is_theanos(tool_error: Match, error: Match | None) -> bool:
    """Whether a tool's complaint is what stopped Theano, and not an earlier build's or a passing one."""
    is_later = error and error.number > tool_error.number and error.place.file
    return not (error and is_later) or "theano" in error.place.libraries or "ompil" in error.line


def _suggests_a_mismatch(error: Match) -> bool:
    """Whether an import of a known library failed, and not for the user's keys, files or memory."""
    is_known = any(package_of(name) or name == "pygpu" for name in error.place.libraries)
    return error.place.importing and is_known and not _OF_THE_HOST.search(error.line)


def interpret(scan: Scan) -> Iterator[tuple[str, Interpretation, Match]]:
    """Yield what the place of a log's error suggests, with the rule's name and the line that matters."""
    error = scan.last_error
    if scan.tool_error and _is_theanos(scan.tool_error, error):
        yield "place-compiler", _of_a_tool(scan.tool_error.line), scan.tool_error
    elif not error or "KeyboardInterrupt" in error.line:
        return
    elif re.search(r"compiledir_|\.theano[\\/]", f"{error.line} {error.place.file}"):
        says = "The error is about a file in Theano's compile folder, which a crash or another set-up spoilt."
        yield "place-cache", Interpretation(says, "stale-cache", WEIGHT), error
    elif error.place.in_library and _suggests_a_mismatch(error):
        yield "place-import", _of_an_import(error), error
    elif error.place.in_library:
        yield "place-library", _of_a_library(error), error
