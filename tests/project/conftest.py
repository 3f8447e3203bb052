import ctypes
import os
import shutil
import struct
import subprocess
import sys

import pytest

from gpumatrix.util import landlock

CELL = "cuda: 10.2\ncudnn: none\ntheano: 1.0.5\ngpus: [T4]\n"


def _without_landlock():
    """Has the kernel say that it has no such system call, as an old one does."""
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | 38), (0x06, 0, 0, 0x7FFF0000)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    libc.prctl(38, 1, 0, 0, 0)
    assert not libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)))


class Host:
    """Runs gpumatrix in a folder, on one engine, or on `local` with one way of confining a command."""

    def __init__(self, kind, folder, variables):
        self.kind, self.folder, self.variables = kind, folder, variables

    def __call__(self, *words, status=0, **variables):
        engine = ["--engine", "docker" if self.kind == "docker" else "local"]
        if words[0] in ("run", "revive", "shell"):
            words = (*words[:2], *engine, *words[2:]) if words[0] == "shell" else (*words, *engine)
        done = subprocess.run(
            [sys.executable, "-m", "gpumatrix", *map(str, words)],
            cwd=self.folder,
            env=os.environ | self.variables | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            preexec_fn=_without_landlock if self.kind == "neither" else None,
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    def revive(self, *flags, **options):
        """Revives `paper` into `revived`, in the smallest cell."""
        if not (self.folder / "revived").exists():
            (self.folder / "revived").mkdir()
            (self.folder / "revived/matrix.yaml").write_text(CELL)
        fixed = ["--gpu", "T4", "--no-suite", "--tries", 1, "--out", "revived"]
        return self("revive", "paper", *fixed, *flags, **options)


@pytest.fixture
def host(request, need, installed, tmp_path, tmp_path_factory):
    kind, variables = request.param, {}
    if kind == "docker":  # an engine whose images no test removes
        need(
            os.environ.get("GPUMATRIX_TEST_CDI_ENGINE"), "a second Docker engine (GPUMATRIX_TEST_CDI_ENGINE)"
        )
        variables["DOCKER_HOST"] = os.environ["GPUMATRIX_TEST_CDI_ENGINE"]
    else:
        variables["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
    if kind == "bubblewrap":
        need(shutil.which("bwrap"), "bubblewrap")
    if kind == "landlock":
        need(landlock.version() >= 3, "Linux 6.2 with Landlock")
    if kind in ("landlock", "neither"):  # as on a host that denies user namespaces
        programs = tmp_path_factory.mktemp("programs")
        (programs / "bwrap").symlink_to("/bin/false")
        variables["PATH"] = f"{programs}:{os.environ['PATH']}"
    return Host(kind, tmp_path, variables)
