import json

import pytest

from gpumatrix import catalog
from gpumatrix.planning import plan
from gpumatrix.planning.cell import id_with_cudnn
from gpumatrix.planning.matrix import Combinations, Matrix, parse
from gpumatrix.results import predictions
from gpumatrix.results.cells import stack_of
from gpumatrix.stacks.components import component_specs
from gpumatrix.util.errors import InputError
from gpumatrix.util.paths import DEFAULT_MATRIX


def shipped(profile=None):
    return plan.make(parse.load(DEFAULT_MATRIX, catalog.load(), profile), catalog.load())


def test_the_default_matrix_spans_both_backends(gpumatrix, tmp_path):
    listed = json.loads(gpumatrix("plan", "--json", cwd=tmp_path).stdout)
    assert len(listed["cells"]) >= 8
    assert {cell["backend"] for cell in listed["cells"]} == {"old", "gpuarray"}
    assert ("old", "0.9.0-patched") in {(cell["backend"], cell["theano"]) for cell in listed["cells"]}
    assert {cell["cudnn"] for cell in listed["cells"]} == {None, "7.6.5.32", "8.9.7.29"}
    reasons = {cell["id"]: cell["reason"] for cell in listed["excluded"]}
    assert reasons["cuda11.8-cudnn7.6-theano1.0.5"] == "There is no cuDNN 7.6 build for CUDA 11.8."
    assert "needs nvcc, and conda-forge has no nvcc for CUDA 10.2" in reasons["cuda10.2-nocudnn-theano0.9.0"]


@pytest.mark.parametrize(
    ("name", "versions"),
    [
        ("cuda11-cudnn8-theano1.0", ("11.8.0", "8.9.7.29", "1.0.5", "conda-forge")),
        ("cuda10.2-cudnn8-theano1-patched", ("10.2.89", "8.1.0.77", "1.0.5-patched", "conda-forge")),
        ("cuda12.4-cudnn9.10-theano0.9", ("12.4.1", "9.10.2.21", "0.9.0", "conda-forge")),
        ("cuda9.2-cudnn7-theano0.8.2-runfile", ("9.2.88", "7.6.5.32", "0.8.2", "runfile")),
        ("cuda11.8-cudnn9-theano0.9.0-patched-runfile", ("11.8.0", "9.10.1.4", "0.9.0-patched", "runfile")),
        ("cuda11.8-cudnn8-theano1", ("11.8.0", "8.9.7.29", "1.0.5", "conda-forge")),  # never the fork
        ("cuda11.8-cudnn8-theano1.1-patched", ("11.8.0", "8.9.7.29", "1.1.2-patched", "conda-forge")),
        ("cuda9.1-cudnn7-theano1.0.5", ("9.1.85", "7.1.3", "1.0.5", "runfile")),
    ],
)
def test_a_version_picks_the_newest_match_for_its_cuda(name, versions):
    stack = stack_of(plan.cell_from_id(name))
    assert (stack.cuda, stack.cudnn, stack.theano, stack.source) == versions


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("cuda12.4-cudnn9.1-theano1.0.5", "unknown cuDNN version '9.1'"),
        ("cuda8.0-cudnn7-theano1.0.5", "No checksum is known for NVIDIA's cuDNN 7 build for CUDA 8.0"),
        (
            "cuda11.4-nocudnn-theano1.0.5",
            "conda-forge has no CUDA 11.4; Debian has no CUDA 11.4; no checksum",
        ),
        ("cuda12.4-nocudnn-theano1.0.5-old", "no usable old backend"),
        ("cuda12.4-nocudnn-theano0.9.0-gpuarray", "needs pygpu 0.6"),
        ("theano", "is not a cell"),
    ],
)
def test_what_cannot_be_built_has_its_reason(name, reason):
    with pytest.raises(InputError, match=reason):
        plan.cell_from_id(name)


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("cuda12.4-nocudnn-theano0.8-patched-py3.6", "cuda12.4-cudnn8.9-theano0.8-patched-py3.6"),
        ("cuda13-nocudnn-theano0.9.0-patched", "cuda13-cudnn9.20-theano0.9.0-patched"),
        ("cuda12.4-cudnn9-theano0.9.0-patched", None),
    ],
)
def test_a_cell_without_cudnn_knows_a_twin_that_can_be_built(name, twin):
    assert id_with_cudnn(plan.cell_from_id(name)) == twin
    assert twin is None or plan.cell_from_id(twin).cudnn


def test_scipy_can_be_overridden_and_gets_a_lock_of_its_own(tmp_path):
    entry = "{cuda: 11.8, cudnn: none, theano: 1.0.5, scipy: 1.5}"
    (tmp_path / "matrix.yaml").write_text(f"cuda: 11.8\ncudnn: none\ntheano: 1.0.5\ninclude: [{entry}]")
    usual, changed = plan.make(
        parse.load(tmp_path / "matrix.yaml", catalog.load(), None), catalog.load()
    ).cells
    assert changed.id == "cuda11.8-nocudnn-theano1.0.5-sp1.5" and changed == plan.cell_from_id(changed.id)
    assert (stack_of(usual).scipy, stack_of(changed).scipy) == (None, "1.5")
    [python] = (spec for spec in component_specs(changed) if spec.kind == "python")
    assert python.name == "python-3.8-numpy1.21-scipy1.5-pygpu0.7.6" and "scipy 1.5.*" in python.specs


