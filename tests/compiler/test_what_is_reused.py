"""What one cell has compiled may serve another, and must never pass for what that one would compile."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from gpumatrix.engines.base import SuiteSpec
from gpumatrix.planning.plan import cell_from_id
from gpumatrix.stacks import environment
from support import ROOT, SMALL, write_files

pytestmark = pytest.mark.stack

MODULE = ROOT / "tests/in_cell/cached_module.py"
PATCH = """--- a/theano/gof/c_code/theano_mod_helper.h
+++ b/theano/gof/c_code/theano_mod_helper.h
@@ -1,2 +1,3 @@
+#define FROM_PATCH 4
 #ifndef THEANO_MOD_HELPER
 #define THEANO_MOD_HELPER
"""


class Stacks:
    """Copies of a real cell, which share one compiler cache."""

    def __init__(self, in_cell, folder):
        self._in_cell, self._folder, self.cache = in_cell, folder, folder / "cache"
        self.original = Path(in_cell(SMALL, "printenv", "GPUMATRIX_STACK").stdout.strip())

    def copy(self, name, own=None):
        """Return a new cell. Its component `own` is a tree of links, in which files can be replaced."""
        root = self._folder / name
        shutil.copytree(self.original, root, symlinks=True)
        if own:
            (root / own).unlink()
            shutil.copytree(self.original / own, root / own, symlinks=True, copy_function=os.symlink)
        return root

    def wrapping(self, name, script):
        """Return a new cell whose g++ is this script, in which $GXX is the real one."""
        root = self.copy(name, own="toolchain")
        compiler = root / "toolchain/bin/g++"
        compiler.unlink()
        compiler.write_text(f"#!/bin/sh\nGXX={self.original}/toolchain/bin/g++\n{script}\n")
        compiler.chmod(0o755)
        return root

    def compile(self, root, *words, variables=()):
        """Return the numbers that a module compiled in that cell holds, and whether it was reused."""
        script = 'exec env $(env | grep "$GPUMATRIX_STACK" | sed "s|$GPUMATRIX_STACK|$0|g") "$@"'
        variables = [*variables, f"GPUMATRIX_COMPILER_CACHE={self.cache}", f"PYTHONPATH={root}/theano"]
        done = self._in_cell(
            SMALL, "sh", "-c", script, root, *variables, "python", MODULE, *words, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()[-1]


@pytest.fixture(scope="module")
def stacks(in_cell, tmp_path_factory):
    stacks = Stacks(in_cell, tmp_path_factory.mktemp("stacks"))
    assert stacks.compile(stacks.copy("first")) == "header=0 compiler=0 patch=0 compiled"
    return stacks


def test_another_cell_with_the_same_code_and_compiler_compiles_nothing(stacks):
    assert stacks.compile(stacks.copy("second")) == "header=0 compiler=0 patch=0 reused"


def test_a_new_header_and_a_changed_one_reach_the_compiled_code(stacks):
    root = stacks.copy("headers", own="cuda")
    for value in (1, 2):
        (root / "cuda/include/cell.h").write_text(f"#define FROM_HEADER {value}\n")
        assert stacks.compile(root) == f"header={value} compiler=0 patch=0 compiled"


def test_a_flag_and_the_processor_reach_the_compiled_code(stacks):
    root = stacks.copy("flags")
    for value in (5, 6):
        assert stacks.compile(root, f"-DFROM_HEADER={value}") == f"header={value} compiler=0 patch=0 compiled"
    for processor, value in ("x86-64", "__SSSE3__"), ("core2", 1):
        outcome = stacks.compile(root, f"-march={processor}", "-DFROM_HEADER=__SSSE3__")
        assert outcome.startswith("header=1") if value == 1 else "Compilation failed" in outcome


def test_a_header_that_hides_one_of_the_precompiled_reaches_the_compiled_code(stacks):
    root = stacks.copy("hiding", own="cuda")
    (root / "cuda/include/iostream").write_text("#define FROM_HEADER 8\n")
    assert stacks.compile(root) == "header=8 compiler=0 patch=0 compiled"


def test_a_module_that_was_cut_short_is_compiled_again(stacks):
    root, before = stacks.copy("cut"), set(stacks.cache.glob("modules/*/*.json"))
    assert stacks.compile(root, "-Wno-shadow").endswith("compiled")
    [notes] = set(stacks.cache.glob("modules/*/*.json")) - before
    os.truncate(notes.with_suffix(""), 100)
    assert stacks.compile(root, "-Wno-shadow") == "header=0 compiler=0 patch=0 compiled"


def test_a_header_that_is_linked_elsewhere_during_the_compile_does_not_stop_the_caching(stacks, tmp_path):
    root = stacks.copy("linking", own="cuda")
    (header := root / "cuda/include/cell.h").write_text("#define FROM_HEADER 7\n")
    loop = 'while ln "$0" "$1" && rm "$1"; do sleep 0.05; done'  # each changes the header's ctime
    with subprocess.Popen(["sh", "-c", loop, header, tmp_path / "link"]) as linking:
        outcome = stacks.compile(root)
        linking.kill()
    assert outcome == "header=7 compiler=0 patch=0 compiled"
    assert stacks.compile(root).endswith("reused")


def test_a_header_that_is_saved_during_the_compile_reaches_the_compiled_code(stacks, tmp_path):
    write_files(tmp_path, {"cell.h": "#define FROM_HEADER 1\n", "next": "#define FROM_HEADER 2\n"})
    save = f"cd {tmp_path}; [ ! -e next ] || cat next > cell.h; rm -f next"
    root = stacks.wrapping("saved", f'$GXX "$@" || exit; case "$*" in *-shared*{tmp_path}*) {save}; esac')
    stacks.compile(root, f"-I{tmp_path}")
    assert stacks.compile(root, f"-I{tmp_path}").startswith("header=2")


def test_nothing_is_kept_of_a_compiler_that_lists_no_headers(stacks, tmp_path):
    root = stacks.wrapping("silent", 'exec env -u SUNPRO_DEPENDENCIES $GXX "$@"')
    for value in (1, 2):
        write_files(tmp_path, {"cell.h": f"#define FROM_HEADER {value}\n"})
        assert stacks.compile(root, f"-I{tmp_path}").startswith(f"header={value}")


def test_another_compiler_reaches_the_compiled_code_though_it_preprocesses_alike(stacks):
    root = stacks.wrapping("compiler", 'exec $GXX "$@" -Wa,--defsym,FROM_COMPILER=3')
    assert stacks.compile(root) == "header=0 compiler=3 patch=0 compiled"


def test_a_patch_reaches_the_compiled_code(stacks, tmp_path):
    from installer import patch

    root = stacks.copy("patch", own="theano")
    header = root / "theano/theano/gof/c_code/theano_mod_helper.h"
    content = header.read_bytes()
    header.unlink()
    header.write_bytes(content)
    (tmp_path / "01.patch").write_text(PATCH)
    patch.apply(tmp_path / "01.patch", root / "theano")
    assert stacks.compile(root) == "header=0 compiler=0 patch=4 compiled"


def test_a_header_that_does_not_compile_fails_in_the_compilers_words(stacks):
    root = stacks.copy("broken", own="cuda")
    (root / "cuda/include/cell.h").write_text("#define FROM_HEADER undeclared_here\n")
    for _ in range(2):
        outcome = stacks.compile(root)
        assert "Compilation failed" in outcome and "undeclared_here" in outcome


def test_code_that_another_cell_has_linked_fails_where_a_library_is_missing(stacks):
    assert stacks.compile(stacks.copy("linked"), "-lcurand").startswith("header=0")
    root = stacks.copy("unlinked", own="cuda")
    for library in root.glob("cuda/lib64/libcurand*"):
        library.unlink()
    assert "cannot find -lcurand" in stacks.compile(root, "-lcurand")


def test_a_cache_that_cannot_be_used_costs_only_time(run_suite, tmp_path):
    (tmp_path / "file").touch()
    done = run_suite(
        SMALL, ["T4"], checks=["device"], variables=[f"GPUMATRIX_COMPILER_CACHE={tmp_path}/file"]
    )
    assert "The compiler cache is not used" in done.log
    assert done.checks("T4")["device"].status == "pass"


def test_a_suspended_run_does_not_hold_up_the_cell_that_has_the_card(stacks):
    root, before = stacks.copy("on-card"), set(stacks.cache.glob("modules/*"))
    stacks.compile(root, "-Wno-undef")
    [entry] = set(stacks.cache.glob("modules/*")) - before
    next(entry.glob("*.json")).unlink()
    with open(entry / "lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert stacks.compile(root, "-Wno-undef", variables=["HAS_CARD=1"]).endswith("compiled")


def test_no_program_of_a_project_runs_beside_the_cache(stacks, tmp_path):
    root, mark = stacks.copy("with-a-package"), tmp_path / "ran"
    write_files(root / "extras/bin", {"uname": f'#!/bin/sh\n: > {mark}\nexec /bin/uname "$@"\n'})
    (root / "extras/bin/uname").chmod(0o755)
    path = environment.image_variables(cell_from_id(SMALL))["PATH"].replace("/opt/stack", str(root))
    stacks.compile(root, variables=["PATH=" + SuiteSpec(None, 1).variables("/cache", path)["PATH"]])
    assert not mark.exists()
    stacks.compile(root, variables=[f"PATH={path}"])  # a shell's PATH
    assert mark.exists()
