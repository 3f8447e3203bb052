"""Shapes that public projects have, and what `revive` must make of them."""

import json
import shlex
from datetime import date

import pytest
import yaml

from gpumatrix.planning.plan import cell_from_id
from gpumatrix.project import Project, trial, values
from gpumatrix.project.analysis import scan, sources
from gpumatrix.project.index import Index
from gpumatrix.results.records import Check
from gpumatrix.revive import remedies
from gpumatrix.stacks.environment import shell_variables
from gpumatrix.util.settings import Settings
from support import PROJECTS, SMALL, commit, notebook, write_files


def read(folder, command="python train.py", files=None):
    write_files(folder, files or {})
    return scan.analyse(Project(folder, tuple(shlex.split(command))))


def pythons(analysis):
    return {clue.python for clue in analysis.clues} - {""}


def test_a_command_that_changes_folder_reads_the_script_there():
    found = read(PROJECTS / "cd-then-script", "sh -c 'cd two && python train.py'")
    assert (pythons(found), found.project.packages) == ({">=3"}, ("tabulate",))


def test_so_does_a_shell_script(tmp_path):
    files = {"go.sh": "cd b\npython train.py\n", "a/train.py": "import h5py", "b/train.py": "import tqdm"}
    assert read(tmp_path, "sh go.sh", files).project.packages == ("tqdm",)


@pytest.mark.parametrize(
    ("command", "package"), [("(cd a && true) && python run.py", "tqdm"), ("cd b && python -m run", "tables")]
)
def test_a_cd_holds_for_a_module_and_ends_with_its_subshell(tmp_path, command, package):
    files = {"run.py": "import tqdm", "a/run.py": "import h5py", "b/run.py": "import tables"}
    assert read(tmp_path, f"sh -c '{command}'", files).project.packages == (package,)


def test_an_argument_that_is_also_some_files_name_reads_nothing(tmp_path):
    files = {"train.py": "__import__('os')", "legacy/mnist.py": "import h5py"}
    assert read(tmp_path, "python train.py --dataset mnist", files).project.packages == ()


def test_a_module_of_a_local_package_is_not_looked_for_on_the_index(tmp_path):
    files = {"train.py": "import tqdm", "requirements.txt": "../lib"}
    write_files(tmp_path / "lib", {"setup.py": "", "tqdm.py": ""})
    [package] = read(tmp_path / "paper", files=files).project.packages
    assert package.endswith("/lib")


def test_a_module_that_an_argument_names_is_read():
    found = read(PROJECTS / "module-named-by-argument", "python train.py fast")
    assert found.project.packages == ("tabulate",)
    assert "old" in {clue.backend for clue in found.clues}


def test_a_readmes_prose_table_and_links_give_the_versions(gpumatrix, tmp_path):
    flags = ["--plan", "--as-of", "2017-06-01", "--gpu", "T4", "--out", tmp_path]
    assert gpumatrix("revive", PROJECTS / "python3-in-the-readme", *flags).returncode == 0
    matrix = yaml.safe_load((tmp_path / "matrix.yaml").read_text())
    assert (matrix["include"][0]["theano"], matrix["include"][0]["python"]) == ("0.9.0-patched", "3.6")
    assert matrix["project"]["packages"] == ["Keras==1.2.2"]


@pytest.mark.parametrize(
    "text", ["Python 2.6+ or Python 3.3+", "Needs IPython 3.1", "It does not work on Python 3.5."]
)
def test_a_readme_that_names_both_pythons_or_neither_prefers_none(tmp_path, text):
    assert not pythons(read(tmp_path, files={"train.py": "", "README": text}))


def test_a_stray_byte_in_a_comment_loses_no_requirement(tmp_path):
    files = {"train.py": "", "requirements.txt": b"# Andr\xe9's\ntqdm==4.0\n"}
    assert read(tmp_path, files=files).project.packages == ("tqdm==4.0",)


@pytest.mark.parametrize(
    "old",
    [
        "try:\n\timport x\nexcept ImportError, e:\n\tprint >>sys.stderr, e\n\traise SystemExit, 'no'\n",
        "print 'a %s' % (\n    1)\nexec open('v.py').read()\n",
        "try: import x\nexcept ImportError: print 'x'\nif x: print 'y'\n",
        "if 1 <> 2:\n    os.chmod('a', 0755)\n",
    ],
)
def test_python_2_syntax_loses_no_setup_py(tmp_path, old):
    files = {"train.py": "", "setup.py": f"{old}setup(install_requires=['tqdm'])\n"}
    assert read(tmp_path, files=files).project.packages == ("tqdm",)


