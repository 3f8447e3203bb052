"""A current Jupyter on an environment's kernel, and the extension for a kernel that cannot be swapped."""

import base64
import json
import os
import re
import subprocess
import sys
import time

import pytest
from jupyter_client.manager import start_new_kernel

from support import notebook, write_files

pytestmark = pytest.mark.stack
CELL = "cuda10.2-nocudnn-theano1.0.5-patched-py2.7-np1.16"
PLOT = "%matplotlib inline\nfrom matplotlib import pyplot\npyplot.plot([1, 2]); pyplot.show()"


@pytest.fixture(scope="module")
def home(gpumatrix, tmp_path_factory):
    """Has the environment of a project of 2016 that lists Jupyter, and its registered kernel."""
    folder = tmp_path_factory.mktemp("home")
    section = {"packages": ["jupyter"], "as_of": "2016-09-01", "floatx": "float32"}
    write_files(
        folder,
        {"matrix.yaml": json.dumps({"cuda": 10.2, "cudnn": "none", "theano": "1.0.5", "project": section})},
    )
    variables = {"JUPYTER_DATA_DIR": str(folder / "jupyter")}
    done = gpumatrix("env", CELL, "--kernel", "--out", "env", cwd=folder, env=variables)
    assert done.returncode == 0, done.stderr
    (folder / "kernel").write_text(done.stdout.split()[-1])
    return folder


def test_a_current_jupyter_runs_a_python_2_notebook_with_a_plot_on_the_card(home, simcard):
    train = """import numpy, theano
w = theano.shared(numpy.float32([4, 8]))
step = theano.function([], updates=[(w, w - theano.grad((w * w).sum(), w) / 4)])
step()
print w.get_value().tolist(), type(w).__name__"""
    write_files(home, {"a.ipynb": notebook(train, PLOT, python="2.7.11")})
    words = [
        sys.executable,
        "-m",
        "jupyter",
        "execute",
        "--inplace",
        "--kernel_name",
        (home / "kernel").read_text(),
    ]
    variables = os.environ | {"JUPYTER_DATA_DIR": str(home / "jupyter")}
    subprocess.run([*simcard(capability=75), *words, home / "a.ipynb"], env=variables, check=True)
    first, second = (cell["outputs"] for cell in json.loads((home / "a.ipynb").read_bytes())["cells"])
    assert "[2.0, 4.0] GpuArraySharedVariable\n" in ["".join(output["text"]) for output in first]
    [picture] = (output["data"]["image/png"] for output in second if "data" in output)
    assert base64.b64decode(picture).startswith(b"\x89PNG")


def test_a_server_of_the_projects_age_is_never_started(home):
    assert list(home.glob("env/stack/extras/notebook-4.2.*")) and not list(home.glob("env/bin/jupyter*"))
    words = [home / "env/bin/python", home / "env/stack/extras/bin/jupyter-notebook", "--no-browser"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=60, env={"HOME": str(home)})
    assert done.returncode == 1 and "with no login, so it is not started" in done.stderr


class Host:
    """A current kernel, as Colab has."""

    def __init__(self, folder):
        self.manager, self.client = start_new_kernel(cwd=folder, startup_timeout=300)

    def __call__(self, code, at_output=lambda: None, status="ok"):
        shown = []

        def keep(message):
            content = message["content"]
            shown.extend([content["text"]] if "text" in content else content.get("traceback", []))
            shown.extend(
                value if kind == "text/plain" else kind for kind, value in content.get("data", {}).items()
            )
            if "text" in content:
                at_output()

        options = {"output_hook": keep, "stdin_hook": lambda _: self.client.input("Ada"), "allow_stdin": True}
        reply = self.client.execute_interactive(code, timeout=300, stop_on_error=False, **options)
        assert reply["content"]["status"] == status, shown
        return re.sub(r"\x1b\[[\d;]*m", "", "".join(shown))


@pytest.fixture
def host(home):
    host = Host(home)
    host("%load_ext gpumatrix.ipython")
    yield host
    host.client.stop_channels()
    host.manager.shutdown_kernel()


def test_cells_run_in_the_stack_with_their_state_plots_errors_and_interrupts(host):
    assert "is no environment" in host("%stack absent", status="error")
    host("kept = 'host'\n%stack env")
    host("import os, sys, time\nkept = 'stack'")
    assert host("print kept, sys.version_info[0]") == "stack 2\n" and host("%%host\nprint(kept)") == "host\n"
    assert host("%%host\n%time y = kept\nprint(y)").endswith("host\n")
    assert host("6 * 7") == "42" and host("%%bash\necho $((1 + 1))") == "2\n"
    assert "image/png" in host(PLOT)
    assert host("!python -c 'import matplotlib; print matplotlib.get_backend()'").strip() == "agg"
    assert host("print raw_input('Name? ')") == "Ada\n"
    said = host("x = 1\n1 / 0", status="error")
    assert "ZeroDivisionError" in said and "in_stack" not in said

    def interrupt():
        time.sleep(0.5)
        host.manager.interrupt_kernel()

    # It is interrupted only once its output has come, so that must come before the cell ends.
    said = host("print 'started'; sys.stdout.flush(); time.sleep(600)", interrupt, status="error")
    assert "KeyboardInterrupt" in said and host("print kept") == "stack\n"
    assert "has died" in host("os._exit(1)", status="error") and host("print 'kept' in dir()") == "False\n"
    host("%stack off")
    assert host("print(kept)") == "host\n"
