"""Shapes that public projects have, revived in real cells."""

import json
import os
import subprocess

import docker
import pytest
import yaml

from support import (
    COMPUTE,
    PROJECTS,
    SMALL,
    build_from,
    commit,
    contents,
    notebook,
    on_hosts,
    results,
    write_files,
)

pytestmark = pytest.mark.stack
TRAIN = """import theano
w = theano.shared(1.0)
step = theano.function([], w, updates=[(w, w - theano.grad(w * w, w) / 4)], mode="FAST_COMPILE")
"""


def log(out):
    return "".join(path.read_text() for path in out.glob("logs/*.log"))


@pytest.fixture
def revive(gpumatrix, tmp_path):
    def run(folder, *flags, **options):
        fixed = ["--gpu", "K80", "--as-of", "2016-06", "--engine", "local", "--no-suite"]
        done = gpumatrix("revive", folder, *fixed, "--out", tmp_path / "out", *flags, **options)
        return done.returncode, " ".join((done.stderr + done.stdout).split())

    return run


def test_a_setup_py_that_asks_how_to_install_is_answered(revive, tmp_path):
    status, said = revive(PROJECTS / "setup-asks-a-question/project")
    assert status == 0, said
    [result] = results(tmp_path / "out").values()
    assert "\n    2\n" in (tmp_path / "out" / result["log_file"]).read_text()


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
def test_a_plot_needs_no_display_and_nltk_locks_for_python_2(revive, tmp_path):
    script = (
        f"import cPickle, nltk\nfrom matplotlib import pyplot\npyplot.plot([1])\npyplot.show()\n{COMPUTE}"
    )
    write_files(tmp_path / "paper", {"train.py": script})
    status, said = revive(tmp_path / "paper", "--as-of", "2026-01")
    assert status == 0, said


def test_lasagne_before_its_first_release_comes_from_its_repository_as_of_that_day(revive, tmp_path):
    setup = "from setuptools import setup\nsetup(name='Lasagne', version='0.1.dev0', packages=['lasagne'])"
    files = {"setup.py": setup, "lasagne/__init__.py": "from . import layers"}
    for day, name in (("2015-03-01", "MultipleInputsLayer"), ("2015-05-01", "MergeLayer")):
        commit(
            write_files(tmp_path / "repository", files | {"lasagne/layers.py": f"class {name}: pass"}), day
        )
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{tmp_path}/repository.insteadOf"}
    env["GIT_CONFIG_VALUE_0"] = "https://github.com/Lasagne/Lasagne.git"
    status, said = revive(PROJECTS / "library-before-first-release", "--as-of", "2015-03-25", env=env)
    assert status == 0, said
    assert "\n    19\n" in log(tmp_path / "out")


def test_a_folder_that_is_the_package_is_imported_under_its_name(revive, tmp_path):
    status, said = revive(PROJECTS / "folder-is-the-package/mynet")
    assert status == 0 and "\n    2\n" in log(tmp_path / "out"), said


def test_a_validation_pass_is_no_training(revive):
    status, said = revive(PROJECTS / "monitoring-counted-as-steps", "--steps", 3, "--tries", 1)
    assert status == 1 and "In the way: the training code is broken" in said, said


def test_a_repository_of_notebooks_needs_no_command(revive, tmp_path):
    status, said = revive(PROJECTS / "notebook-only")
    assert status == 0 and "theano0.8.2-patched ran it" in said, said
    [saved] = tmp_path.glob("out/outputs/*/lesson.run1.ipynb")
    cells = json.loads(saved.read_bytes())["cells"]
    assert "".join(line for output in cells[1]["outputs"] for line in output["text"]).split()[-1] == "4.0"


@on_hosts("bubblewrap")
def test_a_notebook_stops_at_its_steps_and_a_cell_that_fails_is_named(host, tmp_path):
    """The author saved the second cell with its error, so that one is meant to fail."""
    cells = [TRAIN, "1 / 0", "for _ in range(5): print('loss', step())", "# Evaluate\nopen('sets/x')"]
    content = json.loads(notebook(*cells))
    error = {"output_type": "error", "ename": "ZeroDivisionError", "evalue": "", "traceback": []}
    content["cells"][1]["outputs"] = [error]
    write_files(tmp_path / "paper", {"my lesson.ipynb": json.dumps(content)})
    said = host.revive("--command", "my lesson.ipynb", "--steps", 3).stdout
    assert "It took 3 training steps" in " ".join(said.split())
    said = " ".join(host.revive("--steps", 0, status=1).stdout.split())
    assert "Cell 4 of the notebook (# Evaluate) failed: FileNotFoundError" in said
    assert "--data sets/x=YOUR_COPY" in said and "loss 0.0625" in log(tmp_path / "revived")


@on_hosts("bubblewrap")
def test_a_package_of_the_projects_own_is_built_and_its_source_stays_in_use(host, tmp_path):
    setup = "from setuptools import *\nsetup(name='net', packages=['net'], ext_modules=[Extension(*%r)])"
    source = """#include <Python.h>
static PyModuleDef it = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&it); }"""
    files = {"setup.py": setup % (("net.fast", ["net/fast.c"]),), "net/fast.c": source}
    files |= {"net/__init__.py": "SIZE = 1", "demo/a.py": f"import net.fast\nprint(net.__file__)\n{COMPUTE}"}
    write_files(tmp_path / "paper", files)
    host("revive", "paper", "--plan", "--as-of", "2021", "--command", "python demo/a.py", "--out", "revived")
    host.revive("--tries", 2)
    assert "/project/net/__init__.py" in log(tmp_path / "revived")


