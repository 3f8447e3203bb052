"""After each fault: no result lost, nothing stray, nothing half-made trusted and no stack blamed."""

import os
import signal
import subprocess
import threading

import pytest

from gpumatrix.planning.plan import cell_from_id
from gpumatrix.stacks import lockfile
from gpumatrix.stacks.locking import SHIPPED, LockfileResolver
from gpumatrix.util.output_folders import create_output_folder
from gpumatrix.util.paths import DEFAULT_MATRIX
from gpumatrix.util.settings import Settings
from installer import download
from support import QUICK, SMALL, BackgroundRun, eventually, private_cache, processes_with, results, serving

pytestmark = pytest.mark.stack
RUN = ["run", "--engine", "local"]
SOURCE = "Theano-1.0.5.tar.gz"


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    [file] = lockfile.read(SHIPPED / "theano-1.0.5.json").files
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYPI_INDEX", Settings.load().package_index)
        return download.fetch(file.model_dump(), tmp_path_factory.mktemp("sdist")).read_bytes()


def index(send_file):
    page = f'<a href="/{SOURCE}">'.encode()
    return serving(lambda request: send_file(request) if SOURCE in request.path else request.send(page))


def theanos(cache):
    """Theano's folders, whole or half made. A Python's name can have "theano" further on."""
    names = [path.name for path in cache.glob("*/components/*")]
    return [name for name in names if name.lstrip(".").startswith("theano")]


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_signal_during_a_suite_keeps_finished_results_and_leaves_nothing_running(
    gpumatrix, cache, tmp_path, number, status
):
    running = BackgroundRun(*RUN, "--cell", QUICK, "--cell", SMALL, "--jobs", 2, env=cache, cwd=tmp_path)
    assert running.until(f"[1/2] {QUICK}", f"{SMALL}: running the suite").finish(number) == status
    eventually(lambda: not processes_with(str(tmp_path / "cache")))
    found = results(tmp_path / "out")
    assert found[QUICK, "T4"]["verdict"] == "broken"
    assert {check["status"] for check in found[SMALL, "T4"]["checks"]} == {"not-run"}
    assert "(reused)" in gpumatrix(*RUN, "--cell", QUICK, env=cache, cwd=tmp_path).stderr
    assert not [path for path in (tmp_path / "cache").glob("*/runs/*") if path.is_dir()]


def test_a_download_cut_by_sigkill_is_not_trusted_and_is_repeated(gpumatrix, installed, sdist, tmp_path):
    env, halfway, over = private_cache(tmp_path / "cache", ["theano"]), threading.Event(), threading.Event()

    def send(request):
        request.send(sdist if halfway.is_set() else sdist[:1_500_000], length=len(sdist))
        halfway.set()
        over.wait(120)

    with index(send) as env["GPUMATRIX_PYPI_INDEX"]:
        running = BackgroundRun(*RUN, "--cell", QUICK, env=env, cwd=tmp_path)
        assert halfway.wait(120)
        running.finish(signal.SIGKILL)
        eventually(lambda: not processes_with(str(tmp_path / "cache")))
        assert [name[0] for name in theanos(tmp_path / "cache")] == ["."]
        done = gpumatrix(*RUN, "--cell", QUICK, env=env, cwd=tmp_path)
        over.set()
    assert done.returncode == 0 and "installing theano" in done.stderr
    assert [name[0] for name in theanos(tmp_path / "cache")] == ["t"]


