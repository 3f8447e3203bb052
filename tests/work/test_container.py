"""What a shell in a container gets of the host."""

import os
import urllib.request
from contextlib import closing

import docker
import pytest

from support import SMALL, BackgroundRun, free_port, write_files

SHELL = ["shell", SMALL, "--engine", "docker"]


@pytest.fixture
def engine(need, installed):
    need(os.environ.get("GPUMATRIX_TEST_CDI_ENGINE"), "a second Docker engine (GPUMATRIX_TEST_CDI_ENGINE)")
    return {"DOCKER_HOST": os.environ["GPUMATRIX_TEST_CDI_ENGINE"]}


@pytest.mark.stack
def test_it_mounts_folders_and_its_pip_reaches_the_index(gpumatrix, engine, tmp_path):
    write_files(tmp_path, {"paper/a": "", "sets/x": "7", "runs/.keep": ""})
    script = f"cp /data/x {tmp_path}/runs && ! touch /data/y && pip install -q tqdm==4.60.0 && tqdm --version"
    mounts = ["--mount", "../sets:/data:ro", "--mount", "../runs"]
    done = gpumatrix(*SHELL, *mounts, "--", "sh", "-c", script, cwd=tmp_path / "paper", env=engine)
    assert done.stdout == "4.60.0\n" and (tmp_path / "runs/x").read_text() == "7", done.stderr


@pytest.mark.stack
def test_it_publishes_a_port_on_loopback_alone(gpumatrix, engine, tmp_path):
    write_files(tmp_path, {"x": "7"})
    port = free_port()
    words = [*SHELL, "--publish", f"{port}:6006", "--", "python", "-u", "-m", "http.server", "6006"]
    done = gpumatrix(*words, cwd=tmp_path, env=engine)
    assert done.returncode == 3 and "has no bridge network" in done.stderr, done.stderr
    with closing(docker.APIClient(engine["DOCKER_HOST"])) as api:
        network = api.create_network(name := f"test-{port}")
        server = BackgroundRun(*words, env=engine | {"GPUMATRIX_BUILD_NETWORK": name}, cwd=tmp_path)
        try:
            server.until("Serving HTTP")
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert opener.open(f"http://127.0.0.1:{port}/x", timeout=60).read() == b"7"
            [container] = api.containers(filters={"network": name})
            assert [entry["IP"] for entry in container["Ports"]] == ["127.0.0.1"]
        finally:
            server.process.terminate()
            server.process.communicate()
            api.remove_network(network["Id"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--publish", "http"], "Write 6006"),
        (["--publish", "70000:80"], "Write 6006"),
        (["--mount", "absent"], "does not exist"),
        (["--mount", ".:data"], "Give a full path"),
        (["--mount", ".:/work"], "Give a full path"),
        (["--publish", "80", "--engine", "local"], "are for a container"),
    ],
)
def test_bad_input_is_refused(gpumatrix, flags, message):
    done = gpumatrix(*SHELL, *flags)
    assert done.returncode == 2 and message in done.stderr, done.stderr
