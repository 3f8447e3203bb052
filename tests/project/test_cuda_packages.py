"""Projects whose own packages or code use CUDA: which stack they get, and how those packages are built."""

import json
import re
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
import yaml

from gpumatrix.planning.cell import changed
from gpumatrix.planning.plan import cell_from_id
from gpumatrix.project import Project
from gpumatrix.project.analysis import scan
from gpumatrix.results.records import Check
from gpumatrix.revive import remedies
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.stacks.packages import building
from gpumatrix.stacks.packages.cuda_use import uses_cuda
from gpumatrix.stacks.packages.solve import ConflictError, solve
from gpumatrix.stacks.packages.target import UnusableError
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import store_dir
from gpumatrix.util.settings import Settings
from support import K40, PROJECTS, SMALL, checks, results, serving, write_files

KEPLER = {"cuda": "11.2", "cudnn": "8.1", "theano": "0.9.0-patched"}
MAY_USE_CONVNET = "try:\n    from lasagne.layers import cuda_convnet\nexcept ImportError:\n    pass\n"
H100 = {"capability": 90, "faults": "no-libcuda-link"}
LINKS_THE_DRIVER = {
    "setup.py": "from setuptools import Extension, setup\n"
    "setup(name='both', version='1', ext_modules=[Extension('both', ['b.c'], libraries=['cuda', 'cufft'])])",
    "b.c": """#include <Python.h>
#include <cuda.h>
#include <cufft.h>
PyMODINIT_FUNC initboth(void) {
  int driver = 0, fft = 0;
  PyObject *module = Py_InitModule("both", NULL);
  cuDriverGetVersion(&driver);
  cufftGetProperty(MAJOR_VERSION, &fft);
  PyModule_AddIntConstant(module, "numbers", driver + fft);
}
""",
}
LAUNCHES_A_KERNEL = """import numpy, pycuda.autoinit
from pycuda import compiler, driver
ptx = compiler.compile("__global__ void triple(float *x) { x[threadIdx.x] *= 3; }", target="ptx")
values = numpy.arange(4, dtype="float32")
driver.module_from_buffer(ptx).get_function("triple")(driver.InOut(values), block=(4, 1, 1))
print(driver.get_version(), values.tolist())
"""
LOADS_THE_LIBRARIES = """import ctypes
print([ctypes.CDLL(f"lib{name}.so")._name for name in ("cufft", "cusolver", "cusparse", "nppc")])
"""


@pytest.fixture
def revive(gpumatrix, tmp_path):
    def run(project, *flags, **options):
        folder = PROJECTS / project if isinstance(project, str) else project
        done = gpumatrix("revive", folder, "--engine", "local", "--out", tmp_path / "out", *flags, **options)
        assert "Traceback" not in done.stderr, done.stderr
        matrix = tmp_path / "out/matrix.yaml"
        said = " ".join((done.stderr + done.stdout).split())
        return done.returncode, said, matrix.exists() and yaml.safe_load(matrix.read_text())

    return run


def printed(tmp_path):
    [result] = results(tmp_path / "out").values()
    assert checks(result)["project"]["status"] == "pass"
    return (tmp_path / "out" / result["log_file"]).read_text()


@pytest.mark.parametrize(
    ("project", "gpu", "cell", "packages"),
    [
        ("pycuda-kernel", "RTX 3090", KEPLER, ["pycuda"]),
        ("scikit-cuda-old-fft", "K80", KEPLER, ["pycuda", "scikit-cuda"]),
        ("scikit-cuda-solver", "K80", KEPLER | {"theano": "1.0.5-patched", "source": "debian"}, None),
        ("scikit-cuda-solver", "H100", {"cuda": "12.2", "cudnn": "8.9", "theano": "1.0.5-patched"}, None),
    ],
)
def test_pycuda_gets_an_nvcc_that_it_builds_with_and_the_libraries(revive, project, gpu, cell, packages):
    status, _, matrix = revive(project, "--plan", "--gpu", gpu)
    assert (status, matrix["include"][0]) == (0, cell)
    assert sorted(matrix["project"]["packages"]) == (packages or ["pycuda", "scikit-cuda"])
    assert matrix["project"]["cuda_libraries"] is True


