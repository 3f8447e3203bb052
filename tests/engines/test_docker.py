import base64
import contextlib
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from gpumatrix.engines.docker import tars
from gpumatrix.engines.docker.base_images import BOOTSTRAPPED
from gpumatrix.engines.docker.build import Build, BuildKit
from gpumatrix.engines.docker.client import Client
from gpumatrix.engines.docker.engine import DockerEngine
from gpumatrix.planning.plan import cell_from_id
from gpumatrix.stacks import dockerfile
from gpumatrix.stacks.dockerfile import STAGE_LABEL
from gpumatrix.stacks.locking import SHIPPED, LockfileResolver
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import HEAD, TAIL, Log
from gpumatrix.util.paths import DEFAULT_MATRIX
from gpumatrix.util.settings import Settings
from installer import download, driver_link
from support import (
    COMPUTE,
    QUICK,
    SMALL,
    BackgroundRun,
    eventually,
    free_port,
    processes_with,
    results,
    serving,
    write_files,
)
from tools.bench.daemon import Daemon

pytestmark = pytest.mark.stack
RUN = ["run", "--engine", "docker"]
CONVOLVE = """
import numpy as np, theano, theano.tensor as T
x = T.tensor4()
print(theano.config.device, theano.function([x], T.nnet.conv2d(x, x))(np.ones((1, 1, 3, 3), "f")).sum())
"""
BUILD = [*RUN, "--build-only"]


@pytest.fixture(scope="module")
def base(api, gpumatrix, tmp_path_factory):
    """A base that cannot be pulled is made from Debian's packages, unasked."""
    env = {"GPUMATRIX_BASE_IMAGE": f"127.0.0.1:{free_port()}/debian"}
    done = gpumatrix("render", "--only", SMALL, "--out", tmp_path_factory.mktemp("render"), env=env)
    assert f"BASE is {BOOTSTRAPPED}" in done.stderr, done.stderr
    return BOOTSTRAPPED


@pytest.fixture(autouse=True)
def no_container_is_left(api, base):
    yield
    eventually(lambda: not api.containers(all=True))


@pytest.fixture(scope="module")
def buildx(need):
    found = subprocess.run(["docker", "buildx", "version"], capture_output=True)
    need(not found.returncode, "docker buildx")


@pytest.fixture(params=["buildkit", "classic"])
def builder(request):
    """The variable that picks each builder in turn."""
    if request.param == "buildkit":
        request.getfixturevalue("buildx")
    return {"GPUMATRIX_BUILDER": request.param}


def cached_steps(api):
    return [record["Description"] for record in api.df()["BuildCache"] or [] if record["Type"] == "regular"]


def stages_left(api):
    images = [image["Labels"][STAGE_LABEL] for image in api.images(all=True, filters={"label": STAGE_LABEL})]
    return {*images, *(step for step in cached_steps(api) if "python3 -m installer" in step)} - {"installer"}


def docker_cli(*words, buildkit=False):
    done = subprocess.run(
        ["docker", *map(str, words)],
        capture_output=True,
        text=True,
        env=os.environ | {"DOCKER_BUILDKIT": str(int(buildkit))},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def proxy():
    """The address of a proxy for plain HTTP, with the login that it asks for."""

    def forward(request):
        if request.headers["Proxy-Authorization"] != f"Basic {base64.b64encode(b'me:hunter2').decode()}":
            return request.send(b"", 407)
        answer = requests.get(request.path, timeout=120)
        return request.send(answer.content, answer.status_code)

    with serving(forward) as address:
        yield address.replace("//", "//me:hunter2@")


def test_a_real_cell_runs_confined_and_gets_the_local_engines_verdicts(
    gpumatrix, api, cache, proxy, tmp_path
):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/check.sh").write_text(
        f'[ "$(id -u)" = 65534 ] && [ "$(ls /sys/class/net)" = lo ] && touch new && python -c "{COMPUTE}"'
    )
    env = cache | {"http_proxy": proxy}
    running = BackgroundRun(
        "run", "--only", SMALL, "--project", "mine", "--command", "sh check.sh", env=env, cwd=tmp_path
    )
    running.until("Engine: docker, because it answers", "running the suite")
    eventually(api.containers)
    container = api.inspect_container(api.containers()[0])
    assert running.finish() == 0, running.said
    host = container["HostConfig"]
    assert (host["NetworkMode"], host["Memory"], host["PidsLimit"]) == ("none", 12_000_000_000, 1024)
    found = results(tmp_path / "out")
    assert {gpu: result["verdict"] for (_, gpu), result in found.items()} == {
        "T4": "unverified",
        "A100": "broken",
    }
    local = ["run", "--engine", "local", "--only", SMALL, "--out", tmp_path / "local"]
    assert gpumatrix(*local, env=cache).returncode == 0
    for key, result in results(tmp_path / "local").items():
        ours, theirs = (
            [(c["name"], c["status"], c["evidence"], c["cause"]) for c in r["checks"]]
            for r in (found[key], result)
        )
        assert (result["engine"], result["verdict"], theirs) == ("local", found[key]["verdict"], ours[:-1])
    t4 = found[SMALL, "T4"]
    assert (t4["engine"], t4["image"]) == ("docker", container["Image"])
    assert (t4["checks"][-1]["name"], t4["checks"][-1]["status"]) == ("project", "pass")
    assert not (tmp_path / "mine/new").exists()
    assert "hunter2" not in repr([container, api.inspect_image(t4["image"]), api.history(t4["image"])])


