"""Runs part of Theano's own tests on each stock release and on its patched twin, and compares.

    python tests/patches/upstream.py [LOG_FOLDER]

Exits with 1 if any test's outcome differs, or if a part passes nothing.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import zip_longest
from pathlib import Path

RUNNER = Path(__file__).resolve().parents[1] / "in_cell" / "patches" / "theano_tests.py"
TOOLS = ["nose==1.3.7", "parameterized==0.7.4", "nose-parameterized==0.6.0"]
PYTHONS = {"0.9.0": "2.7", "1.0.5": "3.8"}

ON_THE_CPU = [
    "tests.test_config",
    "tensor.nnet.tests.test_corr:TestCorr2D.test_basic",
    "tensor.nnet.tests.test_nnet:T_Softmax",
    "tensor.nnet.tests.test_nnet:T_SoftmaxWithBias",
    "tensor.signal.tests.test_pool:TestDownsampleFactorMax.test_DownsampleFactorMax",
    "tensor.tests.test_elemwise:test_Prod.test_verify_grad",
    "tensor.tests.test_sort:test_argsort",
    "sandbox.tests.test_rng_mrg:test_deterministic",
    "sandbox.tests.test_multinomial:test_n_samples_1",
]
ON_OPENCL = [
    "gpuarray.tests.test_type:test_values_eq_approx",
    "gpuarray.tests.test_type:test_filter_variable",
    "gpuarray.tests.test_type:test_set_value_non_contiguous",
    "gpuarray.tests.test_others:test_may_share_memory",
    "gpuarray.tests.test_gemmcorr:TestCorrMM.test_valid",
    "gpuarray.tests.test_gemmcorr:TestCorrMM.test_gradweight",
    "gpuarray.tests.test_gemmcorr:TestCorrMM.test_gradinput",
    "gpuarray.tests.test_basic_ops:test_transfer_cpu_gpu",
    "gpuarray.tests.test_basic_ops:test_gpu_contiguous",
    "gpuarray.tests.test_nnet:test_GpuCrossentropySoftmax1HotWithBiasDx",
    "gpuarray.tests.test_rng_mrg:test_consistency_GPUA_serial",
]
PARTS = [
    ("1.0.5", "OpenCL", "device=cpu,init_gpu_device=opencl0:0", ON_OPENCL),
    ("0.9.0", "CPU", "device=cpu,floatX=float64", ON_THE_CPU),
    ("1.0.5", "CPU", "device=cpu,floatX=float64", ON_THE_CPU),
]


def install_tools(python, folder):
    target = ["--target", folder, "--python-version", python, "--only-binary", ":all:", "--no-compile"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", *target, *TOOLS], check=True)


def outcomes(theano, flags, names, tools, work, log):
    """Each run has a compile cache of its own, so none reuses what the other release built."""
    flags += f",cmodule.remove_gxx_opt=True,base_compiledir={work}"
    shell = [
        sys.executable,
        "-m",
        "gpumatrix",
        "shell",
        f"cuda12.4-nocudnn-theano{theano}",
        "--engine",
        "local",
    ]
    variables = ["env", f"THEANO_FLAGS={flags}", f"PYTHONPATH={tools}"]
    script = ["python", "-B", RUNNER, work / "outcomes.json", *(f"theano.{name}" for name in names)]
    work.mkdir()
    with log.open("w") as output:
        done = subprocess.run([*shell, "--", *variables, *script], stdout=output, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.exit(f"Theano {theano}'s tests did not finish:\n{log.read_text(errors='replace')[-3000:]}")
    return json.loads((work / "outcomes.json").read_text())


def compare(scratch, logs):
    for python in PYTHONS.values():
        install_tools(python, scratch / python)
    sound = True
    for release, device, flags, names in PARTS:
        runs = []
        for theano in release, f"{release}-patched":
            name = f"{theano}-{device}"
            tools = scratch / PYTHONS[release]
            runs.append(outcomes(theano, flags, names, tools, scratch / name, logs / f"{name}.log"))
            counts = Counter(outcome for _, outcome in runs[-1])
            figures = ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped"))
            print(f"{theano:14} {device:7} {figures}", flush=True)
            sound &= counts["passed"] > 0
        for stock, patched in zip_longest(*runs):
            if stock != patched:
                print(f"  differs: stock {stock}, patched {patched}")
                sound = False
    return sound


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        logs = Path(sys.argv[1] if sys.argv[1:] else folder)
        logs.mkdir(parents=True, exist_ok=True)
        sys.exit(0 if compare(Path(folder), logs) else 1)