@pytest.mark.parametrize(
    ("project", "gpu", "why", "instead"),
    [
        ("cuda-convnet", "V100", "assume a warp's lockstep", "--gpu P100, in cuda12.4-cudnn8.9-theano0.9.0"),
        ("pycuda-kernel", "B200", "a CUDA below 12", "--gpu A100, in cuda11.2-cudnn8.1-theano0.9.0-patched"),
    ],
)
def test_a_card_that_cannot_run_it_gets_no_stack_and_is_told_which_can(revive, project, gpu, why, instead):
    status, said, matrix = revive(project, "--plan", "--gpu", gpu)
    assert (status, matrix) == (1, False)
    assert why in said and instead in said, said


@pytest.mark.parametrize(
    ("code", "gpu", "as_of", "packages", "cudas_and_pythons"),
    [
        (MAY_USE_CONVNET, "V100", "2016-06", ["Lasagne"], {("12.4", None), ("12.4", "3.6")}),
        ("def conv_fft(mode): return mode.excluding('conv_fft')", "B200", "2021-01", None, None),
        ("import pycuda.driver", "B200", "2019-06", ["pycuda"], {("12.8", None)}),
        ("import pycuda.driver", "K80", "2016-06", ["pycuda"], None),
    ],
)
def test_a_limit_holds_only_where_it_must(revive, tmp_path, code, gpu, as_of, packages, cudas_and_pythons):
    write_files(tmp_path / "paper", {"train.py": f"import theano, lasagne\n{code}\n"})
    status, said, matrix = revive(tmp_path / "paper", "--plan", "--gpu", gpu, "--as-of", as_of, "--tries", 2)
    assert status == 0 and "no stack" not in said, said
    assert set(matrix["project"]["packages"]) == {"Lasagne", *(packages or ())}
    if cudas_and_pythons:
        assert {(cell["cuda"], cell.get("python")) for cell in matrix["include"]} <= cudas_and_pythons


def test_lockstep_kernels_that_the_code_can_reach_rule_out_volta(revive, tmp_path):
    files = {"train.py": f"import theano\n{MAY_USE_CONVNET}", "requirements.txt": "pylearn2"}
    write_files(tmp_path / "paper", files)
    status, said, _ = revive(tmp_path / "paper", "--plan", "--gpu", "V100")
    assert status == 1 and "lockstep" in said


@pytest.mark.parametrize(
    ("error", "is_lacking"),
    [
        ("OSError: libcufft.so.10: cannot open shared object file", True),
        ("OSError: cusolver library not found", True),
        ("mod.cu:3:10: fatal error: cusparse_v2.h: No such file or directory", True),
        ("ld: cannot find -lnppig", True),
        ("OSError: libcudnn.so: cannot open shared object file", False),
    ],
)
def test_an_attempt_that_lacks_one_of_the_libraries_gets_them(tmp_path, error, is_lacking):
    analysis = scan.analyse(Project(tmp_path, ("true",)))
    check = Check(name="project", status="fail", evidence="gpu", detail=error)
    found = remedies.find(check, error, analysis, None, "Attempt 1")
    assert analysis.with_clues(found).project.cuda_libraries is is_lacking


@pytest.mark.parametrize("form", ["folder", "gztar", "zip"])
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"setup.py": "", "src/a.c": "#include <cuda.h>"}, True),
        ({"setup.py": "os.system('nvcc a')"}, True),
        ({"setup.py": "name = 'barracuda'", "README": "CUDA", "layers.py": "import cudnn"}, False),
    ],
)
def test_only_what_a_build_reads_shows_a_use_of_cuda(tmp_path, form, files, expected):
    write_files(source := tmp_path / "source", files)
    if form != "folder":
        source = tmp_path / shutil.make_archive(tmp_path / "made", form, source)
    assert uses_cuda(source) is expected


def test_an_archive_that_is_none_is_named(tmp_path):
    (tmp_path / "a.tar.gz").write_text("<html>")
    with pytest.raises(UnusableError, match=r"a\.tar\.gz is not a whole archive"):
        uses_cuda(tmp_path / "a.tar.gz")


def test_the_key_takes_only_true_or_false(gpumatrix, tmp_path):
    (tmp_path / "matrix.yaml").write_text(json.dumps(KEPLER | {"project": {"cuda_libraries": "cufft"}}))
    done = gpumatrix("plan", cwd=tmp_path)
    assert done.returncode == 2 and "Write true, which adds them all" in done.stderr


