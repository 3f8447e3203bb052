"""Podman, Docker with the containerd image store, and Apptainer. Each engine is these tests' alone."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import docker
import pytest

from gpumatrix.engines.docker import storage
from support import COMPUTE, SMALL, build_from, header_commands, results, write_files

pytestmark = [pytest.mark.stack, pytest.mark.slow]
RUN = ["run", "--engine", "docker"]
CONVOLVE = """
import numpy as np, theano, theano.tensor as T
x = T.tensor4()
print(theano.function([x], T.nnet.conv2d(x, x))(np.ones((1, 1, 3, 3), "f")).sum())
"""
# Like the real one, it fails unless it can open the card.
NVIDIA_SMI = "#!/bin/sh\n[ ! -e /dev/nvidia0 ] || head -c1 /dev/nvidia0 >/dev/null || exit\n"
NVIDIA_SMI += "echo 'GPU-one, Tesla T4, 535.54, 7.5'\n"


@dataclass
class Engine:
    folder: Path
    env: dict

    @property
    def api(self):
        return docker.APIClient(self.env["DOCKER_HOST"])


@pytest.fixture
def engine(request, need, cache):
    variable = f"GPUMATRIX_TEST_{request.param.upper()}"
    need(os.environ.get(variable), f"the folder of an engine that .ci/run starts ({variable})")
    folder = Path(os.environ[variable])
    return Engine(folder, cache | {"DOCKER_HOST": f"unix://{folder}/docker.sock"})


def on(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def size_of(folder):
    return int(subprocess.run(["du", "-sxb", folder], capture_output=True).stdout.split()[0])


@on("containerd", "podman")
def test_a_real_cell_runs_a_project_and_a_shell_keeps_files(gpumatrix, engine, tmp_path):
    write_files(tmp_path / "paper", {"train.py": COMPUTE})
    project = ["--project", "paper", "--command", "python train.py"]
    done = gpumatrix(*RUN, "--cell", SMALL, *project, env=engine.env, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    t4, a100 = (results(tmp_path / "out")[SMALL, gpu] for gpu in ("T4", "A100"))
    assert (t4["verdict"], a100["verdict"], t4["checks"][-1]["status"]) == ("unverified", "broken", "pass")
    if "snapshotter" in str(engine.api.info()["DriverStatus"]):
        [image] = engine.api.images(f"gpumatrix:{SMALL}-????????????")
        unpacked = sum(layer["Size"] for layer in engine.api.history(image["Id"]))
        by_buildkit = "with BuildKit" in done.stderr
        foreseen = storage.stored_size(SimpleNamespace(info=engine.api.info()), unpacked, by_buildkit)
        assert 0.95 <= foreseen / size_of(engine.folder / "data") < 1.3
    work = engine.folder / "work"  # where the user of a rootless engine can write
    work.mkdir(exist_ok=True)
    os.chown(work, engine.folder.stat().st_uid, -1)
    words = ["sh", "-c", "cat >kept; echo done; exit 5"]
    done = gpumatrix(
        "shell", SMALL, "--engine", "docker", "--", *words, input="typed", env=engine.env, cwd=work
    )
    assert (done.returncode, done.stdout, (work / "kept").read_text()) == (5, "done\n", "typed"), done.stderr


@pytest.fixture
def with_card(engine):
    """Gives the engine a card whose device node has this mode and the group 44, and returns variables."""
    smi, spec = (
        write_files(engine.folder / "bin", {"nvidia-smi": NVIDIA_SMI}) / "nvidia-smi",
        engine.folder / "cdi/card.json",
    )
    smi.chmod(0o755)

    def give(mode=None):
        node = {"path": "/dev/nvidia0", "hostPath": "/dev/zero", "fileMode": mode, "uid": 0, "gid": 44}
        mount = {"hostPath": str(smi), "containerPath": "/usr/bin/nvidia-smi", "options": ["ro", "bind"]}
        edits = {"mounts": [mount], "deviceNodes": [node] if mode else []}
        devices = [{"name": "GPU-one", "containerEdits": edits}]
        spec.write_text(json.dumps({"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices}))
        offline = {"GPUMATRIX_CONDA_MIRROR": "/none", "GPUMATRIX_PYPI_INDEX": "/none"}
        return (
            engine.env | offline | {"PATH": f"{smi.parent}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "0"}
        )

    yield give
    spec.unlink()


@on("containerd")
def test_a_card_that_only_its_group_may_open_is_usable_and_doctor_tries_as_the_suite_does(
    gpumatrix, with_card
):
    env = with_card(0o660)
    assert "Containers can reach the GPU" in gpumatrix("doctor", "--engine", "docker", env=env).stdout
    done = gpumatrix("shell", SMALL, "--engine", "docker", "--", "id", "-G", env=env)
    assert "44" in done.stdout.split(), done.stderr
    done = gpumatrix("doctor", "--engine", "docker", env=with_card(0o600))
    assert done.returncode == 3 and re.search("problem .*Permission denied.*/dev/nvidia", done.stdout)


@on("podman")
def test_podman_gets_a_card_through_cdi(gpumatrix, with_card):
    done = gpumatrix("doctor", "--engine", "docker", env=with_card())
    assert "Containers can reach the GPU" in done.stdout, done.stdout


SAVE = """
import os
for name in ("model.pkl", "data/cache", "runs/log", os.path.expanduser("~/history")):
    open(name, "w").write(open("data/x").read() + open("words.txt").read() + os.environ["API_KEY"])
