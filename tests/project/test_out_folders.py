"""`render` and `revive` replace or delete only what they wrote and nobody has changed."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from gpumatrix.planning import plan
from gpumatrix.project import Project
from gpumatrix.stacks.components import component_specs
from support import ROOT, SMALL, BackgroundRun, contents, header_commands, on_hosts, write_files

TRAIN = """import theano
w = theano.shared(0.0)
theano.function([], updates=[(w, w + 1)], mode="FAST_COMPILE")()
"""
CELL = {"cuda": "10.2", "cudnn": "none", "theano": "1.0.5"}


@pytest.fixture
def render(gpumatrix, tmp_path):
    def run(*flags, status=0, **section):
        project = {"folder": "paper", "command": "python train.py", **section}
        (tmp_path / "matrix.yaml").write_text(json.dumps(CELL | {"project": project}))
        offline = {"DOCKER_HOST": f"unix://{tmp_path}/none", "GPUMATRIX_PYPI_INDEX": "/none"}
        done = gpumatrix("render", "--out", "docker", *flags, cwd=tmp_path, env=offline)
        assert done.returncode == status, done.stderr
        return done.stderr

    write_files(tmp_path / "paper", {"train.py": TRAIN, "old/a.py": "a", "old/b.py": "b", "net.py": "1"})
    return run


def test_an_edit_stays_until_ours_changes_too_and_is_then_moved_aside(render, tmp_path):
    render()
    context = tmp_path / "docker" / SMALL
    edits = {"Dockerfile": b"mine", "project/train.py": b"mine", "project/old/a.py": b"mine"}
    added = {"patches/mine.patch": b"mine", "project/data/x": b"mine"}
    write_files(context, edits | added)
    assert "Your changes" in render() and (edits | added).items() <= contents(context).items()

    shutil.rmtree(tmp_path / "paper/old")
    write_files(tmp_path / "paper", {"train.py": "new", "net.py": "2"})
    assert "are now in" in render(command="python train.py again")
    assert contents(context / "replaced") == edits and added.items() <= contents(context).items()
    assert contents(context / "project") == {"train.py": b"new", "net.py": b"2", "data/x": b"mine"}

    write_files(context, {"Dockerfile": "mine again"})
    render()
    assert (contents(context / "replaced"), contents(context / "replaced.2")) == (
        edits,
        {"Dockerfile": b"mine again"},
    )


def test_nothing_is_written_or_deleted_through_a_link_that_the_user_made(render, tmp_path):
    render()
    shutil.move(tmp_path / "docker" / SMALL / "project/old", tmp_path / "theirs")
    (tmp_path / "docker" / SMALL / "project/old").symlink_to(tmp_path / "theirs")
    (tmp_path / "paper/old/a.py").unlink()
    write_files(tmp_path / "paper", {"old/b.py": "changed"})
    render()
    assert contents(tmp_path / "theirs") == {"a.py": b"a", "b.py": b"b"}


def test_a_copy_that_has_become_the_data_is_the_users(render, tmp_path):
    render()
    for _ in range(2):
        render(data={"old": f"docker/{SMALL}/project/old"})
    assert contents(tmp_path / "docker" / SMALL / "project/old") == {"a.py": b"a", "b.py": b"b"}
    assert "project/old" in (tmp_path / "docker" / SMALL / ".dockerignore").read_text().split()


def test_render_refuses_to_write_over_its_own_source(render, tmp_path):
    render()
    before = contents(tmp_path / "docker")
    assert "holds the project" in render("--project", f"docker/{SMALL}/project", status=2)
    assert contents(tmp_path / "docker") == before


@pytest.mark.parametrize("name", ["a\nRUN touch x\n", "a b $(c) 'd\" \\", "a:b,c", "été\r"])
def test_a_folders_name_stays_text(render, tmp_path, name):
    write_files(tmp_path / f"{name}x", {"1": ""})
    render(data=[f"{name}x"])
    context = tmp_path / "docker" / SMALL
    assert not re.search(r"(?m)^RUN touch|\r", (context / "Dockerfile").read_bytes().decode())
    header = header_commands(context)
    script = f"{header['cp -Ru']} && printf '%s\\0' {header['docker run']}"
    words = (
        subprocess.run(["bash", "-c", script], cwd=context, capture_output=True).stdout.decode().split("\0")
    )
    source, target = tmp_path / f"{name}x", f"/work/{name}x"
    assert {f"{source}:{target}", f'type=bind,"source={source}","destination={target}"'} & set(words)
    assert (context / f"work/{name}x").is_dir()


def test_the_header_mounts_all_that_the_image_lacks_in_few_words(render, tmp_path):
    files = {"data/.gitkeep": "", "data/a.npz": "", "old/m.npz": "", "old/a.pyc": "", "runs/1/log": ""}
    write_files(tmp_path / "paper", files | {".gitignore": "*.npz\n*.pyc\nruns/"})

    def mounted():
        render()
        return re.findall(r":/work(\S*?)\"? ", header_commands(tmp_path / "docker" / SMALL)["docker run"])

    assert mounted() == ["", "/data", "/runs"]
    assert "paper/old/m.npz work/old/m.npz" in header_commands(tmp_path / "docker" / SMALL)["cp -Ru"]
    write_files(tmp_path / "paper", {f"old/{n}.npz": "" for n in range(20)})
    assert mounted() == ["", "/data", "/old", "/runs"]
    write_files(tmp_path / "paper", {f"{n}.npz": "" for n in range(20)})
    assert (
        mounted() == [""]
        and "realpath ../../paper)" in (tmp_path / "docker" / SMALL / "Dockerfile").read_text()
    )


def test_links_that_lead_nowhere_do_not_break_the_headers_commands(render, tmp_path):
    write_files(tmp_path, {"real/x": "", "paper/.gitignore": "latest"})
    for name in ("data", "latest"):
        (tmp_path / "paper" / name).symlink_to(f"/home/author/{name}")
    render(data={"data/mnist": "real"})
    header = header_commands(tmp_path / "docker" / SMALL)
    subprocess.run(header["cp -Ru"], shell=True, cwd=tmp_path / "docker" / SMALL, check=True)
    assert "latest" not in header["docker run"]


def test_a_lock_that_was_named_for_an_indexs_login_is_still_used(render, tmp_path):
    section = {"packages": ["tool"], "indexes": ["https://me:made-up@index.example/simple"]}
    project = Project(tmp_path, (), ("tool",), indexes=tuple(section["indexes"]))
    name = component_specs(plan.cell_from_id(SMALL), project)[-1].name
    file = {"source": "pypi", "project": "tool", "file": "tool-1-py3-none-any.whl", "sha256": "0" * 64}
    write_files(tmp_path, {f"gpumatrix-locks/{name}.json": json.dumps({"kind": "extras", "files": [file]})})
    render(**section)
    [lock] = (tmp_path / "docker" / SMALL).glob("locks/extras*")
    assert "tool-1-py3" in lock.read_text()


def section(tmp_path):
    return yaml.safe_load((tmp_path / "revived/matrix.yaml").read_text())["project"]


def test_a_rerun_remembers_its_flags_and_reads_the_project_again(gpumatrix, tmp_path):
    def plan(*flags):
        words = ["revive", "paper", "--plan", "--gpu", "T4", "--out", "revived", *flags]
        assert gpumatrix(*words, cwd=tmp_path).returncode == 0
        return section(tmp_path)

    write_files(tmp_path, {"paper/train.py": TRAIN, "paper/requirements.txt": "tqdm>=4", "data/x": ""})
    flags = [
        "--command",
        "python train.py 3",
        "--env",
        "A=1",
        "--apt",
        "bc",
        "--package",
        "nose",
        "--steps",
        0,
    ]
    first = plan(*flags, "--data", "data", "--as-of", "2018")
    write_files(tmp_path, {"paper/requirements.txt": "tqdm>=4.1"})
    assert plan() == first | {"packages": ["nose", "tqdm>=4.1"]}

    edited = []
    for number in "23":
        edited.append((tmp_path / "revived/matrix.yaml").read_text() + f"# edit {number}\n")
        (tmp_path / "revived/matrix.yaml").write_text(edited[-1])
        plan()
    assert [path.read_text() for path in sorted(tmp_path.glob("revived/matrix.yaml.orig*"))] == edited


@pytest.mark.stack
@on_hosts("bubblewrap", "docker")
def test_a_second_revive_keeps_edits_and_data_and_a_failed_one_keeps_the_dockerfile(host, tmp_path):
    write_files(tmp_path / "paper", {"train.py": TRAIN, "data/x": "shipped"})
    host.revive()
    out = tmp_path / "revived"
    edits = {"project/train.py": b"mine", "project/data/y": b"mine", "patches/mine.patch": b"mine"}
    write_files(out, edits)
    host.revive("--data", "data=revived/project/data")
    edits |= {"project/data/x": b"shipped", "Dockerfile": (out / "Dockerfile").read_bytes() + b"# mine\n"}
    write_files(out, edits)
    assert "Your changes in revived are kept" in host.revive().stdout
    assert "Dockerfile is left as it was" in host.revive("--command", "false", status=1).stdout
    assert edits.items() <= contents(out).items()


@pytest.mark.stack
@on_hosts("bubblewrap")
def test_two_revives_into_one_folder_take_turns(host, tmp_path):
    write_files(tmp_path / "paper", {"train.py": TRAIN})
    host.revive("--plan")
    words = [
        "revive",
        "paper",
        "--gpu",
        "T4",
        "--no-suite",
        "--tries",
        1,
        "--engine",
        "local",
        "--out",
        "revived",
    ]
    slow = ["--command", "sh -c 'sleep 6; python train.py'"]
    first = BackgroundRun(*words, *slow, env=host.variables, cwd=tmp_path).until("Attempt 1")
    assert "Another revive is writing" in host.revive("--command", "false", status=1).stderr
    assert first.finish() == 0 and "sleep 6" in (tmp_path / "revived/Dockerfile").read_text()


@pytest.mark.stack
@on_hosts("bubblewrap")
def test_a_folder_of_the_last_release_is_revived_again_and_loses_nothing(host, tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/bdf5835/revived.tar.gz", tmp_path)
    out = write_files(tmp_path / "revived", {"project/train.py": "mine", "patches/mine.patch": "mine"})
    before, stored = contents(out), section(tmp_path)
    done = host.revive()
    assert "Locked" not in done.stderr and "w is 7" in next(out.glob("logs/*")).read_text()
    assert section(tmp_path) == stored | {"env": {"RATE": "7"}, "secrets": ["HF_TOKEN"], "floatx": "float64"}
    assert contents(out / "project").keys() == {"train.py", "requirements.txt"}  # and no copy of .env
    assert (out / "replaced/Dockerfile").read_bytes() == before["Dockerfile"]
    assert {(out / name).read_text() for name in ("project/train.py", "patches/mine.patch")} == {"mine"}
