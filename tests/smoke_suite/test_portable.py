"""The archives for a host with no network."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gpumatrix.judging.loading import load
from smoke.checks import CHECKS
from smoke.portable import finding
from support import write_files


class Archive:
    def __init__(self, folder, backend):
        self.folder = folder / "another folder"
        archive = self.folder / "portable.tar.gz"
        subprocess.run(
            [sys.executable, "-m", "gpumatrix.portable", "--backend", backend, "--out", archive], check=True
        )
        assert archive.stat().st_size <= 60 << 20
        subprocess.run(["tar", "xf", archive], cwd=self.folder, check=True)
        (self.folder / "json.py").write_text("raise SystemExit('imported from the working folder')")

    def start(self, *words, card=(), path="/usr/bin:/bin", **options):
        """`card` has the words that put it on the simulated card."""
        hostile = ["THEANO_FLAGS=floatX=float16,cxx=", "PYTHONHOME=/absent", "PYTHONPATH=/absent"]
        environment = {"PATH": path, "HOME": str(self.folder.parent), "CUDA_VISIBLE_DEVICES": ""}
        environment["POCL_WORK_GROUP_SPECIALIZATION"] = "0"  # or PoCL compiles a kernel for each launch size
        command = [*card, "env", *hostile, self.folder / "gpumatrix-portable/run", *words]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **streams, **options)

    def run(self, *words, **options):
        with self.start(*words, **options) as process:
            said = process.stdout.read()
        return process.returncode, said

    def results(self):
        return load(self.folder / "results.json").results


@pytest.fixture(scope="module")
def archive(tmp_path_factory, need):
    need(os.path.exists("/usr/bin/g++"), "the system's g++")
    return Archive(tmp_path_factory.mktemp("portable"), "gpuarray")


@pytest.fixture(scope="module")
def old_archive(tmp_path_factory):
    return Archive(tmp_path_factory.mktemp("portable"), "old")


@pytest.fixture(scope="module")
def stack(in_cell):
    return Path(
        in_cell("cuda12.4-cudnn9.10-theano1.0.5-patched", "printenv", "GPUMATRIX_STACK").stdout.strip()
    )


@pytest.fixture
def wheels(stack, tmp_path):
    """A virtual environment with real CUDA and cuDNN laid out as in NVIDIA's wheels: versioned names only."""
    environment, tmp_path = tmp_path, tmp_path / "lib/python3.12/site-packages"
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
    return environment


@pytest.mark.slow
@pytest.mark.stack
def test_it_runs_on_opencl_from_another_folder(archive, opencl, wheels, gpumatrix):
    folder = archive.folder
    status, said = archive.run("--device", opencl, "--gpu", "sm_90", "--cuda", wheels)
    assert status == 0, said
    passed = [line.split()[0] for line in said.splitlines() if line.split()[1:4] == ["on", opencl, "pass"]]
    assert passed == [check.name for check in CHECKS if check.on_opencl]
    [result] = archive.results()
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
        (["--sweep"], 3, "needs an NVIDIA card"),
        (["--gpu", "H100"], 2, "is not like sm_90"),
        (["--out", "absent/results.json"], 2, "cannot write"),
    ],
)
def test_bad_input_is_refused(archive, words, status, message):
    ended, said = archive.run(*words)
    assert ended == status and message in said and "Traceback" not in said


@pytest.mark.stack
def test_a_card_with_no_cudnn_is_told_how_to_go_without(archive, simcard, stack, tmp_path):
    status, said = archive.run("--cuda", stack / "cuda", "--cudnn", tmp_path, card=simcard())
    assert status == 3 and "give --cudnn none" in said


@pytest.mark.stack
@pytest.mark.parametrize("which", ["archive", "old_archive"])
def test_a_card_that_cannot_be_opened_is_not_passed_over(request, simcard, stack, which):
    archive = request.getfixturevalue(which)
    status, said = archive.run("--cuda", stack / "cuda", "--cudnn", "none", card=simcard(faults="cuInit=999"))
    assert status == 3 and "cannot be opened: cuInit returned 999" in said
    assert "error: " in said and [result.verdict for result in archive.results()] == ["error"]


@pytest.mark.stack
def test_a_run_that_is_killed_has_written_what_it_finished(archive, simcard, wheels):
    card = simcard(faults="no-libcuda-link")
    with archive.start("--cuda", wheels, card=card, start_new_session=True) as process:
        next(line for line in process.stdout if line.startswith("device on cuda0"))
        written = (archive.folder / "results.json").read_text()
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stdout.read()
    assert process.returncode == 130
    assert json.loads(written)["suite"]["report"]["complete"] is False
    [result] = archive.results()
    assert (result.verdict, result.failure.phase) == ("error", "suite")
    assert result.driver == "580.65.06-simulated"
    assert (result.checks[0].status, result.checks[0].evidence) == ("pass", "gpu")


@pytest.mark.slow
@pytest.mark.stack
def test_it_works_on_the_simulated_card(archive, simcard, wheels):
    status, said = archive.run("--cuda", wheels, card=simcard(capability=90, faults="no-libcuda-link"))
    assert status == 0, said
    assert [(r.cell, r.verdict) for r in archive.results()] == [
        ("cuda12.4-cudnn9.10-theano1.0.5-patched-portable", "works")
    ]


