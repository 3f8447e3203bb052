"""Packages and requirements files, as pip reads them."""

import re
from random import Random

import pytest

from gpumatrix.project import packages, requirements
from gpumatrix.util.errors import InputError
from support import write_files

GIT = "git+https://git.example/a/Lasagne.git"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Keras == 1.2.2", "Keras==1.2.2"),
        (f"{GIT}@0440814#egg=Lasagne==0.2-dev", f"Lasagne @ {GIT}@0440814"),
        (f"-e {GIT}#egg=lasagne", f"lasagne @ {GIT}"),
        ("git://git.example/a/Lasagne.git", f"Lasagne @ {GIT}"),
        ("git+git://git.example/a/Lasagne.git", f"Lasagne @ {GIT}"),
        ("https://h.example/a/Lasagne/archive/master.zip", "Lasagne @ https://h.example/a/Lasagne/archive/master.zip"),
        ("https://h.example/fuel-0.2.tar.gz#sha256=ab", "fuel @ https://h.example/fuel-0.2.tar.gz#sha256=ab"),
        ("git+https://git.example/Theano.git@rel-0.8.2", "Theano @ git+https://git.example/Theano.git@rel-0.8.2"),
        ("https://h.example/Theano/Theano/archive/master.zip", "Theano @ https://h.example/Theano/Theano/archive/master.zip"),
    ],
)  # fmt: skip
def test_each_form_becomes_one_requirement(tmp_path, text, expected):
    assert packages.normalize(text, tmp_path).replace(" @", "@") == expected.replace(" @", "@")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("./absent", "not on this disk"),
        ("svn+https://h.example/a", "cannot be locked"),
        ("a @ https://me:secret@h.example/a.zip", "with a login"),
        ("two words", "is not a package"),
    ],
)
def test_what_cannot_be_locked_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        packages.normalize(text, tmp_path)


def test_includes_constraints_options_and_local_sources(tmp_path):
    lines = ["-r more/base.txt", "-c limits.txt", "--extra-index-url https://i.example/simple", "-f wheels"]
    files = {
        "requirements.txt": "\n".join([*lines, "-e .", "vendor/tool-1.0.tar.gz", "h5py \\\n  <3"]),
        "more/base.txt": "-r ../requirements.txt\nsix; python_version < '3'",
        "limits.txt": "pandas<1",
        "vendor/tool-1.0.tar.gz": "",
    }
    folder = write_files(tmp_path / "paper", files)
    found = requirements.read(folder / "requirements.txt", folder)
    assert [*map(packages.name_of, found.packages)] == ["six", "paper", "tool", "h5py"]
    assert ([*found.constraints], found.errors) == (["pandas<1"], [])
    assert (found.indexes, found.find_links) == (["https://i.example/simple"], [f"{folder}/wheels"])


@pytest.mark.parametrize("seed", range(20))
def test_the_layout_of_a_file_does_not_change_its_packages(tmp_path, seed):
    random = Random(seed)
    wanted = [f"package{n}{random.choice(['', '==1.2', '>=0.9', '<3'])}" for n in range(random.randint(1, 8))]
    files = {"requirements.txt": ["-r more/inner.txt"], "more/inner.txt": []}
    for text in wanted:
        line = re.sub("[=<>]+", lambda sign: random.choice(["{}", " {} ", " \\\n{}"]).format(sign[0]), text)
        lines = [random.choice(["", "  "]) + line + random.choice(["", "  # why", "\t"])]
        files[random.choice(list(files))] += lines + random.choice([[], [""], ["# other==1"]])
    for name, lines in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        encoding, newline = random.choice(["utf-8", "utf-8-sig", "utf-16"]), random.choice(["\n", "\r\n"])
        (tmp_path / name).write_text("\n".join(lines), encoding, newline=newline)
    found = requirements.read(tmp_path / "requirements.txt", tmp_path)
    assert (sorted(found.packages), found.errors) == (wanted, [])