def test_a_rendered_folder_builds_the_image_that_is_tested_and_theano_convolves_in_it(
    gpumatrix, api, buildx, cache, tmp_path
):
    cell = f"{SMALL}-patched"
    command = gpumatrix("render", "--only", cell, "--out", tmp_path / "out", env=cache).stdout.split()
    docker_cli(*command[1:], buildkit=True)
    stopped = subprocess.run(
        ["docker", "run", "--rm", cell, "python", "-c", CONVOLVE], capture_output=True, text=True
    )
    assert (stopped.returncode, stopped.stdout) == (1, "") and "device is cuda" in stopped.stderr
    assert "--gpus all" in stopped.stderr and "THEANO_FLAGS=device=cpu" in stopped.stderr
    on_cpu = ["--user=1234", "--env=THEANO_FLAGS=device=cpu"]
    assert docker_cli("run", "--rm", *on_cpu, cell, "python", "-c", CONVOLVE) == "cpu 9.0\n"
    # No driver: only the few hundred bytes that lead libgpuarray and the linker to the host's.
    found = docker_cli("run", "--rm", cell, "find", "/", "-xdev", "-name", "libcuda.*", "-printf", "%p %s;")
    assert sorted(found.split(";")[:-1]) == [
        f"/opt/stack/cuda/lib/stubs/libcuda.so {len(driver_link.library(driver_link.SONAME))}",
        f"/opt/stack/python/lib/libcuda.so {len(driver_link.library(driver_link.NEEDED))}",
    ]
    done = gpumatrix(*BUILD, "--only", cell, env=cache, cwd=tmp_path)
    assert done.returncode == 0 and "building its Dockerfile with BuildKit" in done.stderr, done.stderr
    [ours] = api.images(f"gpumatrix:{cell}-*", quiet=True)
    plain, tested = api.inspect_image(cell), api.inspect_image(ours)
    plain_steps, our_steps = ([step["CreatedBy"] for step in api.history(image)] for image in (cell, ours))
    assert plain_steps == our_steps and "COPY /opt/stack/cuda /opt/stack/cuda # buildkit" in our_steps
    assert plain["Config"] | {"Labels": None} == tested["Config"] | {"Labels": None}
    api.remove_image(cell)


def test_shell_passes_input_output_files_and_status(gpumatrix, cache, tmp_path):
    (tmp_path / "here").write_text("a file\n")
    words = ["sh", "-c", "cat here -; whoami >kept; pip -V >>kept; echo bad >&2; exit 5"]
    done = gpumatrix(
        "shell", SMALL, "--engine", "docker", "--", *words, input="typed\n", env=cache, cwd=tmp_path
    )
    assert (done.returncode, done.stdout) == (5, "a file\ntyped\n") and done.stderr.endswith("bad\n")
    assert re.fullmatch(r"\w+\npip .* from /opt/stack/python/.*\n", (tmp_path / "kept").read_text())


