"""Which cause a log gets."""

import re
from pathlib import Path

import pytest

from gpumatrix.diagnosis import describe, diagnose, explain, patterns, rules
from gpumatrix.diagnosis.causes import circumstances
from gpumatrix.diagnosis.facts import NAMES, cudnn_version
from gpumatrix.diagnosis.scan import Scan

LOGS = Path(__file__).with_name("logs")
LABELS = dict(line.split("\t")[:2] for line in (LOGS / "labels.tsv").read_text().splitlines()[1:])
MORE_RECENT = "dnn.py:184: UserWarning: Your cuDNN version is more recent than Theano.\n"
NO_NVCC = "ERROR (theano.sandbox.cuda): nvcc compiler not found on $PATH.\n"
NO_START = "ERROR (theano.gpuarray): Could not initialize pygpu, support disabled\n"


def raised_in(path, error):
    return f'Traceback (most recent call last):\n  File "{path}", line 3, in <module>\n    go()\n{error}\n'


@pytest.mark.parametrize("name", LABELS)
def test_a_reported_log_gets_its_label_and_a_line_of_its_own(name):
    text = (LOGS / name).read_text(encoding="utf-8")
    best = explain(text)
    assert (best.id if best else "none") == LABELS[name]
    if best:
        assert best.line.split()[-1] in text
        assert best.line[:15] in text.splitlines()[best.line_number - 1]


