"""The installer on a Python like a stage's, which has zstandard and no indexed_bzip2."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from gpumatrix.planning.plan import cell_from_id
from gpumatrix.stacks.dockerfile import BuildContext
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.util.paths import DEFAULT_MATRIX, IMAGES
from gpumatrix.util.settings import Settings
from installer import decoder
from support import write_files

HEADER = b"#define CUDNN_MAJOR 7\n" * 1000
MAIN = """
import atexit, sys
from installer.__main__ import main
atexit.register(lambda: print("decoded by", "the wheel" if "indexed_bzip2" in sys.modules else "Python"))
main()
"""


@pytest.fixture
def installer(need, tmp_path):
    """Runs it on a lock of one bzip2 package, which claims that size, and returns what it printed."""
    need(sys.version_info[:2] == decoder.PYTHON, "the Python of Debian 12")
    files = write_files(tmp_path / "files", {"include/cudnn.h": HEADER})
    archive = Path(shutil.make_archive(tmp_path / "mirror/cudnn-7-0", "bztar", files))
    file = {
        "source": "conda-forge",
        "file": archive.name,
        "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
    }
    (tmp_path / "path").mkdir()
    (tmp_path / "path/zstandard").symlink_to(Path(zstandard.__file__).parent)

    def run(folder, *flags, index, size=300_000_000):
        lock = json.dumps({"kind": "cudnn", "files": [file | {"size": size}]})
        write_files(tmp_path, {"locks/cudnn.json": lock})
        env = {"PYTHONPATH": f"{IMAGES}:path", "CONDA_MIRROR": "mirror", "PYPI_INDEX": index}
        argv = [sys.executable, "-S", "-c", MAIN, "locks/cudnn.json", folder, *flags]
        done = subprocess.run(argv, env=os.environ | env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        if not flags:
            assert [path.name for path in (tmp_path / folder).iterdir()] == ["include"]
            assert (tmp_path / folder / "include/cudnn.h").read_bytes() == HEADER
        return done.stdout

    return run


@pytest.mark.stack
def test_a_large_package_is_unpacked_with_the_pinned_wheel(installer):
    assert "decoded by the wheel" in installer("root", index=Settings().package_index)


@pytest.mark.stack
def test_a_host_that_fetches_for_a_stage_sends_the_wheel_too(installer):
    installer("locks", "--download-only", index=Settings().package_index)
    assert "decoded by the wheel" in installer("root", index="/none")


@pytest.mark.stack
def test_an_index_without_the_wheel_fails_nothing_and_a_small_package_never_asks(installer):
    said = installer("root", index="/none")
    assert "Unpacking will be slower." in said and "decoded by Python" in said
    assert "slower" not in installer("other", index="/none", size=1000)


@pytest.mark.parametrize(
    ("cell", "is_bzip2"), [("cuda10.2-cudnn7.6-theano1.0.5", True), ("cuda12.4-cudnn8.9-theano1.0.5", False)]
)
def test_only_a_stage_that_wants_the_wheel_is_told_of_the_index(cell, is_bzip2):
    locked = LockfileResolver(DEFAULT_MATRIX, Settings(), print).resolve(cell_from_id(cell))
    stage = BuildContext(locked).dockerfile().split(" AS cudnn\n")[1].split("\n\n")[0]
    assert ("ARG PYPI_INDEX\n" in stage) == is_bzip2