def test_a_shells_command_ends_when_its_reader_does(cache, tmp_path):
    script = f'"$0" -m gpumatrix shell {SMALL} --engine docker -- yes | head -n 1'
    options = {"env": os.environ | cache, "cwd": tmp_path, "stdin": subprocess.DEVNULL, "timeout": 900}
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True, **options)
    assert done.stdout == "y\n" and "Traceback" not in done.stderr, done.stderr


def test_a_project_that_is_killed_for_memory_is_the_hosts_error(gpumatrix, cache, tmp_path):
    (tmp_path / "mine").mkdir()
    flags = ["--cell", QUICK, "--project", "mine", "--command", "python -c 'b\"x\" * 2 ** 31'"]
    done = gpumatrix(*RUN, *flags, env=cache | {"GPUMATRIX_MEMORY_LIMIT": "500M"}, cwd=tmp_path)
    result = results(tmp_path / "out")[QUICK, "T4"]
    assert (done.returncode, result["verdict"]) == (3, "error")
    assert "GPUMATRIX_MEMORY_LIMIT" in result["failure"]["message"]


def test_adding_a_theano_release_fetches_no_cuda(gpumatrix, api, cache, tmp_path):
    assert gpumatrix(*BUILD, "--cell", SMALL, env=cache, cwd=tmp_path).returncode == 0
    env = cache | {"GPUMATRIX_CONDA_MIRROR": f"http://127.0.0.1:{free_port()}"}
    newer = "cuda10.2-nocudnn-theano1.0.4-py3.8-np1.21"
    done = gpumatrix(*BUILD, "--cell", newer, env=env, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"installing (\S+)", done.stderr) == ["theano-1.0.4"]
    old, new = (api.inspect_image(api.images(f"gpumatrix:{cell}-????????????")[0]) for cell in (SMALL, newer))
    assert old["RootFS"]["Layers"][:6] == new["RootFS"]["Layers"][:6], "CUDA is stored twice"
    # On other lower layers, CUDA is copied from the image that has it.
    (tmp_path / "matrix.yaml").write_text(f"cuda: 10.2\ncudnn: none\ntheano: 1.0.5\nbase: {BOOTSTRAPPED}\n")
    load = ["python", "-c", "import ctypes; ctypes.CDLL('libnvrtc.so')"]
    done = gpumatrix("shell", SMALL, "--engine", "docker", "--", *load, env=env, cwd=tmp_path)
    assert done.returncode == 0 and "building its Dockerfile" in done.stderr, done.stderr
    assert "installing" not in done.stderr and not stages_left(api)


OLD = "cuda10.2-nocudnn-theano1.0.0-py3.8-np1.21"  # SMALL with a Theano that no other test builds


def locked(cell):
    return LockfileResolver(DEFAULT_MATRIX, Settings(), print).resolve(cell_from_id(cell))


def test_a_mirror_with_a_login_is_asked_once_and_the_engine_never_learns_it(
    gpumatrix, api, builder, need, cache, tmp_path
):
    data = api.info()["DockerRootDir"]
    need(os.access(data, os.R_OK), "root, to read the engine's data")
    assert gpumatrix(*BUILD, "--cell", SMALL, env=cache, cwd=tmp_path).returncode == 0
    [file] = locked(OLD).components[-1].lock.files
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYPI_INDEX", Settings().package_index)
        sdist = download.fetch(file.model_dump(), tmp_path).read_bytes()
    password, served = uuid.uuid4().hex, []
    login = base64.b64encode(f"me:{password}".encode()).decode()

    def respond(request):
        if request.headers["Authorization"] != f"Basic {login}":
            return request.send(b"", 401)
        served.append(request.path)
        return request.send(sdist if request.path.endswith(".gz") else f'<a href="{file.file}">'.encode())

    (tmp_path / "start").touch()
    with serving(respond) as address:
        env = cache | builder | {"GPUMATRIX_PYPI_INDEX": address.replace("//", f"//me:{password}@")}
        twins = [OLD, OLD.replace("10.2", "10.2.89")]
        runs = [BackgroundRun(*BUILD, "--cell", cell, env=env, cwd=tmp_path) for cell in twins]
        assert [run.finish() for run in runs] == [0, 0], [run.said for run in runs]
    assert served == ["/theano/", f"/theano/{file.file}"]
    search = ["grep", "-lF", "-e", password, "-e", login, "-e", "Written by gpumatrix", "{}", "+"]
    changed = ["find", data, "-xdev", "-type", "f", "-cnewer", tmp_path / "start", "-exec", *search]
    found = subprocess.run(changed, capture_output=True, text=True).stdout.split()
    assert not [path for path in found if re.search(f"{password}|{login}".encode(), Path(path).read_bytes())]
    if builder["GPUMATRIX_BUILDER"] == "buildkit":
        assert found, "the search does not reach BuildKit's copy of the Dockerfile"
    for cell in twins:
        [image] = api.images(f"gpumatrix:{cell}-*")
        [tag] = (tag for tag in image["RepoTags"] if cell in tag)
        assert "\nVersion: 1.0.0\n" in docker_cli(
            "run", "--rm", tag, "cat", "/opt/stack/theano/Theano.egg-info/PKG-INFO"
        )
        api.remove_image(tag)


