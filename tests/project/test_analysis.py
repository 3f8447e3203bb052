"""What is read from a project's files, and from a failed run of it. No network is used."""

import json
from datetime import date
from types import SimpleNamespace

import pytest
from packaging.version import Version

from gpumatrix import catalog
from gpumatrix.advice import candidates
from gpumatrix.advice.fit import Requirements
from gpumatrix.project import Project
from gpumatrix.project.analysis import reach, scan
from gpumatrix.project.analysis.sources import list_sources
from gpumatrix.project.index import Release
from gpumatrix.results.records import Check
from gpumatrix.revive import choosing, remedies
from support import PROJECTS, commit, write_files

OLD_8, OLD_9 = (f"cuda12.4-cudnn8.9-theano{release}-patched" for release in ("0.8.2", "0.9.0"))
NEW, FORK = (f"cuda11.8-cudnn8.9-theano{release}-patched" for release in ("1.0.5", "1.1.2"))
RTX_3090 = Requirements(catalog.load().gpus.find("RTX 3090"), "550")


@pytest.fixture
def read(tmp_path):
    def run(files, command="", **fields):
        return scan.analyse(Project(write_files(tmp_path, files), tuple(command.split()), **fields))

    return run


def best(found):
    return choosing.advise_project(candidates.load_results(), RTX_3090, found).stacks[0].result.cell


@pytest.mark.parametrize(
    ("name", "cell", "packages"),
    [
        ("egg-pin", OLD_8, ()),
        ("environment-yml", OLD_9, ("h5py", "keras==1.2.2")),
        ("false-pass", NEW, ()),
        ("keras224-h5py", NEW, ("Keras==2.2.4", "h5py")),
        ("lazy-cudnn-git-tag", OLD_8, ()),
        ("pymc3", FORK, ("pymc3==3.11.5",)),
        ("setup-py", OLD_8, ("Keras==1.0.8",)),
        ("theano-1.0.4-pin", "cuda11.8-cudnn8.9-theano1.0.5-patched", ()),
        ("theano08-pin", OLD_8, ()),
    ],
)
def test_each_small_project_gets_its_stack_and_packages(tmp_path, name, cell, packages):
    # A copy, since this repository's history would date it.
    folder = write_files(tmp_path, {path.name: path.read_bytes() for path in (PROJECTS / name).iterdir()})
    found = scan.analyse(Project(folder, ()))
    assert (best(found), found.project.packages) == (cell, packages)


def test_a_pin_that_the_card_cannot_have_gets_the_nearest_stack_and_says_so(read):
    found = read({"requirements.txt": "Theano==1.0.4", "a.py": "from theano.gpuarray import dnn"})
    advice = choosing.advise_project(candidates.load_results(), RTX_3090, found)
    assert "pins Theano 1.0.4. The nearest that suits it on this card is 1.0.5-patched" in advice.notes[-1]


NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": ["from theano.gpuarray import dnn\n"]}]})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/net.py": "from theano.sandbox.cuda import dnn"}, ("old", None, {"conv-cudnn"})),
        ({"a.py": "from theano.sandbox import rng_mrg, cuda"}, ("old", None, set())),
        ({"a.py": "from theano.sandbox.cuda.rng_curand import X"}, ("old", None, {"curand"})),
        (
            {"a.py": "try:\n    import theano.sandbox.cuda\nexcept ImportError:\n    pass"},
            (None, None, set()),
        ),
        ({"a.py": '# import theano.sandbox.cuda\n"""\ntheano.sandbox.cuda\n"""'}, (None, None, set())),
        ({"a.py": "from theano.tensor.signal import downsample"}, (None, "0.8", set())),
        ({"requirements.txt": "numpy\nTheano==0.9.0"}, (None, "0.9", set())),
        ({"a.ipynb": NOTEBOOK, "broken.ipynb": "{"}, ("gpuarray", None, {"conv-cudnn"})),
        ({"env/lib/site-packages/x.py": "import theano.sandbox.cuda"}, (None, None, set())),
    ],
)
def test_a_projects_needs_are_read_from_its_files(read, files, expected):
    requirements = choosing.add_needs(RTX_3090, read(files))
    assert (requirements.backend, requirements.theano, requirements.needs) == expected


def test_cudnn_that_only_a_function_calls_is_a_preference(read):
    found = read({"a.py": "import theano\ndef fast(x):\n    return dnn_pool(x)\n"})
    assert not choosing.add_needs(RTX_3090, found).needs
    assert [str(clue) for clue in found.clues] == ["a.py:3 calls cuDNN (a preference)"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "Keras==1.2.2 \\\r\n  --hash=sha256:00\r\nTheano == 0.9.0  # old\r\n"),
        ("requirements.txt", "Keras==1.2.2\nTheano==0.9.0\n".encode("utf-16")),
        ("requirements-gpu.txt", "Keras==1.2.2\ngit+git://example.org/Theano.git@rel-0.9.0#egg=Theano"),
        ("requirements.txt", "# platform: linux-64\nkeras=1.2.2=py27_0\nmkl=2017.0.1=0\ntheano=0.9.0=py27_0"),
        ("conda-list.txt", "# packages in environment at x:\nkeras  1.2.2  py27_0\ntheano  0.9.0  py27_0"),
        ("spec-file.txt", "@EXPLICIT\nhttps://c.example/keras-1.2.2-0.tar.bz2\nhttps://c.example/theano-0.9.0-0.conda"),
        ("environment.yaml", "dependencies:\n- conda-forge::theano=0.9.0\n- mkl\n- pip: [keras==1.2.2]"),
        ("setup.py", "print 'x'\nR = ['Keras==1.2.2']\nsetup(install_requires=R + ['Theano==0.9.0'])"),
        ("setup.cfg", "[options]\ninstall_requires =\n  Keras==1.2.2\n  Theano==0.9.0"),
        ("pyproject.toml", '[project]\ndependencies = ["Keras==1.2.2", "Theano==0.9.0"]'),
        ("pyproject.toml", '[tool.poetry.dependencies]\nKeras = "1.2.2"\nTheano = {version = "0.9.0"}'),
    ],
)  # fmt: skip
def test_every_kind_of_declaration_gives_the_same_pins(read, name, text):
    found = read({name: text})
    assert [package.lower() for package in found.project.packages] == ["keras==1.2.2"]
    assert (found.pins, found.notes) == ({"theano": "0.9.0"}, [])