def test_a_notebook_full_of_pictures_is_read(tmp_path):
    cell = {"cell_type": "code", "source": ["import theano, tqdm"], "outputs": ["x" * (25 << 20)]}
    assert read(tmp_path, "true", {"a.ipynb": json.dumps({"cells": [cell]})}).project.packages == ("tqdm",)


def test_of_a_script_full_of_data_the_start_is_read_and_the_limit_is_named(tmp_path):
    found = read(tmp_path, files={"train.py": "import tqdm\nx = [\n" + "1,\n" * sources.MAX_TEXT + "]"})
    assert (found.project.packages, pythons(found)) == (("tqdm",), set())
    assert "train.py is over 1 MiB, so it is not read whole." in found.notes


def test_of_a_releases_wheels_the_highest_build_counts(tmp_path):
    write_files(tmp_path / "links", {f"a-1.0{build}-py3-none-any.whl": "" for build in ("", "-10", "-2")})
    [release] = Index(Settings(pypi_index=str(tmp_path)), find_links=[str(tmp_path / "links")]).releases("a")
    assert [link.name for link in release.links] == ["a-1.0-10-py3-none-any.whl"]


@pytest.mark.parametrize(
    ("error", "flag"),
    [
        ("IOError: [Errno 2] No such file or directory: './data/my set.pkl'", "'data/my set.pkl=YOUR_COPY'"),
        ("OSError: /srv/x.txt not found.", "/srv/x.txt=YOUR_COPY"),
        ("IOError: File ~/data/x.csv does not exist", "'~/data/x.csv=YOUR_COPY'"),
        (
            "IOError: [Errno 2] No such file or directory: '../sets/x' (in the folder code)",
            "sets/x=YOUR_COPY",
        ),
        ("IOError: [Errno 2] No such file or directory: '../sets/x'", "../sets/x=YOUR_COPY"),
    ],
)
def test_a_missing_file_gets_the_flag_that_supplies_it(tmp_path, error, flag):
    check = Check(name="project", status="fail", evidence="cpu", detail=error)
    [clue] = remedies.find(check, error, read(tmp_path, "true"), None, "Attempt 1")
    assert clue.final and clue.says.endswith(f"--data {flag}")


def test_a_command_that_pins_the_cpu_is_pointed_out(gpumatrix, tmp_path):
    write_files(tmp_path / "paper", {"train.py": "import theano"})
    flags = ["--plan", "--gpu", "T4", "--command", "THEANO_FLAGS=device=cpu python train.py", "--out", "out"]
    assert "To use the T4, take that out" in gpumatrix("revive", "paper", *flags, cwd=tmp_path).stderr


@pytest.mark.parametrize(("display", "backend"), [(None, "agg"), (":0", None)])
def test_a_shell_with_a_display_keeps_its_windows(monkeypatch, tmp_path, display, backend):
    for name in ("DISPLAY", "MPLBACKEND"):
        monkeypatch.delenv(name, raising=False)
    if display:
        monkeypatch.setenv("DISPLAY", display)
    variables = shell_variables(Project(tmp_path, ()), cell_from_id(SMALL), "/work", True)
    assert variables.get("MPLBACKEND") == backend


def test_a_working_folder_decides_which_script_is_read():
    project = Project(PROJECTS / "cd-then-script", ("python", "train.py"), workdir="two")
    assert scan.analyse(project).project.packages == ("tabulate",)


def test_a_notebook_gives_its_python_its_imports_and_what_it_installs(tmp_path):
    cells = [
        "!pip install -q -i http://index.test --progress-bar off 'tqdm==4.0' Keras==1.2.2 2> log",
        "#!pip install commented\n!pip install # nothing",
        "%%bash\nimport nothing; for a in b; do :; done",
        "%matplotlib inline\nfiles = !ls\nlen?\n%run lib.py\nx = (5\n  % 2)",
    ]
    files = {"my lesson.ipynb": notebook(*cells, python="3.5.2"), "lib.py": "import h5py"}
    found = read(tmp_path, "python -m smoke.notebook 'my lesson.ipynb'", files)
    assert set(found.project.packages) == {"tqdm==4.0", "Keras==1.2.2", "matplotlib", "h5py"}
    assert pythons(found) == {"==3.*"} and found.project.indexes == ("http://index.test",)