MESSAGES = {
    "arch-mismatch": [
        "nvcc fatal   : Unsupported gpu architecture 'compute_35'",
        "nvrtc: error: invalid value for --gpu-architecture (-arch)",
        "RuntimeError: GpuKernel_init error 3: nvrtcCompileProgram: NVRTC_ERROR_INVALID_OPTION",
        "RuntimeError: Cuda error: k_copy_4d: no kernel image is available for execution on the device.",
        "pygpu.gpuarray.GpuArrayException: b'GPU is too old for CUDA version'",
        "could not create cuDNN handle: CUDNN_STATUS_ARCH_MISMATCH",
        "Can not use cuDNN on context None: Device not supported",
        "RuntimeError: curand error generating random normals 204",
        "Exception: ('nvcc return status', 1, 'for cmd', 'nvcc -arch=sm_61 -I/usr/local/cuda-7.5/include')",
    ],
    "driver-too-old": [
        "GpuArrayException: cuLinkAddData: CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        "(error: Unable to get the number of gpus available: CUDA driver version is insufficient for CUDA",
        "could not create cuDNN handle: CUDNN_STATUS_NOT_INITIALIZED",
        "GpuArrayException: /usr/lib/libcuda.so: undefined symbol: cuDevicePrimaryCtxRetain",
    ],
    "no-gpu-visible": [
        "GpuArrayException: b'cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected'",
        "GpuArrayException: b'cuInit: \\x85\\xc0'",
        'GpuArrayException: Could not load "nvcuda.dll": The specified module could not be found.',
        "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory",
        "Bad device number 1. Only 1 devices available.",
        "all CUDA-capable devices are busy or unavailable",
        'docker: could not select device driver "" with capabilities: [[gpu]].',
        "RuntimeError: You can't initialize the GPU in a subprocess if the parent process already did it",
    ],
    "host-compiler": [
        "host_config.h:119:2: error: #error -- unsupported GNU version! gcc versions later than 5",
        "nvcc fatal   : The version ('80000') of the host compiler ('Apple clang') is not supported",
        "Python.h:44:10: fatal error: crypt.h: No such file or directory",
        "fatal error C1083: Cannot open include file: 'corecrt.h': No such file or directory",
        "mod.cpp:405: undefined reference to `__imp_PyExc_TypeError'",
        "cmath:1157:11: error: '::hypot' has not been declared",
        "ImportError: /u/.theano/compiledir_Linux/tmp1/m1.so: undefined symbol: _ZdlPvm",
        "WARNING (theano.configdefaults): g++ not detected ! Theano will be unable to execute",
    ],
    "nvcc-missing": [NO_NVCC, "OSError: You forced the use of gpu device 'gpu0', but nvcc was not found."],
    "nvcc-version": [f"Cuda compilation tools, release 11.8, V11.8.89\n{NO_NVCC}"],
    "cudnn-missing": [
        "/usr/bin/ld: cannot find -lcudnn",
        "RuntimeError: Could not find cudnn library (looked for v5* to v7*).",
        "ImportError: libcudnn.so.5: cannot open shared object file",
        "ImportError: dnn not available",
    ],
    "cudnn-version": [
        'mod.cu(77): error: identifier "cudnnSetFilterNdDescriptor_v4" is undefined',
        "mod.cpp:91:3: error: use of undeclared identifier 'cudnnSetRNNDescriptor'",
        "RuntimeError: Mixed dnn version. The header is version 5005 while the library is version 5110.",
        "Can not use cuDNN on context None: Use cuDNN 7.0.2 or higher for Volta.",
    ],
    "cuda-library-missing": [
        "GpuArrayException: b'Could not load \"libnvrtc.so\": libnvrtc.so: cannot open shared object file'",
        "GpuArrayException: Error loading library: -1",
        "nvrtc: error: failed to open libnvrtc-builtins.so.11.2.",
        "Library not loaded: @rpath/libcublas.8.0.dylib",
    ],
    "pygpu-version": [
        "ModuleNotFoundError: No module named 'pygpu'",
        "ValueError: Your installed version of pygpu(0.6.9) is too old, please upgrade to 0.7.0 or later",
        raised_in("pygpu/dtypes.py", "ImportError: cannot import name gpuarray"),
    ],
    "backend-removed": [
        "unittest.case.SkipTest: You are importing theano.sandbox.cuda. This is the old GPU back-end",
        "ImportError: No module named cuda.basic_ops",
        '  File "/e/theano/sandbox/cuda/__init__.py", line 1, in <module>\n'
        "    from nose.plugins.skip import SkipTest\nModuleNotFoundError: No module named 'nose'",
    ],
    "theano-version": ["AttributeError: module 'theano.gpuarray.optdb' has no attribute 'add_tags'"],
    "out-of-memory": [
        "MemoryError: Error allocating 52428800 bytes of device memory (out of memory).",
        "RuntimeError: Trying to preallocate 11000 MB of GPU memory while only 300 MB are available.",
        "could not create cuDNN handle: CUDNN_STATUS_INTERNAL_ERROR",
        "Preallocating 10619/11178 Mb (0.950000) on cuda0\ncublasCreate: (cublas) Library not initialized.",
    ],
    "curand-length": ["RuntimeError: curand error generating random normals 105\n2 more lines"],
    "launch-failure": [
        "RuntimeError: Cuda error: GpuElemwise: the launch timed out and was terminated.",
        "MemoryError: Error allocating 400 bytes of device memory (unspecified launch failure).",
    ],
    "wrong-results": ["Exception: The nvidia driver version does not give good results for reduction."],
    "numpy-python-version": [
        "lazylinker_ext/mod.cpp:64:13: error: \u2018PyInt_AsLong\u2019 was not declared in this scope",
        raised_in(
            "/e/site-packages/theano/scalar/basic.py",
            "AttributeError: module 'numpy' has no attribute 'bool'",
        ),
        "ImportError: cannot import name 'downsample'",
        "ERROR (theano.gpuarray): pygpu was configured but could not be imported or is too old\n"
        + raised_in(
            "/e/site-packages/mako/compat.py", "ImportError: cannot import name 'metadata' from 'importlib'"
        ),
    ],
    "stale-cache": [
        "Exception: Delete your Theano cache. The automatic recompilation did not work.",
        "Cuda compilation tools, release 8.0\nImportError: libcudart.so.7.5: cannot open shared object",
    ],
}


@pytest.mark.parametrize(("cause", "message"), [(c, m) for c, messages in MESSAGES.items() for m in messages])
def test_a_message_gets_its_cause(cause, message):
    assert explain(f"{MORE_RECENT}{message}").id == cause


def test_every_cause_has_a_message_and_a_description():
    assert set(MESSAGES) == set(rules.load().causes)
    assert all(describe(cause).meaning and describe(cause).fix for cause in MESSAGES)
    assert describe("no-such-cause") is None


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (MORE_RECENT + "Using cuDNN version 7605 on context None\nvalidation error: 3%", "no-problem"),
        ("Using gpu device 0: Tesla K80 (CNMeM is disabled, cuDNN not available)", "no-problem"),
        ("Can not use cuDNN on context None: Disabled by dnn.enabled flag", "no-problem"),
        ("This repository requires cuDNN v5.", "no-problem"),
        (
            "W tensorflow/stream_executor/dso_loader.cc:64] libcudart.so.11.0: cannot open shared object",
            "no-problem",
        ),
        ("ValueError: Input dimension mis-match. (input[0].shape[1] = 3, input[1].shape[1] = 4)", "own-code"),
        ("RuntimeError: error getting worksize: CUDNN_STATUS_BAD_PARAM", "own-code"),
        ("MemoryError: Unable to allocate 74.5 GiB for an array", "own-code"),
        (
            raised_in(
                "/envs/theano/lib/site-packages/mine/a.py",
                "AttributeError: module 'numpy' has no attribute 'float'",
            ),
            "own-code",
        ),
        (raised_in("train.py", "AttributeError: 'module' object has no attribute 'CudaNdarray'"), "own-code"),
        (raised_in("train.py", "SyntaxError: invalid syntax"), "own-code"),
        (NO_START, "unknown"),
        ("nvcc fatal   : Something new", "unknown"),
        (raised_in("/e/theano/gof/vm.py", "TypeError: Argument not a CudaNdarray"), "unknown"),
    ],
)
def test_no_cause_is_named_without_evidence(text, outcome):
    found = diagnose(text)
    assert (found.causes, found.outcome) == ([], outcome)


