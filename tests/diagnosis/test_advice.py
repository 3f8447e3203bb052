"""The advice holds the fix: for reported logs, and for other versions, libraries and wordings."""

import json
import re
from pathlib import Path

import pytest

from gpumatrix.advice import diagnosis_output
from gpumatrix.catalog import packages
from gpumatrix.diagnosis import diagnose, explain, mismatches, rules
from gpumatrix.diagnosis.systems import for_system

LOGS = Path(__file__).with_name("logs") / "advice"
REPORTS = {report["file"]: report for report in json.loads((LOGS / "index.json").read_text())["logs"]}
SITE = "/env/lib/python3.7/site-packages"
MISMATCH = "numpy-python-version"
WRONG_SUM = (
    "Exception: The nvidia driver version installed with this OS does not give good results for reduction."
)


def raised_in(path, error, code="go()"):
    return f'Traceback (most recent call last):\n  File "{path}", line 3, in <module>\n    {code}\n{error}\n'


def advice(found):
    """Return what the user is told first: the best cause's fix, or else the notes."""
    return found.causes[0].fix if found.causes else " ".join(note.text for note in found.notes)


# The first cause, or the outcome where there is none, and the words that carry each report's fix.
FIXES = {
    "windows-nvrtc-32bit-python.log": ("cuda-library-missing", ["64-bit Python"]),
    "rtx3050-theano-pymc-init.log": ("theano-version", ["device=cpu", "Theano 1.0.5"]),
    "gpu-pickle-no-context.log": ("own-code", ["device=cuda", "unpickle_gpu_on_cpu", "pickle_to_npz.py"]),
    "pylearn2-compat-six.log": (MISMATCH, ["Theano 0.9", "device=gpu", "plain six"]),
    "lasagne-downsample-py39.log": (MISMATCH, ["Upgrade Lasagne to master"]),
    "windows-seh-savexmm.log": ("host-compiler", ["-fno-asynchronous-unwind-tables", "gcc.cxxflags"]),
    "docker-conda-ld-libc.log": ("host-compiler", ["sysroot", "cxx=/usr/bin/g++"]),
    "numpy-bool-windows.log": (MISMATCH, ["older than 1.24", "1.21"]),
    "compile-lock-pool.log": ("no-problem", ["its own cache", "base_compiledir"]),
    "cpu-conv-no-blas.log": ("host-compiler", ["BLAS library", "blas.ldflags"]),
    "theanorc-duplicate-section.log": ("own-code", ["Remove the repeated section", ".theanorc"]),
    "cuda9-wrong-sum-pre-volta.log": ("wrong-results", ["back to CUDA 8.0"]),
    "keras-h5py3.log": (MISMATCH, ["h5py 2.10.0"]),
    "keras1-ifelse.log": (MISMATCH, ["import theano.ifelse", "Theano 0.9"]),
    "scipy-imread.log": (MISMATCH, ["SciPy 1.2"]),
    "pymc3-is-same-graph.log": (MISMATCH, ["Uninstall both", "reinstall only one"]),
    "m1-float128.log": (MISMATCH, ["upgrade pymc3 to the last release of its series"]),
    "mac-tapi-linker.log": ("host-compiler", ["cxx=/usr/bin/clang++", "Command Line Tools"]),
    "keras-weight-shape.log": ("own-code", ['"image_dim_ordering": "th"']),
    "sandbox-no-attr-cuda.log": ("backend-removed", ["Theano 0.9", "device=cuda"]),
    "keras-on-tensorflow-backend.log": ("own-code", ["KERAS_BACKEND=theano"]),
    "lasagne-flip-filters.log": (MISMATCH, ["Lasagne from git"]),
    "cpu-only-box-pygpu.log": ("pygpu-version", ["device=cpu"]),
    "lasagne-downsample-py27.log": (MISMATCH, ["Upgrade Lasagne to master"]),
    "pymc3-theano-banner.log": (MISMATCH, ["Uninstall both", "Theano-PyMC 1.1.2", "pymc3<3.10"]),
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_gets_its_fix(name):
    found, (first, words) = diagnose((LOGS / name).read_text()), FIXES[name]
    assert (found.causes[0].id if found.causes else found.outcome) == first
    assert REPORTS[name]["cause"] in ("no-id-fits", found.causes[0].id if found.causes else "none")
    assert [word for word in words if word not in advice(found)] == []


@pytest.mark.parametrize(
    ("path", "error", "fix"),
    [
        ("keras/engine/topology.py", "AttributeError: 'str' object has no attribute 'decode'", "h5py<3"),
        ("keras/models.py", "TypeError: load() missing 1 required positional argument: 'Loader'", "PyYAML<6"),
        ("keras/__init__.py", "ImportError: Keras requires TensorFlow 2.2 or higher.", "Keras<2.4"),
        (
            "keras/backend/load.py",
            "ModuleNotFoundError: No module named 'tensorflow'",
            "KERAS_BACKEND=theano",
        ),
        (
            "keras/backend/t.py",
            "AttributeError: module 'theano' has no attribute 'ifelse'",
            "import theano.ifelse",
        ),
        ("keras/backend/t.py", "ImportError: cannot import name downsample", "if Keras does, to 0.3.3"),
        (
            "keras/backend/t.py",
            "TypeError: pool_2d() got an unexpected keyword argument 'ws'",
            "Theano to 0.9",
        ),
        (
            "keras/backend/t.py",
            "TypeError: conv2d() got an unexpected keyword argument 'num_groups'",
            "Theano to 1.0",
        ),
        ("keras/engine/a.py", "TypeError: ('Keyword argument not understood:', 'border_mode')", "1.2.2"),
        ("", "ImportError: cannot import name 'Merge' from 'keras.layers'", "1.2.2"),
        (
            "",
            "AttributeError: module 'lasagne.layers' has no attribute 'BatchNormLayer'",
            "Lasagne to master",
        ),
        ("pylearn2/a.py", "ModuleNotFoundError: No module named 'theano.compat.six'", "plain six"),
        ("pylearn2/a.py", "ImportError: cannot import name six", "plain six"),
        ("pymc3/stats.py", "AttributeError: module 'arviz' has no attribute 'geweke'", "arviz<=0.11.0"),
        (
            "pymc3/a.py",
            "AttributeError: 'TheanoConfigParser' object has no attribute 'gcc__cxxflags'",
            "Theano-PyMC 1.1.2",
        ),
        ("pymc3/a.py", "ModuleNotFoundError: No module named 'theano.graph'", "Theano-PyMC 1.1.2"),
        ("pymc3/a.py", "AttributeError: module 'theano' has no attribute 'gof'", "pymc3<3.10"),
        (
            "",
            "ImportError: cannot import name 'MRG_RandomStreams' from 'theano.sandbox.rng_mrg'",
            "Theano 1.0.5",
        ),
        ("", "ImportError: No module named sandbox.gpuarray", "Theano 0.9"),
        ("", "ImportError: cannot import name 'imresize' from 'scipy.misc'", "SciPy 1.2"),
        ("", "AttributeError: 'module' object has no attribute 'imsave'", "Pillow"),
        ("pymc3/a.py", "ImportError: cannot import name 'logsumexp'", "scipy.special"),
        ("", "AttributeError: 'Dataset' object has no attribute 'value'", "h5py<3"),
        (
            "nolearn/a.py",
            "ModuleNotFoundError: No module named 'sklearn.cross_validation'",
            "scikit-learn<0.20",
        ),
        (
            "keras/datasets/imdb.py",
            "ValueError: Object arrays cannot be loaded when allow_pickle=False",
            "1.16.2",
        ),
        ("lasagne/__init__.py", "ImportError: Your Theano version is too old.", "Upgrade Theano"),
        ("pymc3/a.py", "AttributeError: module 'theano' has no attribute 'config'", "Uninstall both"),
        ("", "AttributeError: module 'theano' has no attribute 'sparse'", "Import it by its full name"),
        # No pattern has these.
        ("", "ModuleNotFoundError: No module named 'keras.layers.recurrent'", "Keras<2.4 needs h5py<3"),
        ("", "AttributeError: module 'scipy.signal' has no attribute 'hann'", "SciPy of the code's date"),
        ("pymc3/a.py", "ImportError: cannot import name 'x' from 'xarray'", "pymc3>=3.11 needs Theano>=1.1"),
        ("blocks/a.py", "ImportError: cannot import name frozendict", "blocks and what it imports"),
        (
            "keras/a.py",
            "ValueError: Input isn't a symbolic tensor. Received type: SparseVariable",
            "Keras<2.0.5",
        ),
    ],
)
def test_a_mismatch_between_libraries_gets_its_fix_and_revive(path, error, fix):
    best = explain(raised_in(f"{SITE}/{path}" if path else "train.py", error))
    assert (best.id, fix in best.fix, "gpumatrix revive" in best.fix) == (MISMATCH, True, True), best.fix


@pytest.mark.parametrize(
    ("path", "error"),
    [
        ("train.py", "AttributeError: 'str' object has no attribute 'decode'"),
        ("train.py", "ImportError: cannot import name 'load' from 'my_data'"),
        ("train.py", "AttributeError: module 'theano.tensor' has no attribute 'matirx'"),
        ("train.py", "AttributeError: module 'pandas' has no attribute 'rolling_mean'"),
        ("train.py", "ModuleNotFoundError: No module named 'tensorflow'"),
        ("train.py", "ModuleNotFoundError: No module named 'six.moves'"),
        (f"{SITE}/keras/a.py", "ValueError: Error when checking input: expected 4 dimensions"),
        (f"{SITE}/keras/a.py", "AttributeError: 'NoneType' object has no attribute 'shape'"),
    ],
)
def test_the_programs_own_error_is_no_mismatch(path, error):
    assert diagnose(raised_in(path, error)).outcome == "own-code"


@pytest.mark.parametrize(
    ("log", "fix"),
    [
        (
            raised_in(f"{SITE}/keras/a.py", "ImportError: cannot import name bn", "from theano.a import bn"),
            "Theano of this Keras's date",
        ),
        (
            f"{SITE}/pymc3/a.py in <module>()\n      1 from six import b\n----> 2 from pandas.core import A\n"
            "      3 from theano import c\n\nImportError: cannot import name 'A'",
            "pandas of this pymc3's date",
        ),
        (
            raised_in("train.py", "ImportError: No module named gone", "from keras.gone import A"),
            "Keras of the code's date",
        ),
    ],
)
def test_the_statement_names_the_package_where_the_message_does_not(log, fix):
    assert fix in explain(log).fix


def test_a_library_that_is_not_installed_is_no_mismatch():
    log = raised_in("train.py", "ImportError: No module named keras.models", "from keras.models import A")
    assert diagnose(log).outcome == "own-code"


def test_every_limit_that_revive_knows_is_in_some_fix():
    fixes = " ".join(each.fix for pattern in rules.load().patterns.values() for each in pattern.means)
    for rule in packages.load().rules:
        if rule.name in mismatches.ON_THEANO:
            error = f"ModuleNotFoundError: No module named '{rule.name}.gone'"
            assert rule.package in explain(error).fix
    assert all(limit in fixes for limit in ("h5py<3", "PyYAML<6", "arviz<=0.11.0"))
    assert {"h5py<3", "PyYAML<6", "arviz<=0.11.0"} <= {x for r in packages.load().rules for x in r.limits}


@pytest.mark.parametrize(
    ("log", "fix"),
    [
        (
            'GpuArrayException: Could not load "cublas64_80.dll": %1 is not a valid Win32 application.',
            "64-bit Python",
        ),
        ("ImportError: libcudart.so.8.0: wrong ELF class: ELFCLASS32", "64-bit Python"),
        ("mod.cpp:1:0: sorry, unimplemented: 64-bit mode not compiled in", "64-bit g++"),
        ("cmath:1157:11: error: '::hypot' has not been declared", "-D_hypot=hypot"),
        ("mod.cpp:405: undefined reference to `__imp_PyExc_TypeError'", "conda install libpython"),
        ("Theano-PyMC 1.1.2\nx.s:9: Error: invalid register for .seh_savexmm", "gcc__cxxflags"),
        ("error: non-constant-expression cannot be narrowed from type 'npy_intp'", "-Wno-c++11-narrowing"),
        ("libpython3.6m.a(abstract.o): relocation R_X86_64_32S; recompile with -fPIC", "--enable-shared"),
        ("/tmp/cc.s:41: Error: no such instruction: `vinserti128 $0x1'", "-march="),
        ("ImportError: libstdc++.so.6: version `GLIBCXX_3.4.29' not found", "libstdcxx-ng"),
        ("x86_64-conda_cos6-linux-gnu/bin/ld: cannot find /lib64/libpthread.so.0", "sysroot"),
        ("/usr/bin/ld: cannot find -lc", "libc6-dev"),
        ("as: unrecognized option '-mavxscalar=256'", "binutils"),
        ("clang: error: unsupported option '-dumpspecs'", "nvcc.compiler_bindir"),
        ("compiledir_Windows-7-x86-3.4.4-32/mod.cu\nFailed to compile cuda_ndarray.cu", "64-bit Python"),
        ("AttributeError: module 'theano' has no attribute 'gpuarray'", "device=cuda"),
        ("MemoryError:\nApply node that caused the error: Dot22(x, w)", "host's memory"),
        ("/usr/bin/ld: cannot find -lblas", "blas.ldflags"),
        ("ImportError: /u/.theano/compiledir_Linux/tmp/m.so: undefined symbol: dgemm_", "blas.ldflags"),
        ("compiledir_Darwin-18/mod.cpp:1: fatal error: 'stdio.h' file not found", "xcode-select"),
        ("compiledir_Linux-5/mod.cpp:1: fatal error: stdio.h: No such file or directory", "build-essential"),
        ("cl.exe\nfatal error C1083: Cannot open include file: 'corecrt.h': No such file", "Windows SDK"),
        ("Timeout: The file lock '/u/.theano/compiledir_x/.lock' could not be acquired.", "its own cache"),
        ("PermissionError: [Errno 13] Permission denied: '/.theano'", "base_compiledir"),
        (
            "While reading from 'C:/.theanorc.txt' [line 3]: option 'a' in section 'global' already exists",
            "Remove the repeated",
        ),
        ("configparser.MissingSectionHeaderError: File contains no section headers.", "[global]"),
        ('ValueError: Invalid value ("float") for configuration variable "floatX".', "Correct it"),
        ("ImportError: Cuda not found. Cannot unpickle CudaNdarray", "unpickle_gpu_on_cpu"),
        ("ContextNotDefined: context name dev0 not defined", "device=cuda"),
    ],
)
def test_a_specific_log_gets_a_specific_fix(log, fix):
    assert fix in advice(diagnose(log))


def test_no_advice_for_windows_has_a_linux_command():
    linux = re.compile(
        r"ldconfig|printenv|grep|LD_LIBRARY|~/|/usr|/proc|dmesg|mktemp|\bldd\b|which \w+;|sudo|\$"
    )
    only_on_linux = {"c-library", "macos-headers"}
    rule_set = rules.load()
    means = [m for p in rule_set.patterns.values() if p.id not in only_on_linux for m in p.means]
    for each in (for_system(each, "windows") for each in [*rule_set.causes.values(), *means]):
        assert not linux.search(f"{each.fix} {each.confirm}"), each


@pytest.mark.parametrize(
    ("sign", "confirm"),
    [
        (r'  File "D:\py\Lib\site-packages\theano\a.py", line 1, in f', "where cudnn64"),
        (r"c:\users\a\appdata\local\temp\try_flags.c", "where cudnn64"),
        ("I am on Windows 10.", "where cudnn64"),
        ("Ubuntu under WSL on Windows 11, /home/a/lib/python3.8/site-packages", "echo '#include"),
        ("compiledir_Darwin-16.7.0", "ls /usr/local/cuda"),
        ("", "echo '#include"),
    ],
)
def test_the_command_suits_the_logs_system(sign, confirm):
    assert explain(f"{sign}\n\nfatal error: cudnn.h: No such file or directory").confirm.startswith(confirm)


@pytest.mark.parametrize(
    ("given", "says", "not_says"),
    [
        ({"gpu": "K80", "cuda": "9.0"}, "back to CUDA 8.0", "Volta"),
        ({"gpu": "GTX 1060"}, "back to CUDA 8.0", "Volta"),
        ({"gpu": "GTX 980", "cuda": "7.5"}, "driver", "CUDA 8"),
        ({"gpu": "TITAN V", "cuda": "8.0"}, "0.9.0-patched", "CUDA 8"),
        ({"gpu": "RTX 2080", "theano": "0.9.0-patched"}, "device=cuda", "0.9.0-patched"),
    ],
)
def test_a_wrong_sum_is_put_down_to_the_card_or_the_toolkit(given, says, not_says):
    fix = explain(WRONG_SUM, given).fix
    assert says in fix
    assert not_says not in fix


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cuda version 10.1.105, and the driver is 396.26", {"cuda": "10.1.105", "driver": "396.26"}),
        ("CUDA Version 9.0.176", {"cuda": "9.0.176"}),
        ("Cuda - 7.5", {"cuda": "7.5"}),
        ("My cuda version is 8.0 and my cudnn version is 5.1.", {"cuda": "8.0", "cudnn": "5.1"}),
        ("Theano version is 0.9.0, numpy version: 1.13.3", {"theano": "0.9.0", "numpy": "1.13.3"}),
        ("NVIDIA driver version was 418.67", {"driver": "418.67"}),
        ("with nvidia-driver-470.", {"driver": "470"}),
        ("NVRM version: NVIDIA UNIX x86_64 Kernel Module  390.48  Thu", {"driver": "390.48"}),
        ("CUDA Driver Version / Runtime Version   10.1 / 9.0", {"cuda": "9.0"}),
        ("I use CUDA 9.2. It broke after upgrading to Theano 1.0.4.", {"cuda": "9.2", "theano": "1.0.4"}),
        ("It requires CUDA 8.0, and I have CUDA 10.2", {"cuda": "10.2"}),
        ("Driver Version: 470.57.02\nCuda Version: 11.4", {"cuda": None}),
        ("CUDA Version                          : 12.2", {"cuda": None}),
        ("The aliases was originally deprecated in NumPy 1.20; for more", {"numpy": None}),
        ("`np.float_` was removed in the NumPy 2.0 release.", {"numpy": None}),
        ("Can not use cuDNN on context None: Use cuDNN 7.0.2 or higher for Volta.", {"cudnn": None}),
        ("Requirement already satisfied: numpy>=1.9.1 (from theano<1.1)", {"numpy": None, "theano": None}),
        ("Please upgrade to Theano 0.9.0. This needs CUDA 7+.", {"theano": None, "cuda": None}),
        ("and in Python 3.10 it will stop working; deprecated since Python 3.3", {"python": None}),
        ("CUDA 9.0 or later is needed, with at least driver 384.81", {"cuda": None, "driver": None}),
    ],
)
def test_only_versions_that_are_installed_are_read(text, expected):
    values = diagnose(text).facts.values
    assert {name: values.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "theano"),
    [
        ("$ gpumatrix shell cuda11.8-cudnn8.9-theano1.0.5-patched", "1.0.5-patched"),
        ("CUDA 12.8.1, Theano 0.8.2 with patches", "0.8.2-patched"),
        (
            "WARNING (theano): gpu is a device of the old GPU back-end, which this Theano lacks.",
            "1.0.5-patched",
        ),
        ("Using gpu device 0: NVIDIA A100 (CNMeM is disabled, cuDNN 91002)", "0.8.2-patched"),
        (
            "The cuda backend is deprecated\nRuntimeError: This needs cuDNN, and this stack has none.",
            "0.9.0-patched",
        ),
        ("Using cuDNN version 8907 on context None\n/opt/stack/theano/theano/graph/op.py", "1.1.2-patched"),
        ("Using cuDNN version 8907 on context None\n/opt/stack/theano/theano/gof/op.py", "1.0.5-patched"),
        (
            "Your cuDNN version is more recent than Theano. Try going to a version >= v5 and <= v7.\n"
            "Using cuDNN version 8907 on context None\n/opt/stack/theano/theano/gof/op.py",
            "1.0",
        ),
        ("$ gpumatrix shell cuda11.8-cudnn8.9-theano1.0.5", "1.0.5"),
        ("Theano 1.0.5 failed. Use Theano 1.0.5-patched.", "1.0.5"),
    ],
)
def test_a_patched_release_is_told_from_a_stock_one(text, theano):
    assert diagnose(text).facts.values["theano"] == theano


