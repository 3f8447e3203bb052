"""Shapes that public projects have, and what `revive` must make of them."""

import json
import shlex
import subprocess

import pytest
import yaml

from gpumatrix.planning.plan import cell_from_id
from gpumatrix.project import Project
from gpumatrix.project.analysis import scan, sources
from gpumatrix.project.index import Index
from gpumatrix.results.records import Check
from gpumatrix.revive import remedies
from gpumatrix.stacks.environment import shell_variables
from gpumatrix.util.settings import Settings
from support import COMPUTE, PROJECTS, SMALL, results, write_files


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


@pytest.fixture
def revive(gpumatrix, tmp_path):
    def run(folder, *flags):
        fixed = ["--gpu", "K80", "--as-of", "2016-06", "--engine", "local", "--no-suite"]
        done = gpumatrix("revive", folder, *fixed, "--out", tmp_path / "out", *flags)
        return done.returncode, " ".join((done.stderr + done.stdout).split())

    return run


@pytest.mark.stack
def test_a_setup_py_that_asks_how_to_install_is_answered(revive, tmp_path):
    status, said = revive(PROJECTS / "setup-asks-a-question/project")
    assert status == 0, said
    [result] = results(tmp_path / "out").values()
    assert "\n    2\n" in (tmp_path / "out" / result["log_file"]).read_text()


@pytest.mark.stack
def test_a_local_package_that_does_not_build_is_never_taken_from_the_index(revive, tmp_path):
    """The index has a package named tabulate."""
    files = {"train.py": f"import tabulate\n{COMPUTE}", "requirements.txt": "./lib"}
    write_files(tmp_path / "paper", files | {"lib/setup.py": "raise RuntimeError('no Fortran here')"})
    write_files(tmp_path / "paper", {"lib/tabulate.py": ""})
    status, said = revive(tmp_path / "paper", "--tries", 2)
    assert (status, said.count("running the project")) == (1, 0), said
    assert said.index("no Fortran here") < said.index("Attempt 2")
    assert "/lib" in (tmp_path / "out/matrix.yaml").read_text()
    assert not any("tabulate-" in lock.read_text() for lock in tmp_path.glob("out/gpumatrix-locks/*.json"))


@pytest.mark.slow
@pytest.mark.stack
def test_a_plot_needs_no_display_and_nltk_locks_for_python_2(revive, tmp_path):
    script = (
        f"import cPickle, nltk\nfrom matplotlib import pyplot\npyplot.plot([1])\npyplot.show()\n{COMPUTE}"
    )
    write_files(tmp_path / "paper", {"train.py": script})
    status, said = revive(tmp_path / "paper", "--as-of", "2026-01")
    assert status == 0, said


@pytest.mark.stack
def test_lasagne_before_its_first_release_comes_from_its_repository(gpumatrix, tmp_path):
    setup = "from setuptools import setup\nsetup(name='Lasagne', version='0.1.dev0')"
    write_files(tmp_path / "repository", {"setup.py": setup})
    git = ["git", "-C", tmp_path / "repository", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *words], check=True)
    project = {"command": "true", "packages": ["Lasagne"], "as_of": "2015-03-25"}
    matrix = {"cuda": "12.4", "cudnn": "none", "theano": "0.8.2-patched", "project": project}
    write_files(tmp_path / "paper", {"matrix.yaml": json.dumps(matrix)})
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{tmp_path}/repository.insteadOf"}
    env["GIT_CONFIG_VALUE_0"] = "https://github.com/Lasagne/Lasagne.git"
    done = gpumatrix("render", "--out", tmp_path / "out", cwd=tmp_path / "paper", env=env)
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.glob("paper/gpumatrix-locks/vendored/*/Lasagne-0.1.dev0-*.whl"))


@pytest.mark.parametrize(("display", "backend"), [(None, "agg"), (":0", None)])
def test_a_shell_with_a_display_keeps_its_windows(monkeypatch, tmp_path, display, backend):
    for name in ("DISPLAY", "MPLBACKEND"):
        monkeypatch.delenv(name, raising=False)
    if display:
        monkeypatch.setenv("DISPLAY", display)
    variables = shell_variables(Project(tmp_path, ()), cell_from_id(SMALL), "/work", True)
    assert variables.get("MPLBACKEND") == backend
