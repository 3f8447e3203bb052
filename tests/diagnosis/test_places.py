"""Messages that no pattern knows, and what `--python` adds."""

import json
import sys
import venv
from pathlib import Path

import pytest

from gpumatrix.diagnosis import diagnose, explain
from support import SMALL, contents, write_files

LOGS = Path(__file__).with_name("logs") / "advice"
SITE = "/env/lib/python3.7/site-packages"
MISMATCH = "numpy-python-version"
COMPILING = "Exception: Compilation failed (return status=1): "


def traceback(*frames, error="OddError: nobody has met this"):
    shown = "".join(
        f'  File "{file}", line 3, in {name}\n    go()\n' for file, name in map(str.split, frames)
    )
    start = 'Traceback (most recent call last):\n  File "mine.py", line 1, in <module>\n    go()'
    return f"{start}\n{shown}{error}\n"


@pytest.mark.parametrize(
    ("log", "cause", "line", "advice"),
    [
        (
            f"{COMPILING}/usr/bin/ld: odd. collect2: error: ld returned 1",
            "host-compiler",
            "ld: odd",
            "linker",
        ),
        (f"{COMPILING}/usr/include/a.h:3:1: error: odd. 1 more", "host-compiler", "error: odd", "compiler"),
        (f"{COMPILING}/t/mod.cpp:3:1: error: PyOdd_New is odd", MISMATCH, "is odd", "NumPy"),
        (
            traceback("theano/__init__.py <module>", "theano/gpuarray/a.py <module>"),
            "theano-version",
            "this",
            "release",
        ),
        ("/usr/bin/ld:/x/libcudnn.so:1: syntax error", "cudnn-missing", "syntax error", "cudnn again"),
        (f"{COMPILING}/t/cudnn.h:3:1: error: odd", "cudnn-version", "error: odd", "cuDNN"),
        (traceback(error="OSError: /u/.theano/compiledir_x/m.so is odd"), "stale-cache", "odd", "Delete"),
        (traceback(f"{SITE}/arviz/__init__.py <module>", f"{SITE}/odd/a.py f"), MISMATCH, "this", "arviz"),
        (
            traceback(f"{SITE}/fuel/__init__.py <module>", error="ImportError: No module named yaml"),
            MISMATCH,
            "yaml",
            "PyYAML",
        ),
        (traceback(f"{SITE}/fuel/__init__.py <module>", error="NameError: x"), MISMATCH, "x", "upgrade fuel"),
    ],
    ids=range(10),
)
def test_the_place_gives_the_cause_and_the_line_that_matters(log, cause, line, advice):
    found = explain(log)
    assert (found.id, found.confidence) == (cause, "possible")
    assert found.line.endswith(line) and advice in found.fix


@pytest.mark.parametrize(
    ("log", "outcome", "advice"),
    [
        (traceback(), "own-code", ""),
        (traceback(f"{SITE}/mine/__init__.py <module>"), "unknown", "inside mine"),
        (traceback(f"{SITE}/theano/__init__.py <module>", error="KeyboardInterrupt"), "own-code", ""),
        (
            traceback("/t/lasagne.py <module>", error="ImportError: No module named 'lasagne.a'"),
            "own-code",
            "Rename",
        ),
        (
            traceback(
                f"{SITE}/matplotlib/__init__.py <module>", error="ImportError: No module named _tkinter"
            ),
            "own-code",
            "MPLBACKEND",
        ),
        (f"/t/mod.cpp:3:1: error: an earlier one\n{traceback()}", "own-code", ""),
        (
            "/t/mod.cpp:3:1: fatal error: error writing to x.s: No space left on device",
            "own-code",
            "Free disk",
        ),
        (traceback(f"{SITE}/IPython/core/a.py run", "/u/cell.py <module>"), "own-code", ""),
        (traceback(f"{SITE}/lasagne/a.py f"), "unknown", "inside Lasagne, and not in a line of the program"),
        (traceback("/u/Lasagne-master/lasagne/a.py f", error="IndexError: x"), "unknown", "inside Lasagne"),
        (traceback(f"{SITE}/theano/gpuarray/a.py f"), "unknown", "device=cpu"),
        (traceback(f"{SITE}/keras/a.py f", error="ValueError: an odd shape"), "own-code", "channels_first"),
        (
            "TheanoConfigWarning: Config key 'FLAGS' has no value, ignoring it\nUsed the cpu",
            "own-code",
            "name=value",
        ),
    ],
    ids=range(13),
)
def test_the_program_is_blamed_only_for_its_own_frame(log, outcome, advice):
    found = diagnose(log)
    assert found.outcome == outcome and advice in " ".join(note.text for note in found.notes)


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        ("", "driver-too-old"),
        ('File "/opt/stack/theano/theano/a.py", line 1', "no-gpu-visible"),
        ("root@0123456789ab:/# python train.py", "no-gpu-visible"),
        ("root@0123456789ab:/# nvidia-smi\nDriver Version: 390.12", "driver-too-old"),
    ],
)
def test_an_insufficient_driver_in_an_image_is_an_absent_one(context, cause):
    assert (
        explain(f"{context}\nError: CUDA driver version is insufficient for CUDA runtime version").id == cause
    )