def test_a_patched_release_is_not_blamed_for_what_its_patches_mend():
    no_nvcc = "ERROR (theano.sandbox.cuda): nvcc compiler not found on $PATH."
    assert [c.id for c in diagnose(f"cuda12.4-nocudnn-theano0.9.0-patched\n{no_nvcc}").causes] == [
        "nvcc-missing"
    ]
    quiet = diagnose("cuda11.8-cudnn8.9-theano1.0.5-patched\nUsing cuDNN version 8907 on context None")
    assert (quiet.outcome, quiet.notes) == ("no-problem", [])
    refused = "nvrtc: error: invalid value for --gpu-architecture"
    assert "Keep this Theano" in explain(refused, {"theano": "1.0.5-patched", "gpu": "RTX 5090"}).fix


BANNER = "Using gpu device 0: Tesla K80 (CNMeM is disabled, cuDNN 5103)\n"


@pytest.mark.parametrize(
    "line",
    [
        "terminate called after throwing an instance of 'std::length_error'",
        "Bus error",
        "slurmstepd: *** JOB 1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***",
        "Process finished with exit code -1073741819 (0xC0000005)",
        "sh: ./prepare: Permission denied",
    ],
)
def test_a_failure_that_no_rule_knows_is_quoted(line):
    found = diagnose(f"{BANNER}{line}\n")
    assert (found.outcome, found.last_error.line, found.last_error.number) == ("unknown", line, 2)