SOURCES = [
    '00321\t  case CUBLAS_STATUS_ALLOC_FAILED:\n00322\t    puts("invalid device function");',
    "321 if (e == CUBLAS_STATUS_ALLOC_FAILED)\n322 // unspecified launch failure\n323 }",
    '321   PyErr_Format(x, "a long line that was wrapped before\ninvalid device function");\n322 }',
    '  File "a.py", line 3, in f\n    fail("nvcc compiler not found on $PATH")',
    '  File "a.py", line 3, in f\n    raise RuntimeError("a long line that was wrapped:\nMixed dnn version")',
    "    115     raise ValueError(\n--> 116         'You are tring to use the old GPU back-end. '",
    "  323 |   if (e == CUDNN_STATUS_ARCH_MISMATCH)",
    "   return CUDNN_STATUS_ARCH_MISMATCH\n          ^~~~~",
]


@pytest.mark.parametrize("source", SOURCES)
def test_source_code_is_not_a_message(source):
    assert explain(source) is None
    assert (
        explain(f"{source}\nRuntimeError: curand error generating random normals 105").id == "curand-length"
    )


def test_cudnn_8_is_shown_by_the_compilers_own_line():
    own = "/t/mod.cpp:323:15: error: ‘cudnnGetConvolutionForwardAlgorithm’ was not declared in this scope"
    listing = "00322\t  else {\n00323\t    err = cudnnGetConvolutionForwardAlgorithm(\n"
    constant = "/t/mod.cpp:322:9: error: ‘CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT’ was not declared"
    flattened = f"Exception: Compilation failed (return status=1): {constant}. {own}.   323 |  err = x. "
    for text in (f"{listing}{constant}\n{own}\n{flattened}", flattened):
        found = diagnose(MORE_RECENT + text)
        assert (found.causes[0].id, found.causes[0].line) == ("cudnn-version", own)
        assert not found.notes


def test_a_cudnn_warning_before_a_curand_error_is_a_red_herring():
    found = diagnose((LOGS / "curand-102-after-cudnn-warning.log").read_text())
    assert [cause.id for cause in found.causes] == ["out-of-memory"]
    assert "lib.cnmem" in found.causes[0].confirm
    assert [(note.kind, note.line_number) for note in found.notes] == [("red-herring", 2)]


def test_an_ambiguous_message_lists_several_causes_with_different_commands_to_confirm():
    causes = diagnose("RuntimeError: Cuda error: k_copy_4d: invalid device function.").causes
    assert [(cause.id, cause.confidence) for cause in causes] == [
        ("arch-mismatch", "likely"),
        ("stale-cache", "possible"),
        ("driver-too-old", "possible"),
    ]
    assert len({cause.confirm for cause in causes}) == 3


def test_given_versions_override_the_logs_and_change_the_cause():
    log = f"-I/usr/local/cuda-8.0/include\n{NO_NVCC}"
    assert explain(log).id == "nvcc-missing"
    assert explain(log, {"cuda": "12.4"}).id == "nvcc-version"


def test_blackwell_is_not_sent_to_a_newer_toolkit_alone():
    log = "nvrtc: error: invalid value for --gpu-architecture (-arch)"
    assert "1.0.5-patched" in explain(log, {"gpu": "RTX 5090"}).fix
    assert "1.0.5-patched" not in explain(log, {"gpu": "A100"}).fix


