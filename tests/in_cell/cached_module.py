"""cached_module.py [LIBRARY...]: compiles a module through the cache, and prints what it holds."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile

from smoke import compiler_cache, settings

compiler_cache._LONGEST_WAIT = 10**6  # so that a wait for a lock that is never freed fails the test

SOURCE = r"""
#include <Python.h>
#include "theano_mod_helper.h"
#if __has_include("cell.h")
#include "cell.h"
#endif
#ifndef FROM_HEADER
#define FROM_HEADER 0
#endif
#ifndef FROM_PATCH
#define FROM_PATCH 0
#endif
extern "C" int header() { return FROM_HEADER; }
extern "C" int patch() { return FROM_PATCH; }
extern "C" int compiler() {
    int value;
    asm(".ifdef FROM_COMPILER\n mov $FROM_COMPILER, %0\n.else\n mov $0, %0\n.endif" : "=r"(value));
    return value;
}
"""


def misses():
    folder = os.path.join(os.environ[compiler_cache.VARIABLE], "ccache")
    lines = subprocess.check_output(["ccache", "--dir", folder, "--print-stats"]).decode().splitlines()
    return dict(line.split("\t") for line in lines)["cache_miss"]


def main(work):
    settings.for_cpu(os.path.join(work, "host"))
    from theano.gof.cmodule import GCC_compiler

    with compiler_cache.in_use(work, os.environ.get("MODULES"), False):
        before = misses()
        try:
            GCC_compiler.compile_str(
                "mod", SOURCE, work, libs=sys.argv[1:], preargs=["-fPIC"], py_module=False, hide_symbols=False
            )
        except Exception as error:
            return str(error)
    module = ctypes.CDLL(os.path.join(work, "mod.so"))
    values = ["%s=%d" % (name, getattr(module, name)()) for name in ("header", "compiler", "patch")]
    return " ".join(values + ["reused" if misses() == before else "compiled"])


work = tempfile.mkdtemp()
os.environ["TMPDIR"] = tempfile.tempdir = work
print(main(work))
shutil.rmtree(work)