def test_a_pylearn2_experiment_is_read_for_the_modules_that_it_names(tmp_path):
    files = {"a.yaml": "!obj:pylearn2.train.Train {\n m: !obj:own.Net {}\n #!obj:other.Net\n}"}
    files |= {"own.py": "import tqdm", "other.py": "import theano, h5py"}
    found = read(tmp_path, "pylearn2-train a.yaml", files)
    assert [text.split()[0] for text in found.project.packages] == [
        "pylearn2",
        "tqdm",
        "nose",
        "nose-parameterized",
    ]
    assert "<1" in {clue.theano for clue in found.clues}


def test_a_library_that_never_was_on_the_index_is_not_taken_from_there(tmp_path):
    [package] = read(tmp_path, files={"train.py": "", "requirements.txt": "blocks==0.2.0"}).project.packages
    assert package.startswith("blocks @ git+")


@pytest.mark.parametrize(("folder", "name"), [("net-master", "net"), ("download", "net"), ("numpy", "net")])
def test_a_folder_that_is_the_package_is_known_under_any_name(tmp_path, folder, name):
    files = {
        "__init__.py": "",
        "layers.py": "import tqdm as a",
        "train.py": "import numpy\nfrom net.layers import a",
    }
    found = read(tmp_path / folder, files=files).project
    assert (found.import_as, found.packages) == (name, ("tqdm",))


@pytest.mark.parametrize(
    ("folder", "code"),
    [("a", "import other.utils, other.more"), ("a", "from other.utils import x"), ("keras", "import keras")],
)
def test_a_strangers_module_that_has_a_name_of_the_projects_is_not_the_package(tmp_path, folder, code):
    files = {"__init__.py": "", "utils.py": "", "train.py": code}
    assert not read(tmp_path / folder, files=files).project.import_as


class OneOfEach:
    """An index that has had every package since 2010."""

    def releases(self, name):
        return [type("Release", (), {"date": date(2010, 1, 1), "version": "1"})]


def test_other_scripts_and_further_requirements_files_give_optional_packages(tmp_path):
    files = {"train.py": "import h5py", "evaluate.py": "import sklearn, tensorflow, h5py, helpers"}
    files |= {
        "requirements.txt": "",
        "requirements-2.txt": "h5py==2.6.0\ntqdm",
        "requirements-dev.txt": "nose",
    }
    project = Project(write_files(tmp_path, files), ("python", "train.py"), as_of=date(2016, 6, 1))
    found = scan.analyse(project, OneOfEach())
    assert (found.project.packages, found.optional) == (("h5py==2.6.0",), ["tqdm", "scikit-learn"])


def test_a_module_that_a_repository_may_have_is_not_taken_from_the_index_unseen(tmp_path):
    files = {"train.py": "import tools, tqdm", "requirements.txt": "git+https://git.example/lab/kit.git"}
    project = Project(write_files(tmp_path, files), ("python", "train.py"), as_of=date(2016, 6, 1))
    assert [text.split()[0] for text in scan.analyse(project, OneOfEach()).project.packages] == [
        "kit",
        "tqdm",
    ]


@pytest.mark.parametrize(("lines", "day"), [(2, date(2014, 6, 9)), (60, date(2018, 6, 4))])
def test_a_late_commit_that_only_touches_the_edges_does_not_date_the_project(tmp_path, lines, day):
    commit(write_files(tmp_path, {"train.py": "a = 1\n" * 500}), "2014-06-09")
    commit(write_files(tmp_path, {"plot.py": "b = 1\n" * lines}), "2018-06-04")
    assert read(tmp_path).project.as_of == day


def test_an_unexplained_failure_gets_the_date_of_the_last_commit_once(tmp_path):
    commit(write_files(tmp_path, {"train.py": "a = 1\n" * 500}), "2014-06-09")
    commit(write_files(tmp_path, {"plot.py": "b = 1"}), "2018-06-04")
    check = Check(name="project", status="fail", evidence="cpu", detail="TypeError: no such argument")
    later = (first := read(tmp_path)).with_clues(remedies.find(check, "", first, None, ""))
    assert later.project.as_of == date(2018, 6, 4) and not remedies.find(check, "", later, None, "")


