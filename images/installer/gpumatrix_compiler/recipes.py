"""Quicker commands for the module that a command makes.

Every release is spared debugging information and the parsing of the two headers that each module starts
with, which changes none of its code. In a patched release the host's part of a GPU module is optimised less,
since it only launches kernels, and nvcc is called as seldom as can be, since its time is nearly all headers.
"""

import re

from .command import RPATH, find_program, portable

MYPY = False
if MYPY:
    from typing import Sequence  # noqa: F401

    from .command import Command  # noqa: F401

HEADER_NAME, HEADER = "common.h", b"#include <Python.h>\n#include <iostream>\n"
_DEVICE_CODE = re.compile(b"__global__|__device__|__host__|__constant__|<<<|__CUDA_?(CC|ARCH)__")
_INCLUDE = re.compile(b'(?m)^\\s*#\\s*include\\s*[<"]([^>"]*)')
# Those that mean the same to g++ as to nvcc. An op's own header may have kernels.
_KNOWN_HEADERS = set(
    b"Python.h iostream theano_mod_helper.h cuda_ndarray.cuh cudnn.h cudnn_helper.h curand.h math.h stdio.h "
    b"stdint.h numpy/arrayobject.h numpy/arrayscalars.h".split()
)
_FOR_DEVICE_CODE = ("-gencode", "-use_fast_math", "--use_fast_math")
_FOR_LINKING = ("-shared", "-l", "-L", "-Wl,")
# A file holds the kernels of all the modules that were joined, and before CUDA 12 a card loads them all.
MOST_JOINED = 8
_MARK = b"////  Support Code"  # ends the includes of a module that Theano has generated
_NAMES_OF_EACH = (b"instantiate", b"MyMethods", b"moduledef")


class Recipe(object):
    """One command. `header` is text for g++ to have precompiled, and to read before the source."""

    def __init__(self, program, flags, source_name, source, header=b""):
        # type: (str, Sequence[str], str, bytes, bytes) -> None
        self.program, self.flags, self.header = program, list(flags), header
        self.source_name, self.source = source_name, source

    def files(self):
        # type: () -> dict[str, bytes]
        """Return what the command needs in its folder, by name."""
        rpath = "-rpath=" + ":".join(flag[len(RPATH) :] for flag in self.flags if flag.startswith(RPATH))
        return {
            "rpath": re.sub(r"""([\s'"\\])""", r"\\\1", rpath).encode(),
            HEADER_NAME: self.header,
            self.source_name: self.source,
        }

    def for_header(self):
        # type: () -> Recipe
        flags = [flag for flag in self.flags if not flag.startswith(_FOR_LINKING + ("-Wno-",))]
        return Recipe(self.program, flags + ["-x", "c++-header"], "header.h", self.header)

    def kind_to_join(self):
        # type: () -> tuple[bytes, tuple[str, ...]] | None
        """Return a value that is equal for modules that nvcc can take as one source, or None.

        Those are elementwise ops and reductions: Theano puts the module's hash in each name of theirs.
        """
        includes, _, code = self.source.partition(_MARK)
        kernels = re.findall(b"__global__\\s+void\\s+(\\w+)", code)
        is_plain = self.program.endswith("nvcc") and not re.search(b"(?m)^\\s*#\\s*(if|include|pragma)", code)
        if is_plain and kernels and all(re.search(b"[0-9a-f]{32}", name) for name in kernels):
            return includes, tuple(self.flags)
        return None

    def words(self, output):
        # type: (str) -> list[str]
        """nvcc passes the linker's flags through a shell, so the rpath, which has a `$`, is in a file."""
        libraries = [flag for flag in self.flags if flag.startswith("-l")]
        words = [portable(self.program)] + ["-include", HEADER_NAME] * bool(self.header)
        for flag in self.flags:
            if flag.startswith("-Wl,") and not flag.startswith(RPATH) and self.program.endswith("nvcc"):
                words += ["-Xlinker", flag[len("-Wl,") :]]
            elif flag not in libraries and not flag.startswith(RPATH):
                words.append(flag)
        words += ["-Xlinker", "@rpath"] * any(flag.startswith(RPATH) for flag in self.flags)
        return words + [self.source_name, "-o", output] + libraries


def joined(recipes):
    # type: (Sequence[Recipe]) -> Recipe
    """Return a recipe for one file that is each of these modules. No macro of one reaches the next."""
    first = recipes[0]
    lines = [first.source.partition(_MARK)[0]]
    for number, recipe in enumerate(recipes):
        code = recipe.source.partition(_MARK)[2]
        macros = set(re.findall(b"(?m)^\\s*#\\s*(?:define|undef)\\s+(\\w+)", code)) | set(_NAMES_OF_EACH)
        lines += [b'#pragma push_macro("%s")' % name for name in sorted(macros)]
        lines += [b"#define %s %s_%d" % (name, name, number) for name in _NAMES_OF_EACH] + [code]
        lines += [b'#pragma pop_macro("%s")' % name for name in sorted(macros)]
    return Recipe(first.program, first.flags, first.source_name, b"\n".join(lines) + b"\n")


def _less(flags, unwanted):
    # type: (Sequence[str], Sequence[str]) -> list[str]
    """Leave out the first of each. Theano's flags come before the user's, and the user's stay."""
    kept = list(flags)
    for flag in unwanted:
        if flag in kept:
            kept.remove(flag)
    return kept


def _by_gxx(command, is_patched, processor_flags):
    # type: (Command, bool, Sequence[str]) -> Recipe
    flags = command.flags
    if flags[:2] == ["-shared", "-g"]:
        flags = _less(flags, ["-g"])
    if is_patched and "-lgpuarray" in flags:
        flags = _less(flags, ["-O3"] + list(processor_flags))
    return Recipe(
        command.program,
        flags,
        command.source_name,
        command.source,
        HEADER * command.source.startswith(HEADER),
    )


def _for_the_old_backend(command):
    # type: (Command) -> Recipe
    """Its modules plan each launch themselves, so they keep some optimisation. Only a kernel needs nvcc."""
    flags = list(command.flags)
    if "-O3" in flags:
        flags[flags.index("-O3")] = "-O1"
    by_nvcc, for_gxx, rest = (
        Recipe(command.program, flags, command.source_name, command.source),
        [],
        iter(flags),
    )
    for flag in rest:
        if flag == "-Xcompiler":
            for_gxx += next(rest).split(",")
        elif flag.startswith(_FOR_LINKING + ("-I", "-O", "-std=", "-m64")):
            for_gxx.append(flag)
        elif not flag.startswith(_FOR_DEVICE_CODE):
            return by_nvcc
    if _DEVICE_CODE.search(command.source) or not _KNOWN_HEADERS.issuperset(_INCLUDE.findall(command.source)):
        return by_nvcc
    return Recipe(
        find_program("g++"), for_gxx, "mod.cpp", command.source, b"#include <cuda_runtime.h>\n" + HEADER
    )


def for_command(command, is_patched, processor_flags):
    # type: (Command, bool, Sequence[str]) -> list[Recipe]
    """Return the recipes to try, in turn. The last is the command as it came."""
    plain = Recipe(command.program, command.flags, command.source_name, command.source)
    if command.is_module and not command.by_nvcc:
        return [_by_gxx(command, is_patched, processor_flags), plain]
    if is_patched and command.source.startswith(HEADER):
        return [_for_the_old_backend(command), plain]
    return [plain]