"""


@pytest.fixture
def rendered(gpumatrix, engine, user, tmp_path):
    """A project's image, and a function that runs a command of its header as a user and checks its files."""
    top = user.home / tmp_path.name
    matrix = "cuda: 10.2\ncudnn: none\ntheano: 1.0.5\n"
    matrix += "project: {folder: paper, command: python save.py, data: {data: real}, secrets: [API_KEY]}"
    files = {"save.py": SAVE, "runs/old": "", "words.txt": "2", ".gitignore": "runs\n*.txt"}
    write_files(write_files(top, {"matrix.yaml": matrix, "real/x": "1"}) / "paper", files)
    for words in ([*RUN, "--build-only"], ["render"]):
        assert gpumatrix(*words, "--out", "out", env=engine.env, cwd=top).returncode == 0
    [image] = engine.api.images(f"gpumatrix:{SMALL}-????????????")
    context = top / "out" / SMALL
    build_from(context, image["RepoTags"][0], SMALL, engine.env | {"DOCKER_BUILDKIT": "0"})
    user.own(top)

    def run(command, env):
        header = header_commands(context)
        script = f"cd {context} && {header['cp -Ru']} && {header[command]}"
        done = user.run("sh", "-c", script, env=env | {"API_KEY": "3"})
        assert done.returncode == 0, done.stderr
        kept = [
            context / "work/model.pkl",
            context / "work/history",
            top / "real/cache",
            top / "paper/runs/log",
        ]
        assert {path.read_text() for path in kept} == {"123"}
        assert {path.lstat().st_uid for path in top.rglob("*")} == {user.entry.pw_uid}

    yield context, run
    engine.api.remove_image(SMALL)


@on("podman")
def test_podman_keeps_a_projects_files_as_the_header_says(engine, rendered):
    own = {"HOME": str(engine.folder / "home"), "XDG_RUNTIME_DIR": str(engine.folder / "run")}
    (engine.folder / "offline.conf").write_text('[containers]\nnetns = "none"\n')  # no helper for one is here
    rendered[1]("podman run", own | {"CONTAINERS_CONF_OVERRIDE": str(engine.folder / "offline.conf")})


@on("podman")
def test_apptainer_runs_a_cell_as_the_manual_says_and_a_project_as_its_header_does(
    engine, user, need, rendered
):
    need(shutil.which("apptainer"), "apptainer")
    context, run = rendered
    header = header_commands(context)
    subprocess.run(header["docker save"], shell=True, cwd=context, env=os.environ | engine.env, check=True)
    # Apptainer shares the user's home, whose packages and settings must not reach the cell.
    files = {
        ".local/lib/python3.8/site-packages/numpy.py": "raise SystemExit('theirs')",
        "train.py": CONVOLVE,
    }
    user.own(write_files(user.home, files | {".theanorc": "[global]\ncxx = /none"}))
    env = {"PATH": f"{Path(shutil.which('apptainer')).parent}:{os.environ['PATH']}"}
    done = user.run("sh", "-c", f"cd {context} && {header['apptainer build']} && rm image.tar", env=env)
    assert done.returncode == 0, done.stderr
    run("apptainer run", env)
    words = [
        "--nv",
        "--cleanenv",
        "--env=THEANO_FLAGS=device=cpu",
        "--contain",
        "--workdir",
        user.home,
        "--bind",
        f"{user.home}:/work",
        "--pwd",
        "/work",
    ]
    done = user.run("apptainer", "exec", *words, context / "image", "python", "train.py", env=env)
    assert done.stdout == "9.0\n", done.stderr


@on("containerd", "podman")
def test_clean_leaves_no_image_and_no_build_cache(gpumatrix, engine, tmp_path):
    done = gpumatrix(*RUN, "--cell", f"{SMALL}-patched", "--build-only", env=engine.env, cwd=tmp_path)
    assert done.returncode == 0 and "building its Dockerfile" in done.stderr, done.stderr
    done = gpumatrix("clean", "--engine", "docker", env=engine.env)
    assert (done.returncode, done.stderr, engine.api.images(all=True)) == (0, "", [])
    assert not [record for record in engine.api.df().get("BuildCache") or [] if record["Type"] == "regular"]
