"""Which of a project's files a cell gets."""

import os
import subprocess

import pytest

from gpumatrix.project import Project, trial
from gpumatrix.project.files import content_digest, snapshot
from gpumatrix.util.errors import InputError
from gpumatrix.util.output_folders import create_output_folder
from support import ROOT, commit, write_files


def names(entries):
    return {entry.name for entry in entries if not entry.is_folder}


def test_a_projects_digest_follows_its_files_but_not_our_output(tmp_path):
    project = Project(tmp_path, ("python", "a.py"))
    (tmp_path / "a.py").write_text("1")
    before = snapshot(project)
    create_output_folder(tmp_path / "out")
    (tmp_path / ".git").mkdir()
    assert snapshot(project) == before
    (tmp_path / "a.py").write_text("2")
    assert snapshot(project).digest != before.digest
    (tmp_path / "data").symlink_to(tmp_path.parent)
    with pytest.raises(InputError, match="data is a link that would lead out"):
        snapshot(project)


def test_virtual_environments_stay_out_of_a_project_and_a_loop_is_bad_input(tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env/pyvenv.cfg").touch()
    (tmp_path / "env/python").symlink_to("/bin/sh")
    assert snapshot(Project(tmp_path, ("true",))).shared == []
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match=r"levels of symbolic links.*loop"):
        snapshot(Project(tmp_path, ("true",)))


def test_an_output_folder_that_was_there_keeps_the_users_files(tmp_path):
    write_files(tmp_path, {"out/weights.npz": "", "out/logs/epoch1.log": ""})
    before = snapshot(Project(tmp_path, ()))
    create_output_folder(tmp_path / "out")
    write_files(tmp_path, {"out/results.json": "{}", "out/logs/cuda10.2-nocudnn-theano1.0.5.log": ""})
    write_files(tmp_path, {"out/outputs/cuda10.2-nocudnn-theano1.0.5.2/model.pkl": ""})
    assert snapshot(Project(tmp_path, ())).digest == before.digest and "out/weights.npz" in names(
        before.shared
    )


def test_a_reports_folder_stays_out_of_the_project(gpumatrix, tmp_path):
    assert gpumatrix("report", ROOT / "docs/results.json", "--out", tmp_path / "site").returncode == 0
    assert (tmp_path / "site/index.html").exists() and snapshot(Project(tmp_path, ())).shared == []


def test_an_unreadable_subfolder_is_an_error(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):  # root can read any folder
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    write_files(tmp_path, {"private/a.py": ""})
    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(InputError, match=r"Permission denied.*private"):
        snapshot(Project(tmp_path, ()))


def test_data_is_not_shared_but_a_change_to_it_counts(tmp_path):
    write_files(tmp_path, {"a.py": "1", "images/1.png": "large"})
    project = Project(tmp_path, (), data={"images": tmp_path / "images"})
    before = snapshot(project)
    assert (names(before.shared), names(before.data)) == ({"a.py"}, {"images/1.png"})
    write_files(tmp_path, {"images/2.png": ""})
    assert snapshot(project).digest != before.digest


def test_a_link_that_leads_nowhere_is_kept_as_it_is(tmp_path):
    (tmp_path / "data").symlink_to("/home/author/datasets")
    (tmp_path / "old").symlink_to("../absent")
    assert [entry.link for entry in snapshot(Project(tmp_path, ())).shared] == [
        "/home/author/datasets",
        "../absent",
    ]


def test_what_git_ignores_is_private(tmp_path):
    rules = "\ufeff*.pkl !keep.pkl /runs/ #a.py logs !logs/a.txt data/* !data/README [ ! ".replace(
        " ", "\r\n"
    )
    files = ["a.py", "m.pkl", "keep.pkl", "runs/1", "src/runs/1", "src/m.pkl", "src/w.npz", "logs/a.txt"]
    files += ["data/README", "data/x/y", "a.h5", "src/b.h5", "été.pkl"]
    paper = write_files(tmp_path / "paper", dict.fromkeys(files, "") | {".gitignore": rules})
    write_files(tmp_path, {".gitignore": "*.h5\n", "paper/src/.gitignore": "!m.pkl\n*.npz\n!b.h5"})
    commit(tmp_path, "2020-01-01")
    subprocess.run(["git", "add", "--force", "data/x/y"], cwd=paper, check=True)
    tracked = subprocess.run(["git", "ls-files"], cwd=paper, capture_output=True, text=True).stdout.split()
    found = snapshot(Project(paper, ()))
    assert names(found.shared) == set(tracked) > {"keep.pkl", "src/m.pkl", "src/b.h5"}
    assert names(found.private) == set(files) - set(tracked) > {"logs/a.txt", "a.h5"}