def test_a_failure_inside_a_build_names_the_file(gpumatrix, builder, cache, tmp_path):
    assert gpumatrix(*BUILD, "--cell", SMALL, env=cache, cwd=tmp_path).returncode == 0
    wrong = re.sub("[0-9a-f]{64}", "0" * 64, (SHIPPED / "theano-1.0.5.json").read_text())
    matrix = "cuda: 10.2\ncudnn: none\ntheano: 1.0.5\n"
    write_files(tmp_path, {"matrix.yaml": matrix, "gpumatrix-locks/theano-1.0.5.json": wrong})
    assert gpumatrix(*RUN, env=cache | builder, cwd=tmp_path).returncode == 3
    failure = results(tmp_path / "out")[SMALL, "T4"]["failure"]
    assert failure["phase"] == "fetch", failure
    assert failure["message"].startswith("Could not install theano-1.0.5. Theano-1.0.5.tar.gz has the wrong")


def test_an_old_engine_is_not_given_two_builds_at_once_that_share_uncached_steps(base, buildx, tmp_path):
    client = Client()
    client.version["Version"] = "20.10.24+dfsg1"
    builder = BuildKit(client, Settings(), tmp_path)

    def interval(own):
        steps, log = f"FROM {base}\nRUN date +at%s%N; sleep 3; date +at%s%N # {uuid.uuid4()}", Log()
        builder.build(Build({"Dockerfile": steps.encode()}, None, shared=frozenset({own, "cuda"})), log)
        return re.findall(r"at(\d{19})", log.text())

    with ThreadPoolExecutor() as pool:
        (_, end), (start, _) = sorted(pool.map(interval, ["python", "tools"]))
    assert end < start


def test_a_build_names_the_components_whose_steps_another_may_share(gpumatrix, cache, monkeypatch, tmp_path):
    assert gpumatrix(*BUILD, "--cell", SMALL, env=cache, cwd=tmp_path).returncode == 0
    cell, builds = locked(OLD), []
    monkeypatch.setattr(DockerEngine, "image_id", lambda *_: None)
    monkeypatch.setattr(
        "gpumatrix.engines.docker.build.Builder.build", lambda _, build, log: builds.append(build)
    )
    with (
        contextlib.closing(DockerEngine(Settings(base_image="bootstrap"))) as engine,
        pytest.raises(HostError),
    ):
        engine.build(cell, Log())
    keys = {part.kind: part.key for part in cell.components}
    shared = {build.target: build.shared for build in builds}
    assert shared["theano"] == {keys["python"]} and {keys["cuda"], keys["tools"]} <= shared[None]


def test_the_disk_plan_counts_and_frees_what_buildkit_keeps(gpumatrix, api, buildx, cache, tmp_path):
    assert gpumatrix(*BUILD, "--cell", SMALL, env=cache, cwd=tmp_path).returncode == 0

    def stored():
        return sum(record["Size"] for record in api.df()["BuildCache"] if record["Type"] == "regular")

    before = stored()
    with contextlib.closing(DockerEngine(Settings(base_image="bootstrap"))) as engine:
        plan = engine.prepare([locked(OLD)])
        engine.build(locked(OLD), Log())
        assert 0 < stored() - before <= sum(plan.artifacts[OLD].values())
        for artifact in reversed(plan.artifacts[OLD]):
            plan.remove(artifact)
        assert stored() <= before and not api.images(f"gpumatrix:{OLD}-*")