def test_versions_that_conflict_are_a_cause_only_where_the_gpu_failed():
    given = {"cuda": "10.2", "gpu": "A100"}
    assert (explain(NO_START, given).id, explain(NO_START, given).confidence) == ("arch-mismatch", "likely")
    assert explain(NO_START, {"cuda": "12.4", "driver": "535.104"}).id == "driver-too-old"
    quiet = diagnose("NameError: name 'x' is not defined", given)
    assert not quiet.causes
    assert any(note.kind == "catalog" and "8.0" in note.text for note in quiet.notes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Using gpu device 0: TITAN X (Pascal) (CNMeM is disabled, cuDNN 5105)",
            {"gpu": "TITAN X (Pascal)", "cudnn": "5.1.5"},
        ),
        (
            "Mapped name None to device cuda7: NVIDIA A100-SXM4-40GB (0000:07:00.0)",
            {"capability": "8.0", "cuda": None},
        ),
        ("Using gpu device 0: Quadro FX 580\nEpoch 1", {"gpu": "Quadro FX 580", "capability": None}),
        (
            "| NVIDIA-SMI 535.104.05  Driver Version: 535.104.05  CUDA Version: 12.2 |",
            {"driver": "535.104.05", "cuda": None},
        ),
        (
            "cudatoolkit  10.0.130  0\ncudnn  7.3.1  0\ntheano  1.0.3\n2 packages",
            {"cuda": "10.0.130", "cudnn": "7.3.1", "theano": "1.0.3"},
        ),
        (r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v8.0\bin\nvcc.exe", {"cuda": "8.0"}),
        ("CUDA7 and a GTX970.", {"cuda": "7", "capability": "5.2"}),
    ],
)
def test_versions_are_read(text, expected):
    values = diagnose(text).facts.values
    assert {name: values.get(name) for name in expected} == expected


def test_cudnns_integer():
    assert [cudnn_version(text) for text in ("3007", "7605", "8907", "91002", "7.6", "7")] == [
        *("3.0.7", "7.6.5", "8.9.7", "9.10.2", "7.6", "7")
    ]


def assert_known(conditions, ids):
    for term in (term.split() for condition in conditions for term in re.split("[|&]", condition)):
        assert term[0] in (ids if len(term) == 1 else {*NAMES, "capability", "system"}), term


def test_the_catalogs_patterns_are_well_formed():
    rule_set = rules.load()
    conflicts = {"driver-behind", "linked-elsewhere", *circumstances(Scan())}
    for pattern in rule_set.patterns.values():
        assert pattern.source in rule_set.sources, pattern.id
        for expression in pattern.match:
            for _, regex in patterns.to_regexes(expression):
                re.compile(regex)
            literal = re.sub(r"\{[\d,]+\}|\[.*?\]|\(\?<?[!=]|<\w+>|\\d|\\w", "", expression)
            assert not re.search("[,:;'\"`#%<>]", literal), (
                f"{expression} has punctuation that can never match"
            )
        for meaning in pattern.means:
            assert (meaning.cause in rule_set.causes and meaning.weight) or (
                meaning.note and not meaning.cause
            )
            assert_known((*meaning.when, *meaning.unless), {*rule_set.patterns, *conflicts, "patched"})
            assert_known(meaning.rules_out, {"stock", "patched"})


def test_an_error_from_a_modules_getattr_belongs_to_its_caller():
    def log(caller):
        return (
            f'Traceback (most recent call last):\n  File "{caller}", line 2323, in __init__\n'
            "    self.ctor = getattr(np, o_type.dtype)\n"
            '  File "/env/site-packages/numpy/__init__.py", line 305, in __getattr__\n'
            "    raise AttributeError(__former_attrs__[attr])\n"
            "AttributeError: module 'numpy' has no attribute 'bool'.\n"
        )

    assert explain(log("/env/site-packages/theano/scalar/basic.py")).id == "numpy-python-version"
    assert explain(log("/home/me/train.py")) is None


@pytest.mark.parametrize(
    "text",
    [
        NO_START + "AttributeError: module 'theano.gpuarray.optdb' has no attribute 'add_tags'",
        NO_START + raised_in("/env/theano/graph/optdb.py", "AssertionError").replace("<module>", "add_tags"),
    ],
)
def test_theano_pymcs_start_is_blamed_on_the_release(text):
    found = diagnose(MORE_RECENT + "downgrading cuDNN to a version >= v5 and <= v7.\n" + text)
    assert (found.causes[0].id, found.facts.values["theano"]) == ("theano-version", "1.1")


@pytest.mark.parametrize(
    ("package", "flag"),
    [("Theano==1.0.5", "dnn.enabled=False"), ("Theano-PyMC==1.1.2", "dnn__enabled=False")],
)
def test_a_fix_spells_flags_as_the_release_does(package, flag):
    error = "mod.cpp:9: error: 'cudnnGetConvolutionForwardAlgorithm' was not declared in this scope"
    assert flag in explain(f"{package}\n{error}").fix
    assert flag in describe("cudnn-missing", package.partition("==")[2]).fix


def test_theano_pymc_on_a_cpu_is_not_blamed_for_its_gpu_backend():
    found = diagnose("Theano-PyMC 1.1.2\nException: Compilation failed (return status=1): x")
    assert "theano-version" not in {cause.id for cause in found.causes}
    assert any("This is Theano-PyMC" in note.text for note in found.notes)