def test_a_download_with_no_history_has_the_date_of_its_paper(tmp_path):
    readme = "Code for https://arxiv.org/abs/1511.06434, after arXiv:1406.2661."
    assert read(tmp_path, files={"train.py": "", "README.md": readme}).project.as_of == date(2015, 11, 28)


@pytest.mark.parametrize(
    ("error", "python", "wanted"),
    [
        ("TypeError: slice indices must be integers or None", "3.6", ("<3", None)),
        ("TypeError: slice indices must be integers or None", "2.7", ("<3.8", "1.11")),
        ("ValueError: Object arrays cannot be loaded when allow_pickle=False", "2.7", ("<3.8", "1.15")),
    ],
)
def test_an_error_that_the_cells_python_cannot_explain_gets_an_older_numpy(tmp_path, error, python, wanted):
    check, analysis = (
        Check(name="project", status="fail", evidence="cpu", detail=error),
        read(tmp_path, "true"),
    )
    [clue] = remedies.find(check, error, analysis, None, "", python)
    assert (clue.python, analysis.with_clues([clue]).pins.get("numpy")) == wanted


@pytest.mark.parametrize(
    ("error", "is_installed"),
    [
        ("DistributionNotFound: The 'net' distribution was not found and is required", True),
        ("importlib.metadata.PackageNotFoundError: net", True),
        ("net-train cannot be run: No such file or directory.", True),
        ("ImportError: No module named fast", True),
        ("DistributionNotFound: The 'other' distribution was not found and is required", False),
        ("ImportError: No module named layers", False),
    ],
)
def test_a_project_that_lacks_what_its_setup_py_makes_is_installed(tmp_path, error, is_installed):
    files = {"setup.py": "setup(name='net', scripts=['net-train'])", "net/fast.pyx": "", "net/layers.py": ""}
    check = Check(name="project", status="fail", evidence="cpu", detail=error)
    clues = remedies.find(check, "", read(tmp_path, "true", files), None, "")
    assert (
        any(clue.packages and clue.packages[0].endswith(tmp_path.as_uri()) for clue in clues) == is_installed
    )


def failed(detail):
    return Check(name="project", status="fail", evidence="cpu", detail=detail)


def test_a_local_package_that_is_missing_is_never_taken_from_the_index(tmp_path):
    files = {"train.py": "import mylib", "requirements.txt": "-e ../mylib"}
    project = Project(write_files(tmp_path / "a", files), ("python", "train.py"), as_of=date(2016, 6, 1))
    found = scan.analyse(project, OneOfEach())
    clues = remedies.find(failed("ImportError: No module named mylib"), "", found, OneOfEach(), "")
    assert not found.project.packages and not any(clue.packages for clue in clues)


def test_a_further_requirements_file_keeps_its_index(tmp_path):
    files = {"train.py": "", "requirements.txt": "", "requirements-lab.txt": "-i http://index.test\nlablib"}
    assert read(tmp_path, files=files).project.indexes == ("http://index.test",)


def test_a_name_that_a_library_lacks_gets_the_packages_of_half_a_year_before(tmp_path):
    commit(write_files(tmp_path, {"train.py": "import keras"}), "2018-01-30")
    [clue] = remedies.find(
        failed("AttributeError: 'Model' object has no attribute 'a'"), "", read(tmp_path), None, ""
    )
    assert clue.as_of == date(2017, 8, 3)
    assert not remedies.find(failed("ValueError: bad shape"), "", read(tmp_path), None, "")


@pytest.mark.parametrize(
    ("code", "repeats", "tried"), [("", 1, ["<3"]), ("", 0, []), ("import queue", 1, [])]
)
def test_an_error_that_stays_gets_the_other_python_if_the_code_allows(tmp_path, code, repeats, tried):
    analysis = read(tmp_path, files={"train.py": code})
    clues = remedies.find(failed("ValueError: bad shape"), "", analysis, None, "", "3.6", repeats)
    assert [clue.python for clue in clues] == tried


def test_data_at_a_path_with_two_slashes_is_copied_inside_the_trial(tmp_path):
    target, _ = values.mount(f"/{tmp_path}/real", ".", tmp_path)
    assert target == f"{tmp_path}/real"
    assert trial.copy_of_absolute(f"/{target}", tmp_path / "home/project").is_relative_to(tmp_path / "home")
