"""A user who is not root, as on a cluster or a shared workstation."""

import grp
import os
import shutil
import socket

import pytest

from support import COMPUTE, QUICK, SMALL, results, write_files
from tools.bench.daemon import Daemon

pytestmark = pytest.mark.stack
OFFLINE = {"GPUMATRIX_CONDA_MIRROR": "/none", "GPUMATRIX_PYPI_INDEX": "/none"}


def test_a_real_cell_is_installed_and_runs_a_project_under_module_load(as_user, user):
    mine = user.home / "paper/mine"
    script = f"import os, tqdm\n{COMPUTE}\nassert os.system('echo gone >{mine}')"
    user.own(write_files(user.home / "paper", {"train.py": script, "mine": "kept"}))
    project = ["--project", "paper", "--command", "python train.py", "--package", "tqdm==4.64.1"]
    done = as_user("run", "--engine", "local", "--cell", SMALL, *project)
    assert done.returncode == 0 and "installing cuda" in done.stderr, done.stdout + done.stderr
    t4 = results(user.home / "out")[SMALL, "T4"]
    assert (t4["verdict"], t4["checks"][-1]["name"], t4["checks"][-1]["status"]) == (
        "unverified",
        "project",
        "pass",
    )
    (user.home / "denied").mkdir()
    (user.home / "denied/bwrap").symlink_to("/bin/false")  # so Landlock confines it
    project[3] += " again"
    done = as_user(
        "run", "--engine", "local", "--cell", SMALL, *project, PATH=f"{user.home}/denied:/usr/bin:/bin"
    )
    assert "project on cpu: pass" in done.stderr and mine.read_text() == "kept", done.stderr
    assert as_user("clean", "--engine", "local").returncode == 0
    assert not list(user.home.glob(".cache/gpumatrix/*"))


@pytest.mark.parametrize("command", [["doctor"], ["run", "--cell", QUICK], ["lock", "--cell", QUICK]])
def test_a_cache_of_someone_elses_is_named(as_user, user, command):
    (user.home / "theirs").mkdir(exist_ok=True)
    (user.home / "matrix.yaml").write_text("cuda: 10.2\ncudnn: none\ntheano: 1.0.5\n")
    done = as_user(*command, GPUMATRIX_CACHE="theirs", **OFFLINE)
    assert done.returncode == 3
    assert "cannot be written (Permission denied). Set GPUMATRIX_CACHE" in done.stdout + done.stderr


def test_a_socket_of_another_group_is_named_with_that_group(as_user, user):
    path = user.home / "docker.sock"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        os.chown(path, 0, grp.getgrnam("video").gr_gid)
        path.chmod(0o660)
        asked, auto = (
            as_user("doctor", "--engine", engine, DOCKER_HOST=f"unix://{path}", **OFFLINE)
            for engine in ("docker", "auto")
        )
    assert asked.returncode == 3 and "usermod -aG video" in asked.stdout
    assert auto.returncode == 0 and "Engine: local, because this user may not open" in auto.stdout


def test_making_a_base_without_uidmap_is_foreseen(as_user, user, need):
    need(shutil.which("dockerd") and shutil.which("mmdebstrap"), "dockerd and mmdebstrap")
    (user.home / "bin").mkdir()
    (user.home / "bin/mmdebstrap").symlink_to(shutil.which("mmdebstrap"))
    with Daemon(user.home / "engine") as engine:
        os.chown(user.home / "engine/sock", user.entry.pw_uid, -1)
        done = as_user("doctor", PATH=str(user.home / "bin"), DOCKER_HOST=engine.address, **OFFLINE)
    assert done.returncode == 3 and "apt-get install uidmap" in done.stdout, done.stdout
