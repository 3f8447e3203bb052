"""The runfile route, on stand-ins that makeself packs in the layouts of NVIDIA's files."""

import hashlib
import json
import os
import shutil
import subprocess
import tarfile

import pytest

from gpumatrix.stacks.locking import SHIPPED
from installer import runfile as runfiles
from support import checks, free_port, results, serving

NVCC = "#!/bin/sh\necho stand-in nvcc\n"
TOOLKIT = {"bin/nvcc": NVCC, "include/cuda.h": "", "lib64/libcudart.so.8.0": "", "lib64/libcufft.so": ""}
PARTS = {
    "builds/cuda_nvcc/bin/nvcc": NVCC,
    "builds/cuda_cudart/targets/x86_64-linux/include/cuda.h": "",
    "builds/cuda_cudart/targets/x86_64-linux/lib/libcudart.so.11.0": "",
    "builds/cuda_cudart/targets/x86_64-linux/lib/stubs/libcuda.so": "",
    "builds/NVIDIA-Linux-x86_64.run": "the driver",
}


def write_tree(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (folder / name).chmod(0o755)


def runfile(folder, files):
    write_tree(folder / "pkg", files)
    subprocess.run(
        ["makeself", "--quiet", "--notemp", "pkg", "made", "CUDA", "false"], cwd=folder, check=True
    )
    return (folder / "made").read_bytes()


def lock_for(folder, name, content):
    """The shipped lock, with the stand-in's checksum. Returns the path that a mirror has the file under."""
    lock = json.loads((SHIPPED / f"{name}.json").read_text())
    lock["files"][0]["sha256"] = hashlib.sha256(content).hexdigest()
    write_tree(folder, {f"gpumatrix-locks/{name}.json": json.dumps(lock)})
    return lock["files"][0]["file"]


@pytest.mark.stack
@pytest.mark.parametrize("layout", ["nested, from a mirror", "in parts, from a folder"])
def test_a_legacy_cell_installs_from_stand_ins(gpumatrix, need, tmp_path, layout):
    need(shutil.which("makeself"), "makeself")
    nested = {"run_files/cuda-linux64-rel-8.0.61.run": runfile(tmp_path / "inner", TOOLKIT)}
    toolkit = runfile(tmp_path / "outer", nested if "nested" in layout else PARTS)
    write_tree(
        tmp_path, {"cuda/include/cudnn.h": "", "cuda/lib64/libcudnn.so.5": "", "cuda/lib64/libcudnn.a": ""}
    )
    with tarfile.open(tmp_path / "cudnn.tgz", "w:gz") as archive:
        archive.add(tmp_path / "cuda", "cuda")
    cudnn = (tmp_path / "cudnn.tgz").read_bytes()
    served = {
        lock_for(tmp_path, "cuda-8.0.61-runfile", toolkit): toolkit,
        lock_for(tmp_path, "cudnn-5.1.10-cuda8.0-tarball", cudnn): cudnn,
    }
    write_tree(tmp_path / "downloads", {os.path.basename(path): body for path, body in served.items()})
    (tmp_path / "matrix.yaml").write_text("cuda: 8.0\ncudnn: 5.1\ntheano: 0.9.0\ncompiler: 11\n")
    with serving(lambda request: request.send(served[request.path[1:]])) as address:
        done = gpumatrix(
            *("shell", "cuda8.0-cudnn5.1-theano0.9.0", "--engine", "local", "--"),
            *("sh", "-c", 'nvcc; cd "$GPUMATRIX_STACK"; find cuda/ cudnn/ ! -type d'),
            cwd=tmp_path,
            env={"GPUMATRIX_NVIDIA_MIRROR": address if "mirror" in layout else "downloads"},
        )
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.splitlines()) == {
        "stand-in nvcc",
        "cuda/bin/nvcc",
        "cuda/include/cuda.h",
        "cuda/lib64/libcudart.so",
        "cuda/lib64/stubs/libcuda.so",
        f"cuda/lib64/libcudart.so.{'8.0' if 'nested' in layout else '11.0'}",
        "cudnn/include/cudnn.h",
        "cudnn/lib/libcudnn.so",
        "cudnn/lib/libcudnn.so.5",
    }


def test_a_runfile_opens_no_window(need, monkeypatch, tmp_path):
    need(shutil.which("makeself"), "makeself")
    (tmp_path / "cuda.run").write_bytes(runfile(tmp_path / "made", PARTS))
    write_tree(tmp_path, {"bin/xset": "#!/bin/sh\n", "bin/xterm": "#!/bin/sh\nexit 1\n"})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("DISPLAY", ":99")
    runfiles.install(tmp_path / "cuda.run", tmp_path / "cuda", lambda name: name)
    assert (tmp_path / "cuda/bin/nvcc").read_text() == NVCC


@pytest.mark.parametrize(("typed", "sha256"), [("4", "cd091763d588"), ("4.0.7", "4e64ef7716f2")])
def test_cudnn_4_is_the_file_that_nvidia_serves_unless_the_earlier_is_named(
    gpumatrix, tmp_path, typed, sha256
):
    done = gpumatrix("render", "--cell", f"cuda7.5-cudnn{typed}-theano0.8.2", "--out", tmp_path)
    [lock] = tmp_path.glob("*/locks/cudnn-*.json")
    assert json.loads(lock.read_text())["files"][0]["sha256"].startswith(sha256), done.stderr


def test_an_unreachable_source_is_an_error_with_the_prediction_beside_it(gpumatrix, tmp_path):
    env = {
        "GPUMATRIX_NVIDIA_MIRROR": f"http://me:hunter2@127.0.0.1:{free_port()}",
        "GPUMATRIX_CACHE": str(tmp_path),
    }
    flags = ["--profile", "legacy", "--only", "cuda7.5-nocudnn*", "--engine", "local"]
    done = gpumatrix("run", *flags, cwd=tmp_path, env=env)
    assert done.returncode == 3, done.stderr
    found = results(tmp_path / "out")
    assert len(found) == 16 and {result["verdict"] for result in found.values()} == {"error"}
    pascal = found["cuda7.5-nocudnn-theano0.8.2", "GTX 1080"]
    assert pascal["failure"]["phase"] == "fetch" and "cuda_7.5.18_linux.run" in pascal["failure"]["message"]
    device = checks(pascal)["device"]
    assert (device["status"], device["evidence"], device["cause"]) == ("fail", "rule", "arch-mismatch")
    assert "installing python" not in done.stderr
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