def test_exclude_matches_releases_and_include_outranks_it():
    matrix = Matrix(
        ("11.8", "12.4"),
        ("none",),
        ("1.0.5", "1.0.5-patched"),
        exclude=(Combinations({"theano": ("1.0",)}, reason="stock"),),
        include=(
            Combinations({"cuda": ("12.4",), "cudnn": ("none",), "theano": ("1.0.5",)}),
            Combinations({"cuda": ("12.4",), "cudnn": ("none",), "theano": ("1.0.5",)}, {"python": "3.7"}),
        ),
    )
    planned = plan.make(matrix, catalog.load())
    assert planned.excluded == {"cuda11.8-nocudnn-theano1.0.5": "stock"}
    assert {cell.id: cell.python for cell in planned.cells} == {
        "cuda11.8-nocudnn-theano1.0.5-patched": "3.8",
        "cuda12.4-nocudnn-theano1.0.5-patched": "3.8",
        "cuda12.4-nocudnn-theano1.0.5": "3.8",
        "cuda12.4-nocudnn-theano1.0.5-py3.7": "3.7",
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only", "cuda11.8-cudnn8.9-theano1.05"], "Did you mean cuda11.8-cudnn8.9-theano1.0.5?"),
        (["--only", "cuda11.8-cudnn7.6*"], "is left out: There is no cuDNN 7.6 build"),
        (["--shard", "0/2"], "I from 1 to N"),
        (["--disk-budget", "lots"], "is not a size"),
        (["--package", "Keras"], "needs its command"),
        (["--push"], "needs --registry"),
        (["-f", "absent.yaml"], "Cannot read absent.yaml"),
    ],
)
def test_a_bad_flag_is_bad_input(gpumatrix, tmp_path, flags, message):
    done = gpumatrix("run", *flags, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert message in done.stderr


@pytest.mark.parametrize("count", [1, 2, 3, 8, 60])
def test_shards_are_even_whole_and_keep_toolkits_together(count):
    cells = shipped("full").cells
    shards = [plan.shard(cells, index, count) for index in range(1, count + 1)]
    assert sorted(cell.id for shard in shards for cell in shard) == sorted(cell.id for cell in cells)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1
    assert shards[-1] == plan.shard(cells[::-1], count, count)

    def toolkits(part):  # two sources of one version share no file
        return len({(cell.source.name, cell.toolkit.version) for cell in part})

    assert sum(map(toolkits, shards)) < toolkits(cells) + count


def test_the_legacy_profile_builds_cuda_7_5_to_9_1_from_runfiles():
    planned = shipped("legacy")
    assert {"cuda7.5-nocudnn-theano0.8.2", "cuda8.0-cudnn5.1-theano0.8.2"} <= {
        cell.id for cell in planned.cells
    }
    assert {(cell.toolkit.version[:3], cell.base, cell.source.name) for cell in planned.cells} == {
        ("7.5", "ubuntu:14.04", "runfile"),
        ("8.0", "ubuntu:16.04", "runfile"),
        ("9.0", "ubuntu:16.04", "runfile"),
        ("9.1", "ubuntu:16.04", "runfile"),
    }


@pytest.mark.parametrize(
    ("cell", "gpu", "failures"),
    [
        ("cuda10.2-cudnn7.6-theano1.0.5", "T4", {}),
        ("cuda10.2-cudnn7.6-theano1.0.5", "A100", {"device": "arch-mismatch"}),
        ("cuda11.8-cudnn8.9-theano1.0.5", "A100", {"conv-cudnn": "cudnn-version"}),
        ("cuda11.8-cudnn8.9-theano1.0.5-patched", "K40", {"conv-cudnn": "arch-mismatch"}),
        ("cuda12.4-nocudnn-theano0.9.0", "T4", {"device": "nvcc-version"}),
        ("cuda12.8-nocudnn-theano1.0.5", "RTX 5090", {"device": "arch-mismatch"}),
        ("cuda12.8-nocudnn-theano1.0.5-patched", "RTX 5090", {}),
        ("cuda12.8-nocudnn-theano1.0.5-patched", "B300", {"device": "arch-mismatch"}),
        ("cuda12.9-nocudnn-theano1.0.5-patched", "B300", {}),
        ("cuda6.5-nocudnn-theano1.0.5", "K40", {"device": "cuda-library-missing"}),
    ],
)
def test_rules_foresee_failures_and_never_a_pass(cell, gpu, failures):
    predicted = predictions.predict(stack_of(plan.cell_from_id(cell)), catalog.load().gpus.find(gpu))
    assert {check.name: check.cause for check in predicted if check.status == "fail"} == failures
    assert all(check.evidence == "rule" and check.status != "pass" for check in predicted)


def test_the_full_profile_has_one_target_for_each_capability_of_an_x86_card():
    gpus = catalog.load().gpus
    wanted = {gpu.capability for gpu in gpus.models if not gpu.arm and gpu.generation != "Fermi"}
    assert sorted(gpus.find(name).capability for name in shipped("full").gpus) == sorted(wanted)


def test_plan_warns_of_cells_that_no_driver_runs_on_a_target(gpumatrix):
    cells = ["cuda8.0-nocudnn-theano1.0.5", "cuda11.2-nocudnn-theano1.0.5", "cuda11.8-nocudnn-theano1.0.5"]
    words = [word for cell in cells for word in ("--cell", cell)]
    words += [word for gpu in ("Tesla K40m", "GTX 580", "T4", "GH200") for word in ("--gpu", gpu)]
    listed = json.loads(gpumatrix("plan", *words, "--json").stdout)
    assert [cell["id"] for cell in listed["cells"]] == cells
    warned = {warning["gpu"]: warning["cells"] for warning in listed["warnings"]}
    assert warned == {"Tesla K40m": cells[2:], "GTX 580": cells[1:], "GH200": cells}
    text = " ".join(gpumatrix("plan", *words).stdout.split())
    assert "warning: No driver runs CUDA 11.8 on the K40 (1 cell): that takes driver 520.61.05" in text
    assert "warning: The GH200's host is Arm" in text