@pytest.mark.parametrize("name", ["pymc3-theano-banner", "mac-tapi-linker", "lasagne-downsample-py27"])
def test_a_fault_that_is_not_a_gpus_gets_no_stack(gpumatrix, name):
    found = json.loads(gpumatrix("diagnose", LOGS / f"{name}.log", "--json").stdout)
    assert found["causes"] and found["move_to"] == [] and "This is Theano-PyMC" not in str(found["notes"])


def test_the_stack_has_the_logs_python(gpumatrix):
    found = json.loads(gpumatrix("diagnose", LOGS / "sandbox-no-attr-cuda.log", "--json").stdout)
    assert {(each["stack"]["backend"], each["stack"]["python"]) for each in found["move_to"]} == {
        ("old", "3.6")
    }


@pytest.fixture
def looked(gpumatrix, tmp_path):
    """Diagnoses a log beside an environment with these packages, none of which may be imported."""

    def run(log, packages, files=(), **env):
        venv.create(tmp_path / "env")
        site = next(tmp_path.glob("env/lib/*/site-packages"))
        write_files(site, {f"{package}.dist-info/METADATA": "" for package in packages})
        write_files(site, {"theano/__init__.py": "open('imported', 'w')"})
        write_files(tmp_path, dict(files))
        before, env = contents(tmp_path), {"HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "", **env}
        done = gpumatrix("diagnose", "-", "--python", "env", "--json", input=log, cwd=tmp_path, env=env)
        assert contents(tmp_path) == before
        return json.loads(done.stdout)

    return run


def test_it_sees_both_theanos(looked):
    found = looked(traceback(f"{SITE}/pymc3/__init__.py <module>"), ["Theano-1.0.5", "Theano_PyMC-1.1.2"])
    assert found["causes"][0]["line"] == "theano 1.0.5 and theano-pymc 1.1.2 are installed"
    assert found["causes"][0]["confidence"] == "certain" and found["stack"]["python"] in sys.version


def test_a_theano_that_another_only_hides_is_no_mixture(looked, tmp_path):
    hiding = {"mine/Theano-1.0.4.dist-info/METADATA": ""}
    found = looked(traceback(), ["Theano-1.0.5"], hiding, PYTHONPATH=str(tmp_path / "mine"))
    assert (found["causes"], found["stack"]["theano"]) == ([], "1.0.4")


def test_it_sees_that_there_is_no_card(looked):
    found = looked(
        (LOGS / "cpu-only-box-pygpu.log").read_text(), [], {".theanorc": "[global]\ndevice = cuda0"}
    )
    assert found["causes"][0]["id"] == "no-gpu-visible" and found["causes"][0]["fix"].startswith(
        "Set device=cpu"
    )
    assert found["move_to"] == [] and found["installation"]["flags"] == "device=cuda0"


def test_it_sees_keras_settings_and_packages_that_do_not_go_together(looked):
    settings = {".keras/keras.json": '{"backend": "theano", "image_data_format": "channels_last"}'}
    packages = ["Keras-2.2.4", "h5py-3.1.0", "Theano-1.0.4", "Lasagne-0.1"]
    found = looked(traceback(f"{SITE}/keras/a.py load"), packages, settings, KERAS_BACKEND="tensorflow")
    assert found["causes"][0]["fix"].startswith("Install h5py<3.")
    assert found["installation"]["keras"] == "backend tensorflow, ordering channels_last"
    notes = " ".join(note["text"] for note in found["notes"])
    assert "KERAS_BACKEND=theano" in notes and "Lasagne 0.1 imports downsample" in notes


@pytest.mark.parametrize("python", ["absent", "/bin/true", "~nobody-at-all/python"])
def test_an_interpreter_that_does_not_run_is_named(gpumatrix, python):
    done = gpumatrix("diagnose", "-", "--python", python, input="Error")
    assert done.returncode == 2 and python in done.stderr


@pytest.mark.stack
def test_it_looks_at_a_real_python_2_and_sees_the_card(gpumatrix, in_cell):
    python = in_cell(f"{SMALL}-py2.7-np1.16", "sh", "-c", "command -v python").stdout.strip()
    card = {"name": "Tesla T4", "capability": 75}
    done = gpumatrix(
        "diagnose", "-", "--python", python, "--json", input="invalid device function", card=card
    )
    found = json.loads(done.stdout)
    assert found["stack"]["python"].startswith("2.7") and found["stack"]["numpy"].startswith("1.16")
    assert [each["gpu"] for each in found["move_to"]] == ["T4"]
