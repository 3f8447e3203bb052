"""Locking a project's packages for a real cell, from an index of small invented ones."""

import hashlib
import io
import json
import shutil
import zipfile
from urllib.parse import urlsplit

import pytest

from gpumatrix.planning.plan import cell_from_id
from gpumatrix.project import Project
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.stacks.packages import solve
from gpumatrix.util.settings import Settings
from support import SMALL, commit, serving, write_files

pytestmark = pytest.mark.stack
# name, version, day of upload, dependencies, and then the wheel's tag if it is not for every Python
RELEASES = [
    ("plot", "1.0", "2016-01-01", []),
    ("plot", "2.0", "2018-01-01", []),
    ("plot", "3.0", "2024-01-01", ["scipy>=99"]),
    ("late", "1.0", "2016-01-01", [], "cp27-cp27mu-manylinux1_x86_64"),
    ("late", "2.0", "2019-01-01", []),
    ("late", "3.0", "2020-01-01", []),
    ("model", "1.0", "2016-01-01", ["plot<2", "six"]),
    ("model", "2.0", "2017-01-01", ["plot>=3"]),
    ("native", "1.0", "2016-01-01", [], "cp38-cp38-manylinux_2_28_x86_64"),
    ("native", "2.0", "2016-02-01", [], "cp38-cp38-manylinux_2_35_x86_64"),
    ("keras", "2.2.4", "2018-10-03", ["h5py"]),
    ("h5py", "2.10.0", "2019-09-06", []),
    ("h5py", "3.0.0", "2020-10-30", []),
    ("six", "1.10.0", "2015-10-07", []),
    ("pymc3", "3.9.3", "2020-08-11", ["arviz"]),
    ("arviz", "0.10.0", "2020-09-24", []),
    ("arviz", "0.11.0", "2021-01-17", ["late<3"]),
    ("arviz", "0.15.1", "2023-03-07", []),
    ("soup", "1.0", "2020-01-01", []),
    ("soup", "2.0", "2025-01-01", ["late>=3"]),
    ("pycuda", "2025.1.3", "2025-12-01", []),
    ("pycuda", "2026.1", "2026-02-01", []),
]


def wheel(name, version, needs, tag="py2.py3-none-any"):
    info, stream = f"{name}-{version}.dist-info", io.BytesIO()
    metadata = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {need}" for need in needs)]
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(f"{name}.py", f"__version__ = {version!r}\n")
        script = zipfile.ZipInfo(f"{name}-{version}.data/scripts/{name}_tool.py")
        script.external_attr = 0o100755 << 16
        archive.writestr(script, "#!python\nprint('a tool')\n")
        archive.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *metadata, ""]))
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        archive.writestr(f"{info}/RECORD", "")
    return f"{name}-{version}-{tag}.whl", stream.getvalue()


@pytest.fixture(scope="module")
def index():
    pages, files = {}, {}
    for name, version, day, needs, *tag in RELEASES:
        file, content = wheel(name, version, needs, *tag)
        files[f"/{file}"] = content
        entry = {"filename": file, "url": f"/{file}", "upload-time": f"{day}T00:00:00Z"}
        entry["hashes"] = {"sha256": hashlib.sha256(content).hexdigest()}
        pages.setdefault(f"/simple/{name}/", []).append(entry)

    def respond(request):
        request.path = urlsplit(request.path).path  # it is a proxy too
        if request.path not in pages:
            request.send(files.get(request.path, b""), 200 if request.path in files else 404)
        elif "json" in request.headers.get("Accept", ""):
            page = json.dumps({"files": pages[request.path]}).encode()
            request.send(page, kind="application/vnd.pypi.simple.v1+json")
        else:
            request.send("".join(f'<a href="{entry["url"]}"></a>' for entry in pages[request.path]).encode())

    with serving(respond) as address:
        yield address


@pytest.fixture
def use(gpumatrix, installed, index, tmp_path):
    def run(*words, variables=(), **project):
        cell = {"cuda": "10.2", "cudnn": "none", "theano": "1.0.5"}
        (tmp_path / "paper").mkdir(exist_ok=True)
        section = {"folder": "paper", "command": "true", **project}
        (tmp_path / "matrix.yaml").write_text(json.dumps(cell | {"project": section}))
        return gpumatrix(
            *words, cwd=tmp_path, env={"GPUMATRIX_PYPI_INDEX": f"{index}/simple", **dict(variables)}
        )

    return run


@pytest.fixture
def lock(use, tmp_path):
    def run(*packages, **project):
        done = use("render", "--out", "out", packages=packages, **project)
        assert done.returncode == 0, done.stderr
        [path] = (tmp_path / "gpumatrix-locks").glob("extras*.json")
        files = json.loads(path.read_text())["files"]
        return dict(file["file"].rpartition("/")[2].split("-")[:2] for file in files), done.stderr, files

    return run