@pytest.mark.stack
def test_a_c_extension_links_on_python_2(revive, tmp_path):
    status, said, _ = revive("c-extension-py27", "--gpu", "K80", "--as-of", "2016-06", "--no-suite")
    assert status == 0, said
    assert "\n    4\n" in printed(tmp_path)
    [wheel] = (tmp_path / "out/gpumatrix-locks").glob("vendored/*/twice-*.whl")
    assert "-cuda" not in next((tmp_path / "out/gpumatrix-locks").glob("extras-*")).name
    assert bytes(store_dir()) not in zipfile.ZipFile(wheel).read("twice.so")


@pytest.mark.stack
def test_each_cuda_gets_its_own_build_of_a_package_that_uses_it(gpumatrix, tmp_path):
    project = {"folder": str(PROJECTS / "extension-needs-cuda-h"), "requirements": "r.txt"}
    matrix = {"cuda": ["10.2", "12.4"], "cudnn": "none", "theano": "1.0.5", "project": project}
    write_files(tmp_path, {"matrix.yaml": json.dumps(matrix), "r.txt": "./dep\n"})
    for cell, version in [(SMALL, 11080), ("cuda12.4-nocudnn-theano1.0.5", 12040), (SMALL, 11080)]:
        command = ["python", "-c", "import cudaversion; print(cudaversion.VERSION)"]
        done = gpumatrix(
            "shell", cell, "-f", "matrix.yaml", "--engine", "local", "--", *command, cwd=tmp_path
        )
        assert done.stdout == f"{version}\n", done.stderr  # CUDA 10.2 borrows the headers of 11.8
    assert "building" not in done.stderr


@pytest.mark.slow
@pytest.mark.stack
def test_a_build_that_lacks_the_libraries_gets_them_and_links_the_driver(revive, tmp_path):
    script = "import both, theano\nprint(theano.function([], theano.shared(both.numbers, 'x') + 0)())\n"
    script += "from theano.sandbox import cuda\ntheano.function([], cuda.shared_constructor(ONES) * 2)()\n"
    files = {
        "train.py": "import numpy\nONES = numpy.ones(2, 'float32')\n" + script,
        "requirements.txt": "./dep",
    }
    write_files(tmp_path / "paper", files | {f"dep/{name}": text for name, text in LINKS_THE_DRIVER.items()})
    status, said, matrix = revive(tmp_path / "paper", "--no-suite", card=K40)
    assert (status, matrix["project"].get("cuda_libraries")) == (0, True), said
    assert "\n    11050\n" in printed(tmp_path)  # the driver's 11040, and cuFFT's 10


@pytest.mark.slow
@pytest.mark.stack
@pytest.mark.parametrize(
    ("project", "day", "card", "lines"),
    [
        ("pycuda-kernel", "2017-06", K40, ["weights 3.0 -2.0 1.0"]),
        ("scikit-cuda-old-fft", "2017-06", K40, ["compiled CuFFTOp CuIFFTOp", "largest 9"]),
        ("scikit-cuda-solver", "2021-01", H100, ["agree: True", "CuRFFTOp GpuCusolverSolve"]),
    ],
)
def test_each_small_project_is_revived_on_the_card(revive, tmp_path, project, day, card, lines):
    status, said, _ = revive(project, "--as-of", day, "--no-suite", card=card)
    assert status == 0, said
    assert all(line in printed(tmp_path) for line in lines), printed(tmp_path)


@pytest.mark.slow
@pytest.mark.stack
@pytest.mark.parametrize(
    ("cuda", "packages", "script", "card", "expected"),
    [
        ("10.2", [], LOADS_THE_LIBRARIES, None, "'libcufft.so', 'libcusolver.so', 'libcusparse.so'"),
        ("13.0", ["pycuda"], LAUNCHES_A_KERNEL, H100, "(13, 0, 0) [0.0, 3.0, 6.0, 9.0]"),
    ],
    ids=["one-package-toolkit", "pycuda-on-cuda-13"],
)
def test_the_libraries_load_in_a_shell(gpumatrix, tmp_path, cuda, packages, script, card, expected):
    project = {"cuda_libraries": True, "packages": packages}
    matrix = {"cuda": cuda, "cudnn": "none", "theano": "1.0.5-patched", "project": project}
    write_files(tmp_path, {"matrix.yaml": json.dumps(matrix), "main.py": script})
    shell = ["shell", f"cuda{cuda}-nocudnn-theano1.0.5-patched", "-f", "matrix.yaml", "--engine", "local"]
    done = gpumatrix(*shell, "--", "python", "main.py", cwd=tmp_path, card=card)
    assert done.returncode == 0 and expected in done.stdout, done.stderr


