"""The archive for a host with no network. Its run on OpenCL is the test of the suite's device branch."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gpumatrix.report import load
from smoke.portable import finding


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable") / "another folder"
    archive = folder / "portable.tar.gz"
    subprocess.run([sys.executable, "-m", "gpumatrix.portable", "--out", archive], check=True)
    assert archive.stat().st_size <= 60 << 20
    subprocess.run(["tar", "xf", archive], cwd=folder, check=True)

    def run(*words):
        hostile = {"THEANO_FLAGS": "floatX=float16,cxx=", "PYTHONHOME": "/absent", "PYTHONPATH": "/absent"}
        environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(folder.parent),
            "CUDA_VISIBLE_DEVICES": "",
            **hostile,
        }
        environment["POCL_WORK_GROUP_SPECIALIZATION"] = "0"  # or PoCL compiles a kernel for each launch size
        command = [folder / "gpumatrix-portable/run", *words]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return folder, run


@pytest.fixture
def wheels(in_cell, tmp_path):
    """Real CUDA and cuDNN, laid out as NVIDIA's wheels are: a folder each, and versioned names only."""
    stack = Path(
        in_cell("cuda12.4-cudnn9.10-theano1.0.5-patched", "printenv", "GPUMATRIX_STACK").stdout.strip()
    )
    for wheel, folder in {
        "cublas": "cuda/lib64",
        "curand": "cuda/lib64",
        "nvrtc": "cuda/lib64",
        "cudnn": "cudnn/lib",
    }.items():
        (tmp_path / "nvidia" / wheel / "lib").mkdir(parents=True)
        for library in (stack / folder).glob(f"lib{wheel}*.so.*"):
            (tmp_path / "nvidia" / wheel / "lib" / library.name).symlink_to(library)
    (tmp_path / "nvidia/cudnn/include").symlink_to(stack / "cudnn/include")
    (tmp_path / "nvidia/cuda_runtime").mkdir()
    (tmp_path / "nvidia/cuda_runtime/include").symlink_to(stack / "cuda/include")
    return tmp_path


@pytest.mark.stack
def test_it_runs_on_opencl_from_another_folder(unpacked, need, opencl, wheels, gpumatrix):
    need(os.path.exists("/usr/bin/g++"), "the system's g++")
    folder, run = unpacked
    done = run("--device", opencl, "--gpu", "sm_90", "--cuda", wheels)
    assert done.returncode == 0, done.stdout + done.stderr
    passed = [
        line.split()[0] for line in done.stdout.splitlines() if line.split()[1:4] == ["on", opencl, "pass"]
    ]
    assert passed == ["device", "transfer", "reshape", "reduce", "gemm", "conv-gemm", "mrg", "train"]
    [result] = load(folder / "results.json").results
    checks = {check.name: (check.status, check.evidence) for check in result.checks}
    assert (result.cell, result.verdict) == ("cuda12.4-cudnn9.10-theano1.0.5-patched-portable", "unverified")
    assert checks["conv-cudnn"] == ("pass", "compile")
    assert checks["train"] == checks["curand"] == ("pass", "cpu")
    assert gpumatrix("report", folder / "results.json", "--out", folder / "site").returncode == 0
    assert "sm_90" in (folder / "site/compatibility.md").read_text()


@pytest.mark.stack
@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--device", "cuda", "--cuda", "."], 3, "lacks libnvrtc.so"),
        (["--cuda", "absent"], 2, "is not a folder"),
        (["--gpu", "H100"], 2, "is not like sm_90"),
        (["--out", "absent/results.json"], 2, "cannot write"),
    ],
)
def test_bad_input_is_refused(unpacked, words, status, message):
    done = unpacked[1](*words)
    assert done.returncode == status
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_the_first_whole_toolkit_is_taken(tmp_path):
    names = ["half/lib64/libnvrtc.so", "usr/include/cudnn.h", "cuda/include/cuda_runtime.h"]
    names += [f"cuda/lib64/lib{name}.so.12" for name in ("nvrtc", "cublas", "curand")]
    names += [f"usr/lib/x86_64-linux-gnu/libcudnn.so.{major}" for major in (8, 9)]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    places, found = [str(tmp_path / name) for name in ("half", "usr", "cuda")], finding.Found()
    found.add_cuda(places)
    with pytest.raises(finding.Missing, match=r"lacks crt/host_config\.h"):
        found.add_cudnn(places, places)
    (tmp_path / "cuda/include/crt").mkdir()
    (tmp_path / "cuda/include/crt/host_config.h").touch()
    found.add_cudnn(places, places)
    assert found.roots == {"CUDA": places[2], "cuDNN": places[1]}
    assert found.libraries["libcudnn.so"].endswith("libcudnn.so.9")
