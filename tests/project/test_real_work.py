"""What a program writes in a shell, or in an image that is run as its header says, is kept."""

import os
import subprocess

import docker
import pytest

from support import SMALL, BackgroundRun, build_from, contents, on_hosts, results, write_files

pytestmark = pytest.mark.stack
MATRIX = "cuda: 10.2\ncudnn: none\ntheano: 1.0.5\nproject: "


@on_hosts("bubblewrap", "docker")
def test_a_shell_keeps_what_replaces_a_link_and_what_goes_beside_data_or_home(host, tmp_path):
    section = "{folder: paper, data: {model.pkl: f.pkl, sets/a: real}, keras: {floatx: float64}}"
    write_files(tmp_path, {"matrix.yaml": MATRIX + section, "f.pkl": "old", "real/x": "", "paper/a.py": ""})
    script = "cat model.pkl >model.tmp && echo new >>model.tmp && mv model.tmp model.pkl"
    script += " && echo cached >sets/a/cache && echo at home >~/kept"
    (tmp_path / "home").mkdir()
    host("shell", SMALL, "--", "sh", "-c", script, HOME=str(tmp_path / "home"))
    found = contents(tmp_path)
    assert (found["paper/model.pkl"], found["f.pkl"], found["real/cache"]) == (
        b"oldnew\n",
        b"old",
        b"cached\n",
    )
    assert b"at home\n" in found.values() and not (tmp_path / "paper/sets").exists()


@on_hosts("bubblewrap")
def test_links_stay_until_the_last_shell_ends(host, tmp_path):
    write_files(
        tmp_path, {"matrix.yaml": MATRIX + "{folder: paper, data: [real]}", "real/x": "", "paper/a": ""}
    )

    def shell(name):
        script = f"echo started; until [ -e {tmp_path}/{name} ]; do sleep 0.05; done; cat real/x"
        words = ["shell", SMALL, "--engine", "local", "--", "sh", "-c", script]
        return BackgroundRun(*words, env=host.variables, cwd=tmp_path).until("started")

    for name, running in {name: shell(name) for name in ("first", "second")}.items():
        (tmp_path / name).touch()
        assert running.finish() == 0, running.said
    assert os.listdir(tmp_path / "paper") == ["a"]


@on_hosts("bubblewrap")
@pytest.mark.parametrize(("keras", "asks"), [("1.2.2", "image_dim_ordering"), ("2.2.5", "image_data_format")])
def test_keras_gets_its_settings_and_the_users_home_is_left_alone(host, tmp_path, keras, asks):
    section = f"{{folder: paper, packages: [Keras=={keras}, 'PyYAML>=6'], keras: {{image_dim_ordering: th}}}}"
    write_files(tmp_path, {"matrix.yaml": MATRIX + section, "paper/a": "", "home/.keras/keras.json": "{}"})
    script = f"import os, keras; print(keras.backend.{asks}(), os.environ['HOME'])"
    home = ["env", f"HOME={tmp_path}/home", "THEANO_FLAGS=device=cpu"]
    done = host("shell", SMALL, "--", *home, "python", "-c", script)
    assert done.stdout in (f"th {tmp_path}/home\n", f"channels_first {tmp_path}/home\n")
    assert contents(tmp_path / "home") == {".keras/keras.json": b"{}"}


@on_hosts("bubblewrap")
@pytest.mark.parametrize(
    ("packages", "variable"), [([], "local"), (["--package", "setuptools==75.3.0"], None)]
)
def test_a_training_log_gets_its_lines(host, tmp_path, packages, variable):
    """With the locked setuptools whichever distutils it takes, and with a project's own of today."""
    script = (
        "import logging, theano; logging.basicConfig(filename='log', level=20); logging.exception('epoch 1')"
    )
    variables = ["THEANO_FLAGS=device=cpu", *[f"SETUPTOOLS_USE_DISTUTILS={variable}"] * bool(variable)]
    host("shell", SMALL, *packages, "--", "env", *variables, "python", "-c", script)
    assert "ERROR:root:epoch 1" in (tmp_path / "log").read_text()


@on_hosts("bubblewrap")
def test_the_suite_notices_a_python_whose_logging_is_broken(host, tmp_path):
    job = '{"checks": ["train"]}'
    variables = ["env", "SETUPTOOLS_USE_DISTUTILS=local"]
    done = host(
        "shell", SMALL, "--package", "setuptools==75.3.0", "--", *variables, "python", "-m", "smoke", job, "o"
    )
    assert "a program's logging is broken: TypeError" in done.stdout


@on_hosts("docker")
def test_the_last_lines_of_revive_leave_the_outputs_on_disk_in_the_users_name(host, tmp_path):
    script = """import getpass, os, theano
w = theano.shared(0.0)
theano.function([], updates=[(w, w + 1)], mode="FAST_COMPILE")()
for name in ("model.pkl", "models/best.pkl", "data/cache", "runs/log", os.path.expanduser("~/history")):
    open(name, "w").write(open("data/x").read() + open("words.txt").read() + getpass.getuser())
open("new", "w").write("4")
os.rename("new", "words.txt")
"""
    files = {
        "train.py": script,
        "models/a.py": "",
        "runs/old": "",
        "words.txt": "2",
        ".gitignore": "runs\n*.txt",
    }
    write_files(tmp_path / "paper", files)
    write_files(tmp_path / "real", {"x": "1"})
    umask = os.umask(0o077)
    try:
        done = host.revive("--data", "data=real")
    finally:
        os.umask(umask)
    api = docker.APIClient(host.variables["DOCKER_HOST"], timeout=600)
    image = api.inspect_image(results(tmp_path / "revived")[SMALL, "T4"]["image"])["RepoTags"][0]
    build_from(tmp_path / "revived", image, SMALL, host.variables)
    [line] = (line.partition(":")[2] for line in done.stdout.splitlines() if line.startswith("Run it"))
    line = line.replace("--gpus all", "-e THEANO_FLAGS=device=cpu")
    owner = os.getuid() or 4321  # root stands in for a user by way of `id`
    line = f"id() {{ echo {owner}; }}; " + line.replace("docker run", f"chown -R {owner} .. && docker run")
    ran = subprocess.run(["sh", "-c", line], cwd=tmp_path, env=os.environ | host.variables | {"USER": "3"})
    api.remove_image(SMALL)
    kept = ["revived/work/model.pkl", "revived/work/models/best.pkl", "real/cache", "paper/runs/log"]
    assert ran.returncode == 0 and {
        (tmp_path / name).read_text() for name in (*kept, "revived/work/history")
    } == {"123"}
    assert {path.lstat().st_uid for path in tmp_path.rglob("*")} == {owner}