@pytest.mark.slow
@pytest.mark.stack
def test_debians_cuda_and_a_package_built_with_it_build_with_plain_docker(gpumatrix, api, tmp_path):
    project = {"folder": str(PROJECTS / "extension-needs-cuda-h"), "cuda_libraries": True}
    project |= {"packages": [f"{project['folder']}/dep"], "command": "python train.py"}
    cell = KEPLER | {"cudnn": "none", "python": "3.6"}
    (tmp_path / "matrix.yaml").write_text(json.dumps({"include": [cell], "project": project}))
    done = gpumatrix("run", "--engine", "docker", "--build-only", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    done = gpumatrix("render", "--out", "rendered", cwd=tmp_path)
    build = shlex.split(re.search(r"docker build .*", done.stdout + done.stderr)[0])
    subprocess.run(["env", "DOCKER_BUILDKIT=0", *build], cwd=tmp_path, check=True)
    image, script = build[build.index("-t") + 1], "python train.py; ls /opt/stack/libraries/lib64; nvcc -V"
    run = [
        "docker",
        "run",
        "--rm",
        "--network=none",
        "--env=THEANO_FLAGS=device=cpu",
        image,
        "sh",
        "-c",
        script,
    ]
    output = subprocess.run(run, capture_output=True, text=True).stdout
    assert all(text in output for text in ("built with CUDA 11020", "libcufft.so", "release 11.2")), output
    api.remove_image(image)


@pytest.mark.stack
def test_an_archive_that_uses_cuda_is_built_once_whether_it_fails_or_not(gpumatrix, tmp_path):
    write_files(tmp_path / "bad/dep", {"setup.py": "raise RuntimeError('no nvcc here')"})
    folders = {"/good.tar.gz": PROJECTS / "extension-needs-cuda-h", "/bad.tar.gz": tmp_path / "bad"}
    served = {
        name: Path(shutil.make_archive(tmp_path / "made", "gztar", folder, "dep")).read_bytes()
        for name, folder in folders.items()
    }

    def lock(package):
        project = {"packages": [package], "command": "true"}
        matrix = {"cuda": "10.2", "cudnn": "none", "theano": "1.0.5", "project": project}
        (tmp_path / "matrix.yaml").write_text(json.dumps(matrix))
        shutil.rmtree(tmp_path / "gpumatrix-locks", ignore_errors=True)
        return gpumatrix("render", "--out", "out", cwd=tmp_path)

    with serving(lambda request: request.send(served[request.path])) as address:
        first, again = (lock(f"gm-cudaversion @ {address}/good.tar.gz") for _ in range(2))
        assert (first.returncode, again.returncode) == (0, 0), first.stderr + again.stderr
        assert "building" not in again.stderr
        assert list(tmp_path.glob("gpumatrix-locks/extras-*-cuda10.2-*.json"))

        settings, cell = Settings.load(), cell_from_id(SMALL)
        below = LockfileResolver(tmp_path / "matrix.yaml", settings, print).resolve(cell)
        project, builds = Project(tmp_path, (), (f"bad @ {address}/bad.tar.gz",)), []

        def builder(*arguments):
            builds.append(arguments)
            return building.on_host(settings, *arguments)

        for _ in range(2):
            with pytest.raises(ConflictError, match="no nvcc here"):
                solve(below, project, settings, builder)
        assert len(builds) == 1


def test_a_package_is_not_built_on_the_host_for_an_images_cuda(tmp_path):
    cell = changed(cell_from_id(SMALL), None, image="example/cuda:10.2")
    with pytest.raises(HostError, match="--engine docker --build-only"):
        building.on_host(Settings(), LockedCell(cell, ()), True, [], tmp_path, Log())