def test_reading_runs_nothing_and_reports_what_it_cannot_read(read, tmp_path):
    files = {"setup.py": f"open('{tmp_path}/ran', 'w')", "environment.yml": "a: [", "pyproject.toml": "="}
    found = read(files | {"requirements.txt": "six\nnot a package\n-r absent.txt\n"})
    assert not (tmp_path / "ran").exists() and found.project.packages == ("six",)
    places = [note.split()[2].rstrip(":") for note in found.notes]
    assert places == ["requirements.txt:2", "requirements.txt:3", "environment.yml", "pyproject.toml"]


def test_python_is_judged_by_the_code_that_the_command_reaches(read):
    files = {
        "train.py": "import theano\nfrom lib import net\n",
        "lib/net.py": "print(f'{1}')\n",
        "old/plot.py": "import theano\nprint 'stray'\n",
        "launch.sh": "cd old && python plot.py\n",
    }
    assert best(read(files, "python train.py")) == NEW
    assert best(read(files, "sh launch.sh")) == f"{NEW}-py2.7-np1.16"


def test_imports_give_packages_where_nothing_is_declared(read):
    script = "import theano, cv2, own\nfrom sklearn import svm\ntry:\n    import tqdm\nexcept: pass\n"
    found = read({"a.py": script, "lib/own.py": "import yaml", "unused.py": "import pandas"}, "python a.py")
    assert set(found.project.packages) == {"opencv-python-headless", "scikit-learn", "PyYAML"}


@pytest.mark.parametrize(
    ("files", "packages", "pins"),
    [
        (
            {"Dockerfile": "RUN pip install pip==9.0.3 Theano==0.8.0 keras==1.0.7"},
            ("keras==1.0.7",),
            {"theano": "0.8.0"},
        ),
        ({"README.md": "- Keras version:  '1.0.7'\n- tensorflow==1.0"}, ("Keras==1.0.7",), {}),
        ({"README.md": "Keras >= 1.1.0, Keras (1.0.9 or higher), Theano 0.9.0.dev1"}, ("Keras",), {}),
        ({"README.md": "Keras 1.0.7", "requirements.txt": "Keras>=2"}, ("Keras>=2",), {}),
    ],
)
def test_a_version_that_is_only_mentioned_pins_what_the_project_needs(read, files, packages, pins):
    found = read(files | {"a.py": "import keras"})
    assert (found.project.packages, found.pins) == (packages, pins)


def test_a_name_that_a_package_has_dropped_gets_its_earlier_series(read):
    index = SimpleNamespace(releases=lambda _: [Release(Version(v)) for v in ("1.1.0", "1.2.2", "2.0.7")])
    detail = "ImportError: cannot import name initializations"
    check, log = (
        Check(name="project", status="fail", evidence="cpu", detail=detail),
        f"  from keras import x\n{detail}",
    )
    found, tried = read({"a.py": "import keras"}), []
    while clues := remedies.find(check, log, found, index, "Attempt"):
        found = found.with_clues(clues)
        tried += found.project.packages
    assert tried == ["Keras<2", "Keras<1.2,<2"]


def test_the_date_is_that_of_the_last_commit_that_changed_code(read, tmp_path):
    commit(write_files(tmp_path, {"a.py": "import theano"}), "2017-06-01")
    commit(write_files(tmp_path, {"README.md": "Archived."}), "2023-01-01")
    assert (read({}).project.as_of, best(read({}))) == (date(2017, 6, 1), OLD_9)
    assert best(read({}, as_of=date(2020, 6, 1))) == NEW


def test_the_guessed_command_is_a_script_that_nothing_else_starts(tmp_path):
    files = {"net.py": "import theano", "fit.py": "import net", "plot.py": "", "setup.py": "import theano"}
    assert reach.guess_command(list_sources(write_files(tmp_path, files))) == ("python", "fit.py")


@pytest.mark.parametrize(
    ("detail", "field", "value"),
    [
        ("ImportError: cannot import name downsample", "theano", "<0.9"),
        ("NameError: name 'xrange' is not defined", "python", "<3"),
        ("AttributeError: module 'scipy.misc' has no attribute 'imread'", "scipy", "1.2"),
        ("ModuleNotFoundError: No module named 'skimage'", "packages", ["scikit-image"]),
        ("ImportError: No module named helpers", "path", "./lib"),
        ("ImportError: libSM.so.6: cannot open shared object file", "apt", ["libsm6"]),
        ("AttributeError: it has no attribute 'test_value'", "flags", "compute_test_value=ignore"),
        ("ImportError: No module named 'theano.sandbox.gpuarray'", "theano", "<1"),
        ("ValueError: an input that isn't a symbolic tensor: SparseVariable", "older", "Keras<2.0.5"),
        ("IOError: [Errno 2] No such file or directory: 'mnist.npz'", "final", True),
    ],
)
def test_a_failure_says_what_to_change(read, detail, field, value):
    check = Check(name="project", status="fail", evidence="cpu", detail=detail)
    [clue] = remedies.find(check, detail, read({"lib/helpers.py": ""}), None, "Attempt 1")
    assert getattr(clue, field) == value