def test_a_tag_follows_the_dockerfiles_steps_and_not_the_mirrors(monkeypatch):
    def tag(**settings):
        with contextlib.closing(DockerEngine(Settings(base_image="bootstrap", **settings))) as engine:
            return engine.tag(locked(SMALL))

    first = tag()
    assert tag(conda_mirror="/elsewhere") == first
    monkeypatch.setattr(dockerfile, "INSTALLER_PACKAGES", ["python3"])
    assert tag() != first


def test_doctor_says_which_builder_and_why(gpumatrix, buildx, tmp_path):
    env = {"GPUMATRIX_CONDA_MIRROR": "/none", "GPUMATRIX_PYPI_INDEX": "/none"}
    doctor = ["doctor", "--engine", "docker"]
    assert "Images are built with BuildKit." in gpumatrix(*doctor, env=env).stdout
    env["PATH"] = str(tmp_path)
    assert "classic builder and not BuildKit, since no buildx" in gpumatrix(*doctor, env=env).stdout
    done = gpumatrix(*doctor, env=env | {"GPUMATRIX_BUILDER": "buildkit"})
    assert done.returncode == 3 and "asks for BuildKit, but no buildx" in done.stdout


def test_an_engine_that_cannot_pass_a_card_is_the_hosts_error(gpumatrix, cache, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU-none, Tesla T4, 535.54, 7.5'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    env = cache | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "0"}
    assert gpumatrix(*RUN, "--cell", QUICK, env=env, cwd=tmp_path).returncode == 3
    found = results(tmp_path / "out")
    assert (found[QUICK, "T4"]["verdict"], found[QUICK, "A100"]["verdict"]) == ("error", "broken")
    assert "cannot pass a GPU in" in found[QUICK, "T4"]["failure"]["message"]
    refused = gpumatrix(*RUN, "--cell", QUICK, "--require-gpu", env=env, cwd=tmp_path)
    assert refused.returncode == 3 and "running the suite" not in refused.stderr
    auto = gpumatrix("shell", QUICK, "--", "true", env=env, cwd=tmp_path)
    assert "Engine: local, because the engine cannot pass a GPU in" in auto.stderr


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_signal_during_a_suite_keeps_earlier_results_and_leaves_no_container(
    gpumatrix, api, cache, tmp_path, number, status
):
    (tmp_path / "mine").mkdir()
    flags = ["--cell", SMALL, "--project", "mine", "--command", "sleep 900", "--project-timeout", 900]
    assert gpumatrix(*RUN, "--cell", QUICK, env=cache, cwd=tmp_path).returncode == 0
    running = BackgroundRun(*RUN, *flags, env=cache, cwd=tmp_path).until("running the suite")
    eventually(api.containers)
    assert running.finish(number) == status
    assert results(tmp_path / "out")[QUICK, "T4"]["verdict"] == "broken"


def test_a_container_that_prints_without_end_meets_its_deadline(base):
    log = Log()
    with contextlib.closing(DockerEngine(Settings())) as engine:
        host = {"network_mode": "none", "log_config": {"type": "none"}}
        with engine.containers.temporary(base, ["yes", "x" * 99], host) as container:
            assert container.run(log.write, 4) is None
    assert "bytes left out" in log.text() and len(log.text()) < HEAD + TAIL + 100


def test_a_users_own_image_is_a_source(gpumatrix, api, base, cache, tmp_path):
    [cuda] = (tmp_path / "cache").glob("*/components/cuda-10.2*")
    context = b"".join(
        tars.archive(
            tars.tree(cuda, "cuda"),
            tars.contents({"Dockerfile": f"FROM {base}\nCOPY cuda /usr/local/cuda\nUSER 7".encode()}),
        )
    )
    list(api.build(fileobj=io.BytesIO(context), custom_context=True, tag="own/cuda:10.2", rm=True))
    (tmp_path / "matrix.yaml").write_text(
        "cuda: 10.2\ncudnn: [none, 7.6]\ntheano: 1.0.5\nimage: own/cuda:10.2\ncompiler: 11\nnumpy: 1.24\n"
    )
    assert gpumatrix(*RUN, env=cache, cwd=tmp_path).returncode == 3
    found = results(tmp_path / "out")
    adopted, lacking = found[SMALL, "T4"], found["cuda10.2-cudnn7.6-theano1.0.5", "T4"]
    assert (adopted["stack"]["source"], adopted["failure"]) == ("image", None)
    load = "import ctypes; ctypes.CDLL('libnvrtc.so'); print(open('/proc/self/maps').read())"
    inside = gpumatrix(
        "shell", SMALL, "--engine", "docker", "--", "python", "-c", load, env=cache, cwd=tmp_path
    )
    assert "/usr/local/cuda/lib/libnvrtc.so.10.2" in inside.stdout
    assert lacking["verdict"] == "error" and "this image has no cudnn.h" in lacking["failure"]["message"]


@pytest.fixture
def registry(need, tmp_path):
    need(shutil.which("docker-registry"), "Debian's docker-registry")
    address = f"127.0.0.1:{free_port()}"
    (tmp_path / "registry.yml").write_text(
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {tmp_path}/blobs}}}}\nhttp: "
        f"{{addr: '{address}'}}\n"
    )
    with subprocess.Popen(
        ["docker-registry", "serve", tmp_path / "registry.yml"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as server:

        def answers():
            with contextlib.suppress(requests.ConnectionError):
                return requests.get(f"http://{address}/v2/").ok

        eventually(answers)
        yield address
        server.kill()


def test_an_image_is_pushed_on_request_and_pulled_in_place_of_a_build(
    gpumatrix, api, registry, cache, tmp_path
):
    flags = [*RUN, "--cell", QUICK, "--registry", f"{registry}/team"]
    done = gpumatrix(*flags, "--push", "--build-only", env=cache, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [image] = api.images(f"gpumatrix:{QUICK}-*", quiet=True)
    api.remove_image(image)
    api.pull(stable := f"{registry}/team/gpumatrix:{QUICK}")
    assert api.images(stable, quiet=True) == [image]
    api.remove_image(stable)
    done = gpumatrix(*flags, env={"GPUMATRIX_CACHE": cache["GPUMATRIX_CACHE"]}, cwd=tmp_path)
    assert done.returncode == 0 and "building" not in done.stderr, done.stderr
    assert results(tmp_path / "out")[QUICK, "T4"]["image"] == image
    dead = gpumatrix(
        *RUN, "--cell", QUICK, "--push", "--registry", f"127.0.0.1:{free_port()}", env=cache, cwd=tmp_path
    )
    assert dead.returncode == 3 and "while pushing" in dead.stderr


def test_a_base_that_cannot_be_pulled_does_not_lend_its_name_to_debian(capsys):
    def tag(base, registry=""):
        with contextlib.closing(DockerEngine(Settings(base_image=base, registry=registry))) as engine:
            return engine.tag(locked(SMALL))

    absent = f"127.0.0.1:{free_port()}/ubuntu:22.04"
    assert tag(absent) == tag("bootstrap") != tag(absent, "team.test")
    shared = contextlib.closing(DockerEngine(Settings(base_image=absent, registry="team.test")))
    with shared as engine, pytest.raises(HostError, match="while pulling"):
        engine.base_images.ensure_default(Log())
    assert "Debian 12 is the base in place of 127.0.0.1" in capsys.readouterr().err


def test_a_base_for_another_processor_is_never_built_on(api, base, registry):
    both, arm_only = f"{registry}/both:1", f"{registry}/arm:1"
    api.tag(base, *both.rsplit(":", 1))
    api.push(both)
    for name in (both, arm_only):  # this engine now has Arm's under the name, as an Arm host would
        context = b"".join(tars.archive(tars.contents({"Dockerfile": b"FROM scratch\nCOPY Dockerfile /"})))
        list(
            api.build(
                fileobj=io.BytesIO(context), custom_context=True, tag=name, platform="linux/arm64", rm=True
            )
        )
        assert api.inspect_image(name)["Architecture"] == "arm64"
    api.push(arm_only)
    with contextlib.closing(DockerEngine(Settings())) as engine:
        engine.base_images.ensure(both, Log())
        with pytest.raises(HostError, match="linux/amd64"):
            engine.base_images.ensure(arm_only, Log())
    assert api.inspect_image(both)["Architecture"] == "amd64"
    for name in (both, arm_only):
        api.remove_image(name)


def test_an_engine_is_reached_over_ssh(gpumatrix, cache, tmp_path):
    # What sshd would run, on the tests' own engine.
    (tmp_path / "ssh").write_text(
        f"#!/bin/sh\nexec docker -H {os.environ['DOCKER_HOST']} system dial-stdio\n"
    )
    (tmp_path / "ssh").chmod(0o755)
    env = cache | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DOCKER_HOST": "ssh://me@gpu.test"}
    assert gpumatrix(*RUN, "--cell", QUICK, env=cache, cwd=tmp_path).returncode == 0
    done = gpumatrix(*RUN, "--cell", QUICK, env=env, cwd=tmp_path)
    assert done.returncode == 0 and "@gpu.test" in done.stderr, done.stderr
    assert "running the suite" in done.stderr, "another engine's result was reused"
    assert results(tmp_path / "out")[QUICK, "T4"]["verdict"] == "broken"
    done = gpumatrix("shell", QUICK, "--engine", "docker", "--", "cat", input="typed", env=env, timeout=120)
    assert (done.returncode, done.stdout) == (0, "typed"), done.stderr


@pytest.fixture
def own_engine(need):
    need(os.geteuid() == 0 and shutil.which("dockerd"), "root and dockerd, to start and stop an engine")
    with Daemon(Path(tempfile.mkdtemp(prefix="engine"))) as daemon:  # a socket's path must be short
        yield daemon


@pytest.mark.slow
def test_a_build_outlives_sigkill_and_a_stopped_engine_and_clean_undoes_it(
    gpumatrix, api, base, buildx, own_engine, cache, tmp_path
):
    env = cache | {"DOCKER_HOST": own_engine.address}
    no_tools = gpumatrix(*RUN, "--cell", QUICK, env=env | {"PATH": str(tmp_path)}, cwd=tmp_path)
    assert no_tools.returncode == 3 and "needs mmdebstrap" in no_tools.stderr + no_tools.stdout
    list(own_engine.api.load_image(api.get_image(base)))

    write_files(tmp_path / "mine", {"Dockerfile": "FROM scratch\nCOPY Dockerfile /mine\n"})
    docker_cli("-H", own_engine.address, "buildx", "build", "--output=type=cacheonly", tmp_path / "mine")
    users_own = cached_steps(own_engine.api)

    killed = BackgroundRun(*RUN, "--cell", QUICK, env=env, cwd=tmp_path).until("installing")
    scratch = cache["GPUMATRIX_CACHE"]
    eventually(lambda: processes_with(scratch))
    killed.finish(signal.SIGKILL)
    eventually(lambda: not processes_with(scratch))

    orphaned = BackgroundRun(*RUN, "--cell", QUICK, env=env, cwd=tmp_path).until("installing")
    own_engine.stop()
    assert orphaned.finish() == 3
    result = results(tmp_path / "out")[QUICK, "T4"]
    assert (result["verdict"], result["failure"]["phase"]) == ("error", "build")

    own_engine.start()
    assert gpumatrix(*RUN, "--cell", QUICK, env=env, cwd=tmp_path).returncode == 0
    assert results(tmp_path / "out")[QUICK, "T4"]["verdict"] == "broken"
    assert not own_engine.api.containers(all=True) and not stages_left(own_engine.api)

    own_engine.api.tag(base, "gpumatrix", "mine")
    theirs = own_engine.api.create_container("gpumatrix:mine", "true", name="gpumatrix-mine")
    assert re.search("would remove .* of BuildKit's cache", gpumatrix("clean", "--dry-run", env=env).stdout)
    assert gpumatrix("clean", env=env).returncode == 0
    assert users_own and cached_steps(own_engine.api) == users_own
    assert [image["RepoTags"] for image in own_engine.api.images(all=True)] == [["gpumatrix:mine"]]
    assert [container["Id"] for container in own_engine.api.containers(all=True)] == [theirs["Id"]]
