"""A Theano from a repository, an archive or a folder. These sources are invented, and nothing runs them."""

import hashlib
import json
import shutil
import tarfile

import pytest

from gpumatrix.catalog.theano import Origin
from gpumatrix.project import Project, own_theano
from gpumatrix.project.analysis import scan
from gpumatrix.stacks.own_theano import fetching
from gpumatrix.util.errors import InputError
from support import commit, serving, write_files

OLD = {"theano/sandbox/cuda/cuda_ndarray.cu": ""}
NEW_VERSION = {"theano/version.py": 'FALLBACK_VERSION = "1.0.2+unknown"'}
GITHUB = "https://github.com/Theano/Theano"


def source(folder, files=NEW_VERSION):
    return write_files(folder, {"theano/__init__.py": "", "theano/configdefaults.py": "", **files})


def setup_py(major, minor):
    return {"setup.py": f"MAJOR    = {major}\nMINOR    = {minor}\nMICRO    = 0\nraise SystemExit('it ran')\n"}


@pytest.fixture
def matrix(gpumatrix, tmp_path):
    """Runs a command on a matrix with these Theanos."""

    def run(theanos, command, *words):
        text = f"cuda: 12.4\ncudnn: none\ntheano: {json.dumps(theanos)}\n"
        write_files(tmp_path, {"matrix.yaml": text})
        done = gpumatrix(command, *words, cwd=tmp_path)
        assert "Traceback" not in done.stderr
        return done

    return run


def packed(context):
    [archive] = context.glob("locks/vendored/*.tar.gz")
    with tarfile.open(archive) as tar:
        return {member.name.removeprefix("Theano/"): tar.extractfile(member).read() for member in tar}


@pytest.mark.parametrize(
    ("typed", "label", "address"),
    [
        (f"git+{GITHUB}@8b6295d1234#egg=Theano", "8b6295d", f"git+{GITHUB}.git@8b6295d1234"),
        ("-e git://github.com/Theano/Theano.git@rel-0.8.2", "rel.0.8.2", f"git+{GITHUB}.git@rel-0.8.2"),
        (f"{GITHUB}/archive/master.zip", "master", f"git+{GITHUB}.git@master"),
        (f"{GITHUB}/archive/refs/heads/0.9.X.tar.gz", "0.9.x", f"git+{GITHUB}.git@0.9.X"),
        (f"{GITHUB}/commit/15c90dd3", "15c90dd", f"git+{GITHUB}.git@15c90dd3"),
        (f" Theano @ {GITHUB}/ ", "own", f"git+{GITHUB}.git"),
        ("Mine @ git@git.example:lab/t.git@fix", "mine", "git+ssh://git@git.example/lab/t.git@fix"),
        ("https://git.example/lab/t.git@v2", "v2", "git+https://git.example/lab/t.git@v2"),
        (
            "https://h.example/Theano-1.0.3.tar.gz#sha256=ab",
            "1.0.3",
            "https://h.example/Theano-1.0.3.tar.gz#sha256=ab",
        ),
    ],
)
def test_addresses_as_people_write_them(tmp_path, typed, label, address):
    origin = own_theano.origin(typed, tmp_path)
    assert origin == Origin(label, address)
    assert own_theano.origin(origin.text, tmp_path) == origin
    unpatched = Origin(f"{label}.stock", address, wants_patches=False)
    assert own_theano.origin(unpatched.text, tmp_path) == unpatched


@pytest.mark.parametrize(
    ("files", "theano", "python", "backend"),
    [
        (OLD | setup_py(0, 7), "0.7.0", "2.7", "old"),
        (OLD | setup_py(0, 8), "0.8.2", "2.7", "old"),
        (OLD | setup_py(0, 9), "0.9.0", "2.7", "old"),
        (setup_py(0, 9), "1.0.0", "3.6", "gpuarray"),  # the old backend went before the version changed
        (setup_py(0, 10), "1.0.0", "3.6", "gpuarray"),
        (NEW_VERSION, "1.0.2", "3.6", "gpuarray"),
        ({}, "1.0.5", "3.8", "gpuarray"),
        ({"theano/link/c/cmodule.py": ""}, "1.1.2", "3.8", "gpuarray"),
    ],
)
def test_the_base_release_comes_from_the_source(matrix, tmp_path, files, theano, python, backend):
    source(tmp_path / "fork", files)
    [cell] = json.loads(matrix("./fork", "plan", "--json").stdout)["cells"]
    assert cell["id"] == "cuda12.4-nocudnn-theano-fork"
    assert (cell["theano"], cell["python"], cell["backend"]) == (f"{theano}+fork", python, backend)
    assert not (tmp_path / "gpumatrix-locks").exists()


def test_a_source_that_needs_a_pygpu_that_cannot_be_had_is_left_out(matrix, tmp_path):
    source(tmp_path / "fork", {"theano/gpuarray/__init__.py": "if pygpu.gpuarray.api_version()[0] != 1:"})
    [excluded] = json.loads(matrix("./fork", "plan", "--json").stdout)["excluded"]
    assert "needs pygpu 0.6" in excluded["reason"]


