"""Faults of the host that need no other user or engine. Each is named with its remedy."""

import os
import shutil
import ssl
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gpumatrix.engines.docker import storage
from gpumatrix.engines.docker.devices import Devices
from gpumatrix.util.errors import HostError
from gpumatrix.util.settings import Settings
from support import QUICK, serving


@pytest.fixture
def mirror(need, tmp_path):
    """The variables for an empty mirror whose certificate is `own.pem`."""
    need(shutil.which("openssl"), "openssl")
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key -out own.pem -subj /CN=test -addext"
    subprocess.run(["openssl", *words.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "own.pem", tmp_path / "key")
    with serving(lambda request: request.send(b""), tls) as address:
        yield {
            "GPUMATRIX_CONDA_MIRROR": address,
            "GPUMATRIX_PYPI_INDEX": address,
            "GPUMATRIX_CACHE": str(tmp_path / "cache"),
        }


@pytest.mark.parametrize("command", [["doctor"], ["run", "--cell", QUICK], ["lock"]])
def test_an_untrusted_certificate_names_the_setting(gpumatrix, mirror, tmp_path, command):
    (tmp_path / "matrix.yaml").write_text("cuda: 10.2\ncudnn: none\ntheano: 1.0.5\n")
    done = gpumatrix(*command, env=mirror | {"GPUMATRIX_ENGINE": "local"}, cwd=tmp_path)
    said = done.stdout + done.stderr
    assert done.returncode == 3 and "GPUMATRIX_CA_BUNDLE" in said and "Check the network" not in said, said


def test_that_setting_mends_it(gpumatrix, mirror, tmp_path):
    env = mirror | {"GPUMATRIX_CA_BUNDLE": str(tmp_path / "own.pem")}
    assert gpumatrix("doctor", "--engine", "local", env=env).stdout.count(" answers.") == 2


def test_a_noexec_cache_is_named(need, tmp_path):
    need(shutil.which("unshare"), "unshare")
    script = 'mount -t tmpfs -o noexec none "$GPUMATRIX_CACHE" && exec "$0" -m gpumatrix run --engine local'
    done = subprocess.run(
        [
            "unshare",
            "--mount",
            *(["--map-root-user"] if os.geteuid() else []),
            "sh",
            "-c",
            script,
            sys.executable,
        ],
        env=os.environ | {"GPUMATRIX_CACHE": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 3 and "mounted noexec. Set GPUMATRIX_CACHE" in done.stderr, done.stderr


def test_a_podman_that_ignores_cards_is_named():
    client = SimpleNamespace(is_podman=True, version={"Version": "4.9.3"})
    with pytest.raises(HostError, match=r"Podman 4\.9\.3 cannot pass a GPU in .* Upgrade it to 5\.4"):
        Devices(client, None, Settings()).host_config("image", ["all"])


@pytest.mark.parametrize(
    ("address", "expected"),
    [("/run/containerd/containerd.sock", ["docker", "moved"]), ("/run/docker/containerd/c.sock", ["docker"])],
)
def test_the_disk_of_the_systems_containerd_is_checked(monkeypatch, tmp_path, address, expected):
    for name in ("docker", "moved"):
        (tmp_path / name).mkdir()
    (tmp_path / "config.toml").write_text(f'version = 2\nroot = "{tmp_path}/moved"\n')
    monkeypatch.setattr(storage, "CONTAINERD_CONFIG", tmp_path / "config.toml")
    info = {"DockerRootDir": str(tmp_path / "docker"), "Containerd": {"Address": address}}
    info["DriverStatus"] = [["driver-type", "io.containerd.snapshotter.v1"]]
    assert [path.name for path in storage.folders(SimpleNamespace(is_local=True, info=info))] == expected