@pytest.mark.parametrize(
    ("packages", "project", "expected"),
    [
        (["plot"], {"as_of": "2017-01-01"}, {"plot": "1.0"}),
        (["plot"], {}, {"plot": "2.0"}),  # 3.0 would replace the cell's SciPy
        (["plot"], {"constraints": ["plot<2"]}, {"plot": "1.0"}),
        (["model"], {}, {"model": "1.0", "plot": "1.0"}),  # it backtracks, and the cell has six
        (["native"], {}, {"native": "1.0"}),  # whatever this host's glibc
        (["Keras==2.2.4"], {}, {"keras": "2.2.4", "h5py": "2.10.0"}),
        (["Keras==2.2.4", "h5py==3.0.0"], {}, {"keras": "2.2.4", "h5py": "3.0.0"}),
        (["pymc3"], {}, {"pymc3": "3.9.3", "arviz": "0.11.0", "late": "2.0"}),
        (["pymc3", "arviz", "soup"], {}, {"pymc3": "3.9.3", "arviz": "0.10.0", "soup": "2.0", "late": "3.0"}),
        (["pycuda"], {}, {"pycuda": "2025.1.3"}),  # 2026.1 claims Python 3.8, and fails on it
        (["Theano==1.0.4", "plot==1.0", "late; python_version < '3'"], {}, {"plot": "1.0"}),
    ],
)
def test_what_is_locked(lock, packages, project, expected):
    assert lock(*packages, **project)[0] == expected


def test_the_date_moves_forward_only_for_what_has_nothing_that_installs(lock):
    versions, said, _ = lock("plot", "late", as_of="2017-01-01")
    assert versions == {"plot": "1.0", "late": "2.0"}
    assert "Later than 2017-01-01, since nothing of that date fits: late 2.0." in said


def test_all_that_a_freeze_cannot_have_is_reported_at_once(use):
    done = use("render", "--out", "out", packages=["numpy==1.11.0", "six==1.10.0", "late==1.0", "absent==1"])
    assert done.returncode == 3 and "six" not in done.stderr
    for words in ("this cell's numpy 1.21.6", "no file of it for Python 3.8", "does not have it"):
        assert words in done.stderr


def test_a_pin_that_cannot_be_imported_on_the_cells_python_is_refused_with_the_reason(use):
    done = use("render", "--out", "out", packages=["pycuda==2026.1"])
    assert done.returncode == 3 and "annotations that need Python 3.10" in " ".join(done.stderr.split())


def test_a_limit_is_not_dropped_because_the_search_was_too_long(installed, index, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUMATRIX_PYPI_INDEX", f"{index}/simple")
    monkeypatch.setattr(solve, "_MAX_ROUNDS", 3)  # enough for two packages, and the limit brings in a third
    resolver = LockfileResolver(tmp_path / "matrix.yaml", Settings.load(), print)
    with pytest.raises(solve.ConflictError, match="The resolver gave up"):
        resolver.resolve(cell_from_id(SMALL), Project(tmp_path, (), ("pymc3",)))
    assert resolver.resolve(cell_from_id(SMALL), Project(tmp_path, (), ("soup",)))


def test_a_project_has_its_own_six_and_a_packages_scripts(use):
    script = "python -c 'import six; print(six.__version__)'; six_tool.py"
    done = use("shell", SMALL, "--engine", "local", "--", "sh", "-c", script, packages=["six==1.10.0"])
    assert done.stdout == "1.10.0\na tool\n", done.stderr


def test_an_address_stands_when_another_package_names_it(lock, index):
    url = f"{index}/plot-1.0-py2.py3-none-any.whl"
    _, _, files = lock("model==1.0", f"plot @ {url}")
    assert [file.get("url") for file in files] == [None, url]


def test_a_builds_own_needs_come_from_an_index_without_tls(lock, index, tmp_path):
    name, content = wheel("tool", "5", [])
    backend = (
        f"import plot, shutil\ndef build_wheel(to, *_):\n    shutil.copy({name!r}, to)\n    return {name!r}"
    )
    project = '[build-system]\nrequires = ["plot==1.0"]\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write_files(tmp_path / "tool", {name: content, "backend.py": backend, "pyproject.toml": project})
    # pip trusts loopback, so the index gets another name.
    variables = {"GPUMATRIX_PYPI_INDEX": "http://index.test/simple", "http_proxy": index, "no_proxy": ""}
    assert lock("./tool", variables=variables)[0] == {"tool": "5"}


def test_a_wrong_hash_is_refused(use, index):
    done = use(
        "render", "--out", "out", packages=[f"{index}/plot-1.0-py2.py3-none-any.whl#sha256={'0' * 64}"]
    )
    assert done.returncode == 3 and "has the sha256" in done.stderr


def test_git_and_local_sources_are_pinned_and_rendered_with_no_path_of_this_disk(lock, use, tmp_path):
    setup = "from setuptools import setup\nsetup(name='{0}', version='{1}', py_modules=['{0}'])"
    repository = write_files(tmp_path / "layers", {"setup.py": setup.format("layers", 1), "layers.py": ""})
    first = commit(repository, "2016-01-01")
    commit(write_files(repository, {"setup.py": setup.format("layers", 2)}), "2019-01-01")
    write_files(tmp_path / "tool", {"setup.py": setup.format("tool", 5), "tool.py": ""})
    project = {"packages": [f"git+file://{repository}", "./tool"], "as_of": "2017-01-01"}
    versions, _, files = lock(*project["packages"], as_of=project["as_of"])
    assert (versions, files[0]["commit"]) == ({"layers": "1", "tool": "5"}, first)
    assert sorted(path.name for path in (tmp_path / "tool").iterdir()) == ["setup.py", "tool.py"]
    shutil.rmtree(repository)
    done = use("render", "--out", "out", **project)
    assert done.returncode == 0, done.stderr
    rendered = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert {hashlib.sha256(path.read_bytes()).hexdigest() for path in rendered} > {f["sha256"] for f in files}
    assert not any(bytes(tmp_path) in path.read_bytes() for path in rendered)