def test_patches_that_do_not_apply_are_named_and_left_out(matrix, tmp_path):
    source(tmp_path / "fork")
    said = " ".join(matrix(["./fork", "./fork#patches=none"], "render", "--out", "out").stderr.split())
    assert "do not apply to it: 1.x/01-cudnn8-convolution-algorithms, " in said
    assert "20-argmax-kernel" not in said and "is left unpatched" in said
    patches = {str(path.relative_to(tmp_path / "out")) for path in tmp_path.glob("out/*/patches/*")}
    assert patches == {"cuda12.4-nocudnn-theano-fork/patches/20-argmax-kernel.patch"}  # it only adds a file


def test_a_branch_stays_at_its_commit_until_it_is_locked_again(matrix, tmp_path):
    first = commit(source(repository := tmp_path / "repository"), "2017-01-01")
    address, context = f"git+{repository.as_uri()}@master", tmp_path / "out/cuda12.4-nocudnn-theano-master"
    unlocked = json.loads(matrix(address, "plan", "--json").stdout)
    assert unlocked["cells"] == [] and "`gpumatrix lock` fetches it" in unlocked["excluded"][0]["reason"]
    assert matrix(address, "render", "--out", "out").returncode == 0
    [lock] = tmp_path.glob("gpumatrix-locks/theano-own-master-*.json")
    [file] = json.loads(lock.read_text())["files"]
    assert file["commit"] == first and str(tmp_path) not in lock.read_text()
    assert file["sha256"] == hashlib.sha256((lock.parent / file["file"]).read_bytes()).hexdigest()

    commit(write_files(repository, {"theano/added.py": ""}), "2017-02-01")
    assert matrix(address, "render", "--out", "out").returncode == 0
    assert "theano/added.py" not in packed(context)
    lock.unlink()
    assert matrix(address, "render", "--out", "out").returncode == 0
    shutil.rmtree(repository)
    assert len(json.loads(matrix(address, "plan", "--json").stdout)["cells"]) == 1
    assert "theano/added.py" in packed(context)


def test_a_folder_is_read_each_time_and_gives_only_its_package(matrix, tmp_path):
    files = {
        "theano/version.py": "from theano.generated_version import *\r\n",
        "theano/old.pyc": "",
        "theano/.env": "TOKEN=a7Fk29dkWq0sLx81",
        "notes/plan.txt": "",
        "LICENSE.txt": "BSD",
    }
    fork = source(tmp_path / "my fork", files | setup_py(0, 10))
    matrix("./my fork", "render", "--out", "out")
    write_files(fork, {"theano/added.py": "NEW = 1\n"})
    assert matrix("./my fork", "render", "--out", "out").returncode == 0
    found = packed(tmp_path / "out/cuda12.4-nocudnn-theano-my.fork")
    package = {"__init__", "configdefaults", "version", "generated_version", "added"}
    assert set(found) == {
        "LICENSE.txt",
        "setup.py",
        "Theano.egg-info/PKG-INFO",
        *(f"theano/{name}.py" for name in package),
    }
    assert b"\r" not in found["theano/version.py"]
    assert b"version = '0.10.0'" in found["theano/generated_version.py"]
    assert len(list(tmp_path.glob("gpumatrix-locks/vendored/*"))) == 1


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
def test_an_archive_is_fetched_once_and_checked(matrix, tmp_path, kind):
    source(tmp_path / "top/Theano-abc")
    with open(shutil.make_archive(tmp_path / "fork", kind, tmp_path / "top"), "rb") as stream:
        content = stream.read()
    with serving(lambda request: request.send(content)) as server:
        wrong = matrix(f"{server}/fork#sha256={'0' * 64}", "render", "--out", "out")
        assert wrong.returncode == 3 and hashlib.sha256(content).hexdigest() in wrong.stderr
        assert matrix(f"{server}/fork", "render", "--out", "out").returncode == 0
    assert matrix(f"{server}/fork", "render", "--out", "again").returncode == 0
    assert "theano/configdefaults.py" in packed(tmp_path / "again/cuda12.4-nocudnn-theano-fork")
    next(tmp_path.glob("gpumatrix-locks/vendored/*")).write_bytes(b"changed")
    changed = matrix(f"{server}/fork", "render", "--out", "again")
    assert changed.returncode == 3 and "is missing or changed" in changed.stderr


def test_a_theano_that_cannot_be_fetched_holds_back_no_other_cell(matrix, tmp_path):
    done = matrix(["1.0.5", f"git+{tmp_path.as_uri()}/absent@abc"], "render", "--out", "out")
    assert done.returncode == 3 and "Cannot fetch Theano from" in done.stderr
    assert (tmp_path / "out/cuda12.4-nocudnn-theano1.0.5/Dockerfile").exists()


