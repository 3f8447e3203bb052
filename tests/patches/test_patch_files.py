import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PATCHES = sorted((ROOT / "images" / "patches").glob("*/*"))


@pytest.mark.parametrize("patch", PATCHES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_patch_says_what_it_mends_and_is_in_the_manual(patch):
    assert re.fullmatch(r"\d\d-[a-z0-9-]+\.patch", patch.name)
    prose, _ = re.split(r"^--- ", patch.read_text(), maxsplit=1, flags=re.M)
    summary, reason = prose.strip().split("\n\n", 1)
    assert summary.endswith(".") and reason.endswith(".")
    assert f"`{patch.stem}`" in (ROOT / "docs" / "patches.md").read_text()


def test_a_fix_that_releases_share_has_one_file():
    diffs = [re.sub(r"(?m)^@@.*", "", patch.read_text().partition("\n--- ")[2]) for patch in PATCHES]
    assert len(set(diffs)) == len(diffs)


@pytest.mark.stack
@pytest.mark.parametrize("release", ["0.8.2", "0.9.0", "1.0.5", "1.1.2"])
def test_every_patch_is_in_the_patched_release_and_none_in_the_stock_one(in_cell, release):
    def installed(theano):
        done = in_cell(f"cuda12.4-nocudnn-theano{theano}", "printenv", "GPUMATRIX_STACK")
        assert done.returncode == 0, done.stderr
        return Path(done.stdout.strip()) / "theano"

    def removed_later(patch):
        later = "".join(other.read_text() for other in patches if other.name > patch.name)
        return set(re.findall(r"^-(.*)", later, re.M))

    def holds(tree, patch):
        for name, hunks in re.findall(r"^\+\+\+ b/(\S+)\n(.*?)(?=^--- |\Z)", patch.read_text(), re.M | re.S):
            lines = (tree / name).read_text().splitlines() if (tree / name).exists() else []
            if not set(re.findall(r"^\+(.*)", hunks, re.M)) <= set(lines) | removed_later(patch):
                return False
        return True

    stock, patched = installed(release), installed(f"{release}-patched")
    patches = [patch for patch in PATCHES if patch.parent.name in (release, f"{release[0]}.x")]
    assert patches
    assert [patch.name for patch in patches if not holds(patched, patch)] == []
    assert [patch.name for patch in patches if holds(stock, patch)] == []
