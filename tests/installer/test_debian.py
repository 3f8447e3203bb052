"""Debian's packages of CUDA, on stand-ins that dpkg-deb packs, and the two addresses that they come from."""

import hashlib
import json
import shutil
import subprocess

import pytest

from gpumatrix.util.settings import Settings
from installer import InstallError, NotFoundError, deb, layout
from installer import __main__ as installer
from support import serving, write_files

PATH = "pool/non-free/n/toolkit/toolkit_11.2~1+deb11_amd64.deb"
FILES = [
    "usr/bin/nvcc",
    "usr/bin/ptxas",
    "usr/include/cuda.h",
    "usr/lib/nvidia-cuda-toolkit/bin/cicc",
    "usr/lib/nvidia-cuda-toolkit/bin/g++",
    "usr/lib/nvidia-cuda-toolkit/bin/nvcc",
    "usr/lib/x86_64-linux-gnu/libcublas.so.11",
    "usr/lib/x86_64-linux-gnu/libcublas_static.a",
    "usr/lib/x86_64-linux-gnu/libcufft.so.10",
    "usr/share/doc/toolkit/copyright",
]


@pytest.fixture
def install(need, monkeypatch, tmp_path):
    """Installs the stand-in from a server that has it under `served`, and returns the component's files."""
    need(shutil.which("dpkg-deb"), "dpkg-deb")
    control = "Package: toolkit\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: stand-in\n"
    write_files(tmp_path / "tree", {"DEBIAN/control": control, **{name: name for name in FILES}})
    (tmp_path / "tree/DEBIAN").chmod(0o755)
    subprocess.run(["dpkg-deb", "-Zxz", "-b", "tree", "made"], cwd=tmp_path, check=True, capture_output=True)
    body = (tmp_path / "made").read_bytes()
    file = {"source": "debian", "file": PATH, "sha256": hashlib.sha256(body).hexdigest()}

    def run(kind="cuda", served="debian", archive="", content=body):
        (tmp_path / "lock.json").write_text(json.dumps({"kind": kind, "files": [file]}))
        with serving(lambda r: r.send(content, 200 if r.path == f"/{served}/{PATH}" else 404)) as address:
            settings = Settings(debian_mirror=f"{address}/debian/", debian_archive=archive.format(address))
            for name, value in settings.mirrors({"debian"}).items():
                monkeypatch.setenv(name, value)
            installer.install(tmp_path / "lock.json", root := tmp_path / kind, None, "")
        return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}

    return run


def test_the_toolkit_gets_nvidias_layout_and_none_of_debians_wrappers(install, tmp_path):
    assert install() == {
        *("bin/nvcc", "bin/nvcc.profile", "bin/ptxas", "nvvm/bin/cicc", "include/cuda.h"),
        *("lib64/libcublas.so", "lib64/libcublas.so.11", "lib64/stubs/libcuda.so"),
        "licenses/toolkit/copyright",
    }
    assert (tmp_path / "cuda/bin/nvcc").read_text() == "usr/lib/nvidia-cuda-toolkit/bin/nvcc"


def test_the_other_libraries_are_a_component_of_their_own(install):
    libraries = {name for name in install("libraries") if not name.startswith(("include/", "licenses/"))}
    assert libraries == {"lib64/libcufft.so", "lib64/libcufft.so.10"}


@pytest.mark.parametrize(("served", "archive"), [("debian-archive/debian", ""), ("old", "{}/old/")])
def test_a_release_that_has_left_the_mirror_comes_from_the_archive(install, served, archive):
    assert "bin/nvcc" in install(served=served, archive=archive)


def test_a_file_at_neither_address_or_with_other_content_is_refused(install):
    with pytest.raises(NotFoundError, match=r"Cannot fetch toolkit_11\.2~1"):
        install(served="elsewhere")
    with pytest.raises(InstallError, match="wrong checksum"):
        install(served="debian-archive/debian", content=b"another file")


def test_another_format_is_named(tmp_path):
    (tmp_path / "a.deb").write_bytes(b"!<arch>\n")
    with pytest.raises(InstallError, match=r"a\.deb is not a Debian package"):
        deb.install(tmp_path / "a.deb", tmp_path, layout.wanted("cuda"))