@pytest.mark.parametrize("text", ["My model hangs.", "Das Modul fehlt", "CUDA 9.0 and a GTX 1080", "1 2 3"])
def test_text_that_no_rule_knows_is_not_called_sound(text):
    found = diagnose(text)
    assert (found.outcome, found.causes) == ("unknown", [])
    assert "cannot say whether anything failed" in diagnosis_output.summary(found)


@pytest.mark.parametrize(
    "line",
    [
        "epoch 3, minibatch 83/83, validation error 9.58 %",
        "test error of best model 0.071",
        "Optimization complete with best validation error: 7%",
        "WARNING (theano.tensor.blas): Failed to import scipy.linalg.blas",
        "Process finished with exit code 0",
    ],
)
def test_a_sound_run_is_still_no_problem(line):
    assert diagnose(BANNER + line).outcome == "no-problem"
    assert diagnose(f"Epoch 1/9 - loss: 0.52\n{line}").outcome == "no-problem"


@pytest.mark.parametrize(
    "log",
    [
        "Unable to load library libnvidia-nvvm70.so.4",
        "libnvidia-nvvm70.so.4: cannot open shared object file: No such file or directory",
        "Driver Version: 610.43.02\nGpuArrayException: PTX JIT compiler library not found",
    ],
)
def test_a_container_that_lacks_nvvm70_needs_a_newer_container_toolkit(log):
    assert explain(log).fix.startswith("In a container, upgrade the NVIDIA Container Toolkit to 1.20")


@pytest.mark.parametrize(
    ("log", "first", "words"),
    [
        (
            "pymc3 3.8 requires theano>=1.0.4, but you have theano 1.0.2 which is incompatible.",
            MISMATCH,
            "required",
        ),
        (
            'ValueError: Invalid value ("cpu") for configuration variable "gpu".',
            "backend-removed",
            "device=cuda",
        ),
        ("ImportError: cannot import name 'x' from 'theano.gof.toolbox'", MISMATCH, "Uninstall both"),
        (
            "cannot compile with cuDNN\ng++.exe: error: c:\\users\\a: No such file or directory",
            "own-code",
            "TEMP",
        ),
    ],
)
def test_an_installers_conflict_a_garbled_flag_and_a_split_path_get_their_fixes(log, first, words):
    found = diagnose(log)
    assert (found.causes[0].id if found.causes else found.outcome) == first and words in advice(found)
