"""Theano 1.0.5 apart from cuDNN: its kernels under real NVRTC, and force_device."""

import pytest

pytestmark = pytest.mark.stack

STOCK = "cuda12.4-nocudnn-theano1.0.5"
PATCHED = f"{STOCK}-patched"


def test_kernels_build_for_hopper(ask):
    built, _ = ask(PATCHED, "nvrtc_kernels.py", "float32")
    assert set(built.values()) == {"built"}, built
    assert {"GpuTopKOp", "GpuCorrMM", "GpuCAReduceCuda", "GpuSoftmax", "GpuPool"} <= set(built)


def test_stock_topk_does_not(ask):
    built, _ = ask(STOCK, "nvrtc_kernels.py", "float32", "GpuTopKOp")
    assert "'vote' without '.sync' is not supported" in built["GpuTopKOp"]


def test_topk_is_right_when_threads_run_apart(ask):
    results, _ = ask(PATCHED, "topk.py")
    assert set(results.values()) == {"right"}, results


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("cuda12.4-cudnn9.10-theano1.0.5", {"architecture": "compute_12", "cudnn": False}),
        ("cuda12.4-cudnn9.10-theano1.0.5-patched", {"architecture": "compute_120", "cudnn": True}),
    ],
    ids=["stock", "patched"],
)
def test_the_architecture_of_a_blackwell_card(ask, cell, expected):
    assert ask(cell, "architecture.py", capability=120)[0] == expected


IMPORT = "import theano"
IMPORT_WITHOUT_PYGPU = "import sys; sys.modules['pygpu'] = None; import theano"


@pytest.mark.parametrize(
    ("cell", "flags", "code", "raised"),
    [
        (STOCK, "device=cuda,force_device=True", IMPORT, None),
        (PATCHED, "device=cuda,force_device=True", IMPORT, "GpuArrayException"),
        (PATCHED, "device=cuda,force_device=False", IMPORT, None),
        (PATCHED, "device=cuda,force_device=True", IMPORT_WITHOUT_PYGPU, "import of pygpu halted"),
        (PATCHED, "device=cpu,force_device=True", IMPORT_WITHOUT_PYGPU + ".gpuarray", None),
    ],
    ids=["stock carries on", "no card", "not forced", "no pygpu", "the CPU is forced"],
)
def test_force_device(in_cell, tmp_path_factory, cell, flags, code, raised):
    folder = tmp_path_factory.getbasetemp() / "force-device"
    variables = [f"THEANO_FLAGS={flags},base_compiledir={folder}", "CUDA_VISIBLE_DEVICES="]
    done = in_cell(cell, "env", *variables, "python", "-c", code)
    assert done.returncode == (1 if raised else 0), done.stderr
    if raised:
        assert raised in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("cell", [PATCHED, "cuda11.8-cudnn8.9-theano1.1.2-patched"])
def test_device_gpu_means_cuda_with_one_warning(in_cell, tmp_path_factory, cell):
    folder = tmp_path_factory.getbasetemp() / "force-device"
    code = "import theano, theano.gpuarray as g; print(theano.config.device, g.pygpu_activated)"
    flags = f"THEANO_FLAGS=device=gpu1,base_compiledir={folder}"
    done = in_cell(cell, "env", flags, "python", "-c", code, card={"capability": "80,80"})
    assert done.stdout.split() == ["cuda1", "True"], done.stderr
    assert done.stderr.count("gpu1 is a device of the old GPU back-end") == 1


def test_stock_theano_still_refuses_device_gpu(in_cell):
    done = in_cell(STOCK, "env", "THEANO_FLAGS=device=gpu", "python", "-c", IMPORT)
    assert done.returncode == 1 and "old GPU back-end" in done.stderr


def test_a_saved_model_gives_up_its_arrays(ask, assert_converts):
    saved, _ = ask(PATCHED, "save_model.py")
    assert saved["types"] == ["GpuArray", "GpuArray"]
    assert_converts(saved["files"])