def test_a_project_in_an_ignored_folder_is_still_shared(tmp_path):
    write_files(tmp_path, {".git/HEAD": "", ".gitignore": "others/\n*.py", "others/paper/a.py": ""})
    assert names(snapshot(Project(tmp_path / "others/paper", ())).shared) == {"a.py"}


def test_what_docker_ignores_is_private(tmp_path):
    files = dict.fromkeys(["a.py", "m.pkl", "src/m.pkl", "big/x", "big/small/y", "src/z.h5"], "")
    write_files(tmp_path, files | {".dockerignore": "# data\n[z-a]\n*.pkl\nbig\n!big/small/y\n**/*.h5\n"})
    found = snapshot(Project(tmp_path, ()))
    assert names(found.private) == {"m.pkl", "big/x", "src/z.h5"}
    assert {"big", "big/small", "big/small/y"} < {entry.name for entry in found.shared}


def test_credentials_are_private_wherever_they_are(tmp_path):
    private = [
        ".env",
        "conf/prod.env",
        ".env.local",
        ".aws/credentials",
        ".git-credentials",
        "keys/id_rsa",
        ".netrc",
    ]
    shared = {".env.example": "", "secrets.py": "", "env/mujoco.py": "url = 'ftp://%s:%s@host' % login"}
    holders = {
        "requirements.txt": "--extra-index-url https://me:invented1@host/simple",
        "c.yml": "k: made-up-42",
    }
    write_files(
        tmp_path, dict.fromkeys(private, "") | shared | holders | {".env": "export API_KEY='made-up-42'"}
    )
    found = snapshot(Project(tmp_path, ()))
    assert (names(found.shared), set(found.with_secrets)) == (set(shared), set(holders))


def test_a_local_packages_hash_is_that_which_stored_locks_are_named_by(tmp_path):
    write_files(tmp_path, {"setup.py": "1", ".gitignore": "*.c", "tool/fast.c": "2"})
    assert content_digest(tmp_path) == "11fd20493e6631b240e873a96e9c3e557380eec9f8335081b75dfe9f83bc174f"


def test_a_link_out_of_an_ignored_folder_is_passed_over(tmp_path):
    write_files(tmp_path, {".gitignore": "wandb", "wandb/a": ""})
    (tmp_path / "wandb/debug.log").symlink_to(__file__)
    assert names(snapshot(Project(tmp_path, ())).private) == {"wandb/a"}


def test_data_that_cannot_be_read_is_passed_over(tmp_path, monkeypatch):
    write_files(tmp_path, {"paper/a.py": "", "data/x": "", "data/theirs": ""})
    monkeypatch.setattr(os, "access", lambda path, _: not path.endswith("theirs"))  # root can read any file
    assert names(snapshot(Project(tmp_path / "paper", (), data={"d": tmp_path / "data"})).data) == {"d/x"}


def test_data_of_very_many_files_is_linked_by_the_folder(tmp_path):
    write_files(
        tmp_path, {f"data/train/{n % 3}/{n}": "" for n in range(1200)} | {"paper/a.py": "", "data/a": ""}
    )
    project = Project(tmp_path / "paper", (), data={"data": tmp_path / "data"})
    trial.copy(trial.lay_out(snapshot(project), 1000, lambda _: "").entries, tmp_path / "copy")
    assert [path.name for path in (tmp_path / "copy/data/train").iterdir() if path.is_symlink()] == ["0"]
    assert len(list((tmp_path / "copy").glob("data/train/*/*"))) == 1200