@pytest.mark.slow
@pytest.mark.stack
def test_the_old_backends_works_on_the_simulated_card(old_archive, simcard, stack):
    path = f"/usr/bin:/bin:{stack}/tools/bin"  # the simulated card needs cuobjdump
    words = ["--cuda", stack / "cuda", "--cudnn", stack / "cudnn"]
    status, said = old_archive.run(*words, card=simcard(capability=90), path=path)
    assert status == 0, said
    assert [(r.cell, r.verdict) for r in old_archive.results()] == [
        ("cuda12.4-cudnn9.10-theano0.9.0-patched-portable", "works")
    ]


@pytest.mark.stack
@pytest.mark.parametrize("which", ["archive", pytest.param("old_archive", marks=pytest.mark.slow)])
def test_it_runs_the_sweep(request, simcard, stack, which):
    archive, path = request.getfixturevalue(which), f"/usr/bin:/bin:{stack}/tools/bin"
    words = ["--cuda", stack / "cuda", "--cudnn", "none", "--sweep", "*.rows_out_of_range"]
    status, said = archive.run(*words, card=simcard(), path=path)
    assert status == 0, said
    [case] = json.loads((archive.folder / "sweep.json").read_text())["cases"].values()
    assert case["calls"] == 6 and case["faults"] == []


@pytest.mark.parametrize(
    "given", ["", "lib/python3.13/site-packages", "lib/python3.13/site-packages/nvidia/cu13"]
)
def test_cuda_13s_wheels_are_found_and_not_mixed_with_older_ones(tmp_path, given):
    wheels = tmp_path / "lib/python3.13/site-packages/nvidia"
    names = [f"cu13/lib/lib{name}.so.13" for name in ("nvrtc", "cublas", "curand", "cudart")]
    names += [f"cu13/include/{name}" for name in ("cuda_runtime.h", "crt/host_config.h", "cublas_v2.h")]
    names += [
        "cublas/lib/libcublas.so.12",
        "cudnn/lib/libcudnn.so.9",
        "cudnn/include/cudnn.h",
        "cu13/bin/nvcc",
    ]
    for name in names:
        (wheels / name).parent.mkdir(parents=True, exist_ok=True)
        (wheels / name).touch(0o755)
    found = finding.HostLibraries()
    found.add_cuda([str(tmp_path / given)], with_nvcc=True)
    found.add_cudnn([found.roots["CUDA"]], [])
    assert found.libraries["libcublas.so"] == str(wheels / "cu13/lib/libcublas.so.13")
    assert found.libraries["libcudnn.so"] == str(wheels / "cudnn/lib/libcudnn.so.9")
    assert found.toolkit == str(wheels / "cu13")


def test_the_first_whole_toolkit_is_taken(tmp_path):
    names = ["half/lib64/libnvrtc.so", "usr/include/cudnn.h", "cuda/include/cuda_runtime.h"]
    names += [f"cuda/lib64/lib{name}.so.12" for name in ("nvrtc", "cublas", "curand")]
    names += [f"usr/lib/x86_64-linux-gnu/libcudnn.so.{major}" for major in (8, 9)]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    places, found = [str(tmp_path / name) for name in ("half", "usr", "cuda")], finding.HostLibraries()
    found.add_cuda(places)
    with pytest.raises(finding.Missing, match=r"lacks crt/host_config\.h"):
        found.add_cudnn(places, places)
    (tmp_path / "cuda/include/crt").mkdir()
    (tmp_path / "cuda/include/crt/host_config.h").touch()
    found.add_cudnn(places, places)
    assert found.roots == {"CUDA": places[2], "cuDNN": places[1]}
    assert found.libraries["libcudnn.so"].endswith("libcudnn.so.9")


@pytest.mark.parametrize(
    ("driver", "taken"), [("12.4", "12.2"), ("13.0", "13.0"), ("11.8", "13.0"), (None, "13.0")]
)
def test_a_toolkit_that_is_newer_than_the_driver_comes_last(tmp_path, driver, taken):
    for release in ("13.0", "12.2"):
        names = [
            *(f"lib{name}.so" for name in ("nvrtc", "cublas", "curand")),
            f"libnvrtc-builtins.so.{release}",
        ]
        write_files(tmp_path / release / "lib64", dict.fromkeys(names, ""))
    found = finding.HostLibraries()
    found.add_cuda([str(tmp_path / "13.0"), str(tmp_path / "12.2")], newest=driver)
    assert found.roots["CUDA"] == str(tmp_path / taken)


@pytest.mark.stack
def test_it_asks_the_driver_which_toolkit_to_take(archive, simcard, stack, tmp_path):
    names = [*(f"lib{name}.so" for name in ("nvrtc", "cublas", "curand")), "libnvrtc-builtins.so.13.0"]
    write_files(tmp_path / "lib64", dict.fromkeys(names, ""))
    card = [*simcard(cuda="12.4"), "env", f"CUDA_ROOT={tmp_path}", f"CUDA_HOME={stack}/cuda"]
    with archive.start("--cudnn", "none", card=card, start_new_session=True) as process:
        said = process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        process.stdout.read()
    assert said == f"CUDA is the host's, from {stack}/cuda.\n"
