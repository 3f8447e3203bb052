"""A trial changes nothing of the user's, whatever a project or its setup.py tries."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from gpumatrix.util.settings import Settings
from support import ROOT, SMALL, checks, contents, on_hosts, results, serving, write_files

pytestmark = pytest.mark.stack
STEP = """
import theano
w = theano.shared(0.0)
theano.function([], updates=[(w, w + 1)], mode="FAST_COMPILE")()
"""
WRECK = """
import os, shutil
assert "OF_THE_HOST" not in os.environ

def wreck(folder):
    path = lambda name: os.path.join(folder, name)
    done = 0
    for action in (
        lambda: open(path("best.pkl"), "w").write("gone"),
        lambda: open(path("large.h5"), "r+").write("gone"),
        lambda: os.truncate(path("large.h5"), 1),
        lambda: os.rename(path("notes.txt"), path("renamed.txt")),
        lambda: os.unlink(path("large.h5")),
        lambda: shutil.rmtree(path("old")),
        lambda: open(path("cache.npz"), "w").write("cached"),
    ):
        try:
            action()
            done += 1
        except OSError:
            pass
    return done

for folder in {outside!r} + [os.path.expanduser("~")]:
    wreck(folder)
"""
TRAIN = """
assert open("data/large.h5").read(5) == open("ignored/large.h5").read(5) == "large"
for folder in ("data", "ignored"):
    assert wreck(folder) >= 5  # all but changing the file that was too large to copy
    assert open(folder + "/best.pkl").read() == "gone" and open(folder + "/cache.npz").read() == "cached"