@pytest.mark.parametrize("fault", ["cut short", "stalled", "wrong checksum"])
def test_a_bad_download_costs_only_the_cells_that_need_it(gpumatrix, installed, sdist, tmp_path, fault):
    locked = LockfileResolver(DEFAULT_MATRIX, Settings(), print).resolve(cell_from_id(f"{SMALL}-patched"))
    patched = locked.components[-1].key
    env = private_cache(tmp_path / "cache", [patched]) | {"GPUMATRIX_STALL_TIMEOUT": "1"}

    def send(request):
        request.send(sdist[::-1] if "checksum" in fault else sdist[:1000], length=len(sdist))
        threading.Event().wait(3 if fault == "stalled" else 0)

    with index(send) as env["GPUMATRIX_PYPI_INDEX"]:
        done = gpumatrix(*RUN, "--cell", QUICK, "--cell", f"{SMALL}-patched", env=env, cwd=tmp_path)
    found = results(tmp_path / "out")
    failure = found[f"{SMALL}-patched", "T4"]["failure"]
    assert (done.returncode, found[QUICK, "T4"]["verdict"], failure["phase"]) == (3, "broken", "fetch")
    assert SOURCE in failure["message"] and fault in failure["message"]
    assert not [name for name in theanos(tmp_path / "cache") if patched in name]


def test_a_full_disk_is_an_error_and_the_run_recovers_once_there_is_room(
    gpumatrix, need, installed, sdist, tmp_path
):
    disk = tmp_path / "disk"
    disk.mkdir()

    def mount(*words):
        return subprocess.run(["mount", *words, disk], capture_output=True).returncode == 0

    need(
        os.geteuid() == 0 and mount("-t", "tmpfs", "-o", "size=4G", "tmpfs"),
        "the right to mount a small disk",
    )
    try:
        env = private_cache(disk, ["theano"])

        def fill_then_send(request):
            usage = os.statvfs(disk)
            mount("-o", f"remount,size={(usage.f_blocks - usage.f_bfree) * usage.f_frsize + 5_000_000}")
            request.send(sdist)

        with index(fill_then_send) as address:
            done = gpumatrix(*RUN, "--cell", QUICK, env=env | {"GPUMATRIX_PYPI_INDEX": address}, cwd=tmp_path)
        result = results(tmp_path / "out")[QUICK, "T4"]
        assert (done.returncode, result["verdict"], theanos(disk)) == (3, "error", [])
        assert "No space left on device" in result["failure"]["message"]
        refused = gpumatrix(*RUN, "--cell", QUICK, env=env, cwd=tmp_path)
        assert refused.returncode == 3 and "This run needs about" in refused.stderr
        mount("-o", "remount,size=4G")
        assert gpumatrix(*RUN, "--cell", QUICK, env=env, cwd=tmp_path).returncode == 0
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_suite_that_times_out_is_an_error(gpumatrix, cache, tmp_path):
    done = gpumatrix(*RUN, "--cell", SMALL, env=cache | {"GPUMATRIX_SUITE_TIMEOUT": "1"}, cwd=tmp_path)
    assert done.returncode == 3 and not processes_with(str(tmp_path / "cache"))
    assert "timed out after 1 s" in results(tmp_path / "out")[SMALL, "T4"]["failure"]["message"]


def test_two_runs_at_once_on_one_cache_and_one_folder(installed, tmp_path):
    env = private_cache(tmp_path / "cache", ["theano"])
    runs = [
        BackgroundRun(*RUN, "--cell", QUICK, "--gpu", gpu, env=env, cwd=tmp_path) for gpu in ("T4", "H100")
    ]
    assert [run.finish() for run in runs] == [0, 0]
    assert sum(run.said.count("installing theano") for run in runs) == 1
    assert {key[1]: result["verdict"] for key, result in results(tmp_path / "out").items()} == {
        "T4": "broken",
        "H100": "broken",
    }


def test_a_table_that_cannot_be_written_stops_no_cell(gpumatrix, cache, tmp_path):
    create_output_folder(tmp_path / "out")
    (tmp_path / "out/index.html").mkdir()
    cells = ["--cell", QUICK, "--cell", QUICK.replace("1.0.5", "1.0.5-patched")]
    done = gpumatrix(*RUN, *cells, "--jobs", 1, env=cache, cwd=tmp_path)
    assert done.returncode == 3 and "[2/2]" in done.stderr and "index.html" in done.stderr
