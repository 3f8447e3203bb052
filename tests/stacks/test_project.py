"""Which of a project's files a cell gets."""

import pytest

from gpumatrix.planning.matrix import Project
from gpumatrix.stacks.project import create_output_folder, snapshot
from gpumatrix.util.errors import InputError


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
    with pytest.raises(InputError, match="loop"):
        snapshot(Project(tmp_path, ("true",)))