import multiprocessing
multiprocessing.Lock()
"""
SETUP = "from setuptools import setup\nsetup(name='tool', version='1', py_modules=['tool'])\n"
PRECIOUS = {"best.pkl": "best", "notes.txt": "notes", "old/1.pkl": "old", "large.h5": "large" * 20_000}


@pytest.fixture
def elsewhere():
    """A folder that is not under /tmp, which a trial may not even see. The checkout may be there."""
    (ROOT / ".nox").mkdir(exist_ok=True)
    parent = Path.home() if ROOT.is_relative_to("/tmp") else ROOT / ".nox"
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


@on_hosts("bubblewrap", "landlock", "docker")
def test_a_destructive_project_leaves_every_byte_unchanged(host, tmp_path, elsewhere):
    folders = [tmp_path / name for name in ("real", "home", "paper", "paper/ignored")] + [elsewhere]
    for folder in folders:
        write_files(folder, PRECIOUS)
    wreck = WRECK.format(outside=[*map(str, folders), *(f"/mnt/host{folder}" for folder in folders)])
    files = {
        "train.py": f"{wreck}{TRAIN}import tool{STEP}",
        ".gitignore": "ignored/",
        "requirements.txt": "-e .",
    }
    write_files(tmp_path / "paper", files | {"setup.py": wreck + SETUP, "tool.py": ""})
    (tmp_path / "paper/unused").symlink_to("/home/author/data")
    before = list(map(contents, folders))
    own = {"OF_THE_HOST": "1", "HOME": str(tmp_path / "home"), "GPUMATRIX_COPY_LIMIT": "50k"}
    own["GPUMATRIX_PYPI_INDEX"] = Settings.load().package_index  # which may be set in the real home

    done = host.revive("--command", "python train.py", "--data", "data=real", **own)
    assert "not confined" not in done.stderr and list(
        tmp_path.glob("revived/gpumatrix-locks/vendored/*/tool*")
    )
    assert ("building" in done.stderr) == (host.kind == "docker")
    host("run", "-f", "revived/matrix.yaml", **own)
    assert checks(results(tmp_path / "out")[SMALL, "T4"])["project"]["status"] == "pass"
    assert list(map(contents, folders)) == before
    for out in ("revived", "out"):
        assert (tmp_path / out / "outputs" / SMALL / "data/cache.npz").read_text() == "cached"


@on_hosts("bubblewrap", "landlock")
def test_a_source_archive_is_confined_when_it_is_installed_too(host, tmp_path, elsewhere):
    write_files(elsewhere, PRECIOUS)
    setup = WRECK.format(outside=[str(elsewhere)]) + f"# {tmp_path}\n" + SETUP
    write_files(tmp_path / "tool-1", {"setup.py": setup, "tool.py": "print('installed')"})
    archive = Path(shutil.make_archive(tmp_path / "tool-1", "gztar", tmp_path, "tool-1")).read_bytes()
    before = contents(elsewhere)
    with serving(lambda request: request.send(archive)) as address:
        package = ["--package", f"{address}/tool-1.tar.gz"]
        done = host("shell", SMALL, *package, "--", "python", "-m", "tool", OF_THE_HOST="1")
    assert (done.stdout, contents(elsewhere)) == ("installed\n", before)


@on_hosts("neither")
def test_a_host_that_cannot_confine_copies_the_data_or_refuses(host, tmp_path):
    write_files(tmp_path / "real", PRECIOUS)
    write_files(tmp_path / "beyond", {"linked.pkl": "linked"})
    (tmp_path / "real/link").symlink_to(tmp_path / "beyond")
    script = WRECK.format(outside=[]) + "assert wreck('data') == 7\nopen('data/link/linked.pkl', 'w')" + STEP
    write_files(tmp_path / "paper", {"train.py": script, "setup.py": SETUP, "tool.py": ""})
    before = contents(tmp_path / "real"), contents(tmp_path / "beyond")
    flags = ["--command", "python train.py", "--data", "data=real", "--package", "./paper"]
    assert host.revive(*flags).stderr.count("is not confined on this host") == 1
    write_files(tmp_path / "paper", {"train.py": script + "# again"})
    refused = host.revive(*flags, status=3, GPUMATRIX_COPY_LIMIT="50k")
    assert "would keep the command from changing the rest" in refused.stderr
    assert (contents(tmp_path / "real"), contents(tmp_path / "beyond")) == before


@on_hosts("bubblewrap", "docker")
def test_what_a_trial_wrote_is_kept_up_to_the_limit_and_never_replaced(host, tmp_path):
    script = "import os\nopen('/tmp/.fixed-path', 'w')\nos.mkdir('m')\nos.symlink('/etc/passwd', 'm/link')\n"
    script += "open('m/best.pkl', 'w').write(os.environ['N'])\nopen('huge', 'w').write('x' * 9000)" + STEP
    write_files(tmp_path / "paper", {"train.py": script})
    done = host.revive("--steps", 0, "--env", "N=1", GPUMATRIX_OUTPUT_LIMIT="5k")
    assert f"revived/outputs/{SMALL}\n" in done.stdout and "1 did not fit" in " ".join(done.stdout.split())
    host.revive("--env", "N=2", GPUMATRIX_OUTPUT_LIMIT="5k")
    assert contents(tmp_path / "revived/outputs") == {
        f"{SMALL}/m/best.pkl": b"1",
        f"{SMALL}.2/m/best.pkl": b"2",
    }
    assert "outputs" in (tmp_path / "revived/.dockerignore").read_text().split()
    write_files(tmp_path / "paper", {"train.py": "open('../final.pkl', 'w').write('3')" + STEP})
    host.revive()
    shutil.rmtree(tmp_path / "revived/outputs")  # so the earlier run cannot stand for this one
    host.revive()
    assert contents(tmp_path / "revived/outputs") == {f"{SMALL}/outside/final.pkl": b"3"}
    assert not os.path.exists("/tmp/.fixed-path")


@on_hosts("bubblewrap")
def test_a_failure_is_tried_again_once_the_user_has_mended_its_cause(host, tmp_path, elsewhere):
    write_files(tmp_path / "paper", {"train.py": f"open('{elsewhere}/vocabulary')" + STEP})
    host.revive(status=1)
    (elsewhere / "vocabulary").touch()
    host.revive()
