"""Which of a project's files a cell gets."""

import os

import pytest
from gpumatrix.stacks.project import snapshot

from gpumatrix.planning.matrix import Project
from gpumatrix.util.errors import InputError
from gpumatrix.util.output_folders import create_output_folder
from support import ROOT, write_files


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
    assert snapshot(Project(tmp_path, ("true",))).files == []
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match=r"levels of symbolic links.*loop"):
        snapshot(Project(tmp_path, ("true",)))


def test_an_output_folder_that_was_there_keeps_the_users_files(tmp_path):
    write_files(tmp_path, {"out/weights.npz": "", "out/logs/epoch1.log": ""})
    before = snapshot(Project(tmp_path, ()))
    create_output_folder(tmp_path / "out")
    write_files(tmp_path, {"out/results.json": "{}", "out/logs/cuda10.2-nocudnn-theano1.0.5.log": ""})
    assert snapshot(Project(tmp_path, ())) == before and "out/weights.npz" in before.files


def test_a_reports_folder_stays_out_of_the_project(gpumatrix, tmp_path):
    assert gpumatrix("report", ROOT / "docs/results.json", "--out", tmp_path / "site").returncode == 0
    assert (tmp_path / "site/index.html").exists() and snapshot(Project(tmp_path, ())).files == []


def test_an_unreadable_subfolder_is_an_error(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):  # root can read any folder
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    write_files(tmp_path, {"private/a.py": ""})
    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(InputError, match=r"Permission denied.*private"):
        snapshot(Project(tmp_path, ()))


def test_data_is_not_copied_but_a_change_to_it_counts(tmp_path):
    write_files(tmp_path, {"a.py": "1", "images/1.png": "large"})
    project = Project(tmp_path, (), data={"images": tmp_path / "images"})
    before = snapshot(project)
    assert (before.files, before.size) == (["a.py"], 1)
    write_files(tmp_path, {"images/2.png": ""})
    assert snapshot(project).digest != before.digest