@pytest.mark.parametrize(
    ("theanos", "words"),
    [
        ("./absent", "matrix.yaml:3: the Theano './absent' is not on this disk"),
        ("./a", "holds no Theano"),
        ("./a/notes.zip", "is not a zip or tar archive"),
        (["./a/fork", "./b/fork"], "two Theanos would be called fork"),
        ("./a/fork#patches=some", "can end in #patches=none"),
        ("./a/fork#patch=none", "can end in #patches=none"),
        ("./a/fork#sha256=ab", "an archive's in #sha256"),
        ("http://[bad/x", "is no address"),
        ("./" + "x" * 300, "matrix.yaml:3"),
        ("https://me:word@h.example/t.zip", "an address with a login"),
        ("fork", "a folder as ./NAME"),
    ],
)
def test_a_mistake_is_named(matrix, tmp_path, theanos, words):
    write_files(tmp_path, {"a/notes.zip": "text"})
    for folder in ("a/fork", "b/fork"):
        source(tmp_path / folder)
    done = matrix(theanos, "plan")
    assert done.returncode == 2 and words in done.stderr


def test_a_source_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "MOST_BYTES", 1 << 20)
    source(tmp_path, {"theano/large.bin": bytes(2 << 20)})
    with pytest.raises(InputError, match="over 1 MB"):
        fetching.fetch(own_theano.origin(".", tmp_path), None)


def test_exclude_tells_an_own_theano_from_its_base_release(gpumatrix, tmp_path):
    source(tmp_path / "fork", {})
    for excluded, left in (("./fork", "theano1.0.5"), ("1.0", "theano-fork")):
        text = f"cuda: 12.4\ncudnn: none\ntheano: [1.0.5, ./fork]\nexclude: [{{theano: {excluded}}}]\n"
        [cell] = json.loads(
            gpumatrix("plan", "--json", cwd=write_files(tmp_path, {"matrix.yaml": text})).stdout
        )["cells"]
        assert cell["id"].endswith(left)


def test_a_source_named_like_a_release_never_takes_its_place(matrix, tmp_path):
    source(tmp_path / "Theano-1.0.5")
    assert matrix(["./Theano-1.0.5", "1.0.5"], "render", "--out", "out").returncode == 0
    [lock] = tmp_path.glob("out/cuda12.4-nocudnn-theano1.0.5/locks/theano*")
    assert json.loads(lock.read_text())["files"][0]["source"] == "pypi"


def test_no_link_brings_in_a_file_of_this_host_and_what_is_left_out_is_named(matrix, tmp_path):
    fork = source(tmp_path / "fork", {"theano/lab.py": "URL = 'https://bob:hunter2secret@h.example/x'"})
    (fork / "LICENSE").symlink_to(write_files(tmp_path, {"private": "mine"}) / "private")
    assert "hold a secret: lab.py" in matrix("./fork", "render", "--out", "out").stderr
    assert not {"LICENSE", "theano/lab.py"} & set(packed(tmp_path / "out/cuda12.4-nocudnn-theano-fork"))


@pytest.mark.parametrize(
    ("files", "label"),
    [
        ({"README": f"You need Theano 0.8.2.\n`pip install -U git+{GITHUB}.git@8b6295d`."}, "8b6295d"),
        ({"README": f"pip install {GITHUB}/archive/master.zip", "requirements.txt": "Theano>=0.8"}, "master"),
        ({"README": f"pip install {GITHUB}/archive/master.zip", "requirements.txt": "Theano==0.8.2"}, None),
        ({"README": f"pip install git+{GITHUB}-Lights.git"}, None),
        ({"README": "pip install -r https://h.example/me/theano/master/requirements.txt"}, None),
        ({"vendor/theano/configdefaults.py": ""}, "own"),
        ({"theano/configdefaults.py": ""}, "own.stock"),
    ],
)
def test_where_a_project_shows_its_own_theano(tmp_path, files, label):
    project = Project(write_files(tmp_path, files | {"train.py": "import theano"}), ("python", "train.py"))
    found = scan.analyse(project)
    assert (found.theano and found.theano.label) == label
    assert found.hides_the_cells_theano == (label == "own.stock")


def test_a_second_revive_keeps_a_given_theano_and_stops_at_one_that_cannot_be_had(gpumatrix, tmp_path):
    source(tmp_path / "fork")
    write_files(tmp_path / "paper", {"train.py": "import theano"})
    words = ["revive", "paper", "--plan", "--gpu", "T4", "--out", "out"]
    for flags in (["--package", "./fork"], []):
        assert "-theano-fork" in gpumatrix(*words, *flags, cwd=tmp_path).stdout.splitlines()[1]
    path = tmp_path / "out/matrix.yaml"
    path.write_text(edited := path.read_text().replace("./../fork", f"git+{tmp_path.as_uri()}/absent"))
    done = gpumatrix(*words, cwd=tmp_path)
    assert done.returncode == 3 and "Cannot fetch Theano" in done.stderr and path.read_text() == edited
