"""`gpumatrix convert`, on pickles that real stacks wrote on the simulated card."""

import gzip
import json
import pickle

import pytest

from support import ROOT, SMALL

SCRIPT = ROOT / "tests/in_cell/saved_model.py"
NEW, OLD = f"{SMALL}-patched", "cuda12.4-cudnn8.9-theano0.9.0-patched"
OTHERS = ["cuda12.4-cudnn8.9-theano0.8.2-patched", "cuda11.8-cudnn8.9-theano1.1.2-patched"]
CARD = {"capability": 75}
USED = [
    "W",
    [[-2, -1, 0], [-1, 0, 1]],
    [[0, 1, 2], [3, 4, 5]],
    [[[7, 10, 13]], [[2, 5, 8]], "This compiled function"],
]


@pytest.mark.stack
@pytest.mark.parametrize(
    ("writer", "other"),
    [
        (OLD, NEW),
        (NEW, OLD),
        *(pytest.param(*pair, marks=pytest.mark.slow) for pair in zip(OTHERS, [NEW, OTHERS[1]], strict=True)),
    ],
)
def test_a_converted_model_trains_on_the_cpu_and_on_the_other_backend(
    gpumatrix, in_cell, tmp_path, writer, other
):
    done = in_cell(writer, "python", SCRIPT, "save", tmp_path, card=CARD)
    assert done.stdout in ("CudaNdarraySharedVariable\n", "GpuArraySharedVariable\n"), done.stderr
    for path in list(tmp_path.glob("*.pkl")):
        done = gpumatrix("convert", path, "--out", path.with_suffix(".new"))
        assert done.returncode == 0, done.stderr
    done = in_cell(writer, "python", SCRIPT, tmp_path / "2.pkl")
    said = " ".join(gpumatrix("diagnose", "-", input=done.stderr).stdout.split())
    assert done.returncode and "gpumatrix convert" in said and "ause: " not in said, said
    on_card = "CudaNdarraySharedVariable" if other == OLD else "GpuArraySharedVariable"
    for cell, card, kind in [(writer, None, "TensorSharedVariable"), (other, CARD, on_card)]:
        files = sorted(
            tmp_path.glob("[02].new" if cell == OLD else "*.new")
        )  # Python 2 reads no later protocol
        done = in_cell(cell, "python", SCRIPT, *files, card=card)
        assert done.returncode == 0, done.stderr[-3000:]
        assert json.loads(done.stdout) == [[kind, *USED]] * max(len(files), 2)


def test_a_compressed_file_of_several_pickles_keeps_all_but_the_backends_names(gpumatrix, tmp_path):
    call = b"ctheano.gpuarray.type\nGpuArray_unpickler\n(S'\\xff'\nNtR."
    text = pickle.dumps(["theano.gpuarray.type", "GpuArrayType"], 2)
    find = b"cgpumatrix_weights\nfind\n(Vtheano.gpuarray.type\nVGpuArray_unpickler\ntR"
    (tmp_path / "a.gz").write_bytes(gzip.compress(call + text))
    assert gpumatrix("convert", "a.gz", "--out", "b.gz", cwd=tmp_path).returncode == 0
    assert gzip.decompress((tmp_path / "b.gz").read_bytes()) == find + b"(S'\\xff'\nNtR." + text


@pytest.mark.parametrize(
    ("name", "content", "out", "message"),
    [
        ("a", pickle.dumps([1]), "b", "needs no converting"),
        ("a", pickle.dumps([1]), "a", "is there already"),
        ("a", pickle.dumps(["x" * 99])[:40], "b", "ends too soon"),
        ("a", b"\x8e" + b"\xff" * 8, "b", "ends too soon"),
        ("a", b"", "b", "ends too soon"),
        ("a", b"\xff\xd8", "b", "byte 0 is no opcode"),
        ("a.gz", b"plain", "b", "is no pickle"),
    ],
)
def test_what_cannot_be_converted_is_refused_and_nothing_is_written(
    gpumatrix, tmp_path, name, content, out, message
):
    (tmp_path / name).write_bytes(content)
    done = gpumatrix("convert", name, "--out", out, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr, done.stderr
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [(name, content)]