@on_hosts("bubblewrap")
def test_other_scripts_get_their_packages_where_those_can_be_had(host, tmp_path):
    files = {"train.py": COMPUTE, "evaluate.py": "import tabulate"}
    files |= {"requirements.txt": "", "requirements-extra.txt": "tqdm==0.0.77\ngit+https://git.example/a.git"}
    write_files(tmp_path / "paper", files)
    host("revive", "paper", "--plan", "--as-of", "2021", "--out", "revived")
    said = " ".join(host.revive().stdout.split())
    assert "other scripts use it: tqdm==0.0.77" in said and "other scripts use it: a @" in said
    assert yaml.safe_load((tmp_path / "revived/matrix.yaml").read_text())["project"]["packages"] == [
        "tabulate"
    ]


@on_hosts("bubblewrap")
def test_a_folder_that_the_command_writes_into_is_made(host, tmp_path):
    write_files(tmp_path / "paper", {"code/train.py": f"open('../runs/a b/log', 'w').close()\n{COMPUTE}"})
    host.revive("--workdir", "code", "--tries", 2)
    assert list(tmp_path.glob("revived/outputs/*/runs/a b/log"))


def test_data_appears_in_the_home(revive, tmp_path):
    folder = PROJECTS / "data-in-home"
    status, said = revive(folder)
    assert status == 1 and "--data '~/gm-repro-sets/a.txt=YOUR_COPY'" in said, said
    status, said = revive(folder, "--data", f"~/gm-repro-sets={folder}/sets")
    assert status == 0 and "\n    1\n" in log(tmp_path / "out"), said


@on_hosts("bubblewrap", "docker")
def test_data_appears_wherever_the_code_looks_in_a_trial_a_shell_and_the_image(host, tmp_path):
    paths = [
        "~/sets/a",
        "../beside",
        f"{tmp_path}/absent/c",
        "/usr/share/gpumatrix-test/d",
        "/gpumatrix-test",
    ]
    paths = paths[: None if host.kind == "docker" or not os.getuid() else 3]  # a shell links them
    script = f"""import os, mine
os.chdir("..")
for path in map(os.path.expanduser, {paths}):
    print(open(path + "/x").read() * mine.SIZE, end="")
    open(path + "/written", "w").close()
print()
{COMPUTE}"""
    write_files(tmp_path / "paper", {"code/train.py": script, "__init__.py": "SIZE = 2"})
    write_files(tmp_path, {"real/x": "7", "home/.keep": ""})
    section = {"folder": "../paper", "command": "python train.py", "workdir": "code", "import_as": "mine"}
    section["data"] = dict.fromkeys(paths, "../real")
    matrix = {"cuda": "10.2", "cudnn": "none", "theano": "1.0.5", "gpus": ["T4"], "project": section}
    write_files(tmp_path / "revived", {"matrix.yaml": json.dumps(matrix)})
    done, expected = host.revive(), "77" * len(paths) + "\n"
    assert expected in log(tmp_path / "revived") and contents(tmp_path / "real") == {"x": b"7"}
    words = ["shell", SMALL, "-f", "revived/matrix.yaml", "--", "python", "train.py"]
    assert host(*words, HOME=str(tmp_path / "home")).stdout == expected
    assert not any(map(os.path.lexists, [tmp_path / "home/sets", tmp_path / "beside", *paths[2:]]))
    (tmp_path / "real/written").unlink()
    if host.kind == "docker":
        assert run_the_image(host, done) == expected and (tmp_path / "real/written").exists()


def run_the_image(host, done):
    """Build a revived image, run it as the last lines of `revive` say, and return what it prints."""
    api, out = docker.APIClient(host.variables["DOCKER_HOST"], timeout=600), host.folder / "revived"
    image = api.inspect_image(results(out)[SMALL, "T4"]["image"])["RepoTags"][0]
    build_from(out, image, SMALL, host.variables)
    [line] = (line.partition(":")[2] for line in done.stdout.splitlines() if line.startswith("Run it"))
    words = ["sh", "-c", line.replace("--gpus all", "-e THEANO_FLAGS=device=cpu")]
    ran = subprocess.run(
        words, cwd=host.folder, env=os.environ | host.variables, capture_output=True, text=True
    )
    api.remove_image(SMALL)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.slow
@on_hosts("docker")
def test_the_image_runs_a_notebook(host, tmp_path):
    write_files(tmp_path / "paper", {"a.ipynb": notebook(TRAIN, "print(step() + step())")})
    assert run_the_image(host, host.revive("--command", "a.ipynb")) == "1.5\n"
    assert (tmp_path / "revived/work/a.run1.ipynb").exists()


def test_a_system_package_that_only_reading_suggests_stops_no_trial(revive, tmp_path):
    """The host's list of packages is empty, whatever this one has."""
    write_files(tmp_path, {"dpkg/status": ""})
    env = {"DPKG_ADMINDIR": str(tmp_path / "dpkg")}
    files = {"train.py": f"import pydot\n{COMPUTE}", "requirements.txt": "pydot==1.4.2"}
    status, said = revive(write_files(tmp_path / "paper", files), env=env)
    assert status == 0 and "This host lacks graphviz, so" in said, said
    draws = "raise OSError('\"dot\" not found in path.')"
    status, said = revive(write_files(tmp_path / "paper", {"train.py": draws}), env=env)
    assert status == 3 and "sudo apt-get install graphviz" in said, said
