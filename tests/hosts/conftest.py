import os
import pwd
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import ROOT

LAUNCHER = "int Py_BytesMain(int, char **); int main(int n, char **words) { return Py_BytesMain(n, words); }"


class User:
    """Someone who is not root, with a home of their own."""

    def __init__(self, name, home):
        self.entry, self.home = pwd.getpwnam(name), home
        self.env = {"HOME": str(home), "USER": name, "XDG_CACHE_HOME": "", "GPUMATRIX_CACHE": ""}
        self.own(home)

    def own(self, path):
        subprocess.run(["chown", "-R", f"{self.entry.pw_uid}:{self.entry.pw_gid}", path], check=True)

    def run(self, *words, env=None):
        return subprocess.run(
            list(map(str, words)),
            env={**os.environ, **self.env, **(env or {})},
            cwd=self.home,
            user=self.entry.pw_uid,
            group=self.entry.pw_gid,
            extra_groups=[],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )


@pytest.fixture(scope="module")
def user(need):
    name = os.environ.get("GPUMATRIX_TEST_USER")
    need(name and os.geteuid() == 0, "root, and the name of another user (GPUMATRIX_TEST_USER)")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        yield User(name, Path(home))


@pytest.fixture(scope="module")
def as_user(need, user):
    """Runs gpumatrix as that user, on Python 3.10 as `module load` gives it: by way of three variables."""
    need(os.environ.get("GPUMATRIX_TEST_PYTHON"), "the prefix of conda-forge's 3.10 (GPUMATRIX_TEST_PYTHON)")
    prefix = Path(os.environ["GPUMATRIX_TEST_PYTHON"])
    python = prefix / "bin/python"
    module, library = user.home / "module", prefix / "lib/libpython3.10.so.1.0"
    (module / "lib").mkdir(parents=True)
    (module / "lib" / library.name).symlink_to(library)
    compile_it = [
        "gcc",
        "-xc",
        "-",
        "-xnone",
        library,
        "-o",
        module / "python",
        "-Wl,--allow-shlib-undefined",
    ]
    subprocess.run(compile_it, input=LAUNCHER, text=True, check=True)
    install = ["--python", python, "install", "-q", "--only-binary=:all:", "--target", module / "site", ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    assert user.run(module / "python", "-V").returncode == 127
    loaded = {"LD_LIBRARY_PATH": f"{module}/lib", "PYTHONHOME": str(prefix), "PYTHONPATH": f"{module}/site"}
    return lambda *words, **env: user.run(module / "python", "-m", "gpumatrix", *words, env=loaded | env)
