"""cached_module.py [FLAG...]: compiles a module through the cache, and prints what it holds."""

import ctypes
import os
import shutil
import sys
import tempfile

from gpumatrix_compiler.cache import Cache

from smoke import compiler_cache, settings

Cache.patience = 10**6  # so that a wait for a lock that is never freed fails the test

SOURCE = r"""#include <Python.h>
#include <iostream>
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


def main(work):
    settings.for_cpu(os.path.join(work, "host"))
    compiler_cache.start(work, has_card="HAS_CARD" in os.environ)
    from theano.gof.cmodule import GCC_compiler

    before, folder = compiler_cache.Log(), tempfile.mkdtemp()
    try:
        flags = ["-fPIC"] + sys.argv[1:]
        GCC_compiler.compile_str("mod", SOURCE, folder, preargs=flags, py_module=False, hide_symbols=False)
    except Exception as error:
        return str(error)
    module, after = ctypes.CDLL(os.path.join(folder, "mod.so")), compiler_cache.Log()
    values = ["%s=%d" % (name, getattr(module, name)()) for name in ("header", "compiler", "patch")]
    ways = [way for way in ("compiled", "reused") if getattr(after, way) - getattr(before, way)]
    return " ".join(values + ways)


work = tempfile.mkdtemp()
os.environ["TMPDIR"] = tempfile.tempdir = work
print(main(work))
shutil.rmtree(work)
