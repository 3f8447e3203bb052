"""The notebook that trains, on a host that is laid out as Colab is: root, no engine, and a mounted drive."""

import re
import shutil

import pytest

from support import ROOT, commit

pytestmark = pytest.mark.stack


def losses(shown):
    return [float(number) for number in re.search(r"last loss:\W+([\d.e-]+)\W+([\d.e-]+)", shown).groups()]


def test_it_trains_in_the_best_stack_for_the_card_and_keeps_its_files_on_the_drive(colab, tmp_path):
    shown = colab("first")
    first, last = losses(shown)
    assert "The best stack for the Tesla T4" in shown and "Theano's device is cuda" in shown, shown
    assert last < first / 100 and "image/png" in shown and "not kept" not in shown
    assert (tmp_path / "drive/gpumatrix/weights.npy").exists()
    assert list(tmp_path.glob("drive/gpumatrix/compiled/modules/*/*.json"))


@pytest.mark.slow
def test_it_revives_a_repository_and_a_new_machine_goes_on_from_the_drive(colab, tmp_path):
    commit(shutil.copytree(ROOT / "examples/spiral", tmp_path / "spiral"), "2020-06-01")
    settings = {"REPOSITORY": str(tmp_path / "spiral"), "COMMAND": "python train.py 2"}
    shown = colab("first", **settings)
    assert "ran it, on gpu evidence" in shown and "epoch 2," in shown
    modules = set(tmp_path.glob("drive/gpumatrix/compiled/modules/*/*.json"))
    later = colab("second", **settings)
    assert (
        "Attempt" not in later and "resuming after epoch 2" in later and losses(later)[0] <= losses(shown)[1]
    )
    assert len(set(tmp_path.glob("drive/gpumatrix/compiled/modules/*/*.json")) - modules) < len(modules) / 4
