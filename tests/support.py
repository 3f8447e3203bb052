"""What several test files use: a loopback server, private caches and a run that can be interrupted."""

import contextlib
import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.judging.judge import judge
from gpumatrix.results.records import Stack, verdict_of
from gpumatrix.util.paths import store_dir

ROOT = Path(__file__).resolve().parents[1]
PROJECTS = ROOT / "tests/fixtures/projects"
SMALL = "cuda10.2-nocudnn-theano1.0.5"  # the smallest real cell
# A real cell whose suite ends at once, since Theano cannot be imported with this NumPy.
QUICK = "cuda10.2-nocudnn-theano1.0.5-np1.24"
# The least that counts as computing.
COMPUTE = "import theano; theano.function([], theano.shared(1.0), mode='FAST_COMPILE')()"
# The simulated card as a K40 with its last driver.
K40 = {"capability": 35, "name": "Tesla K40m", "driver": "470.256.02", "cuda": "11.4"}
_SMALL_PARTS = ("tools-", "toolchain-gcc11", "cuda-10.2", "python-3.8", "theano-1.0.5")


@contextlib.contextmanager
def serving(respond, tls=None):
    """Calls `respond(request)` for each GET, and yields the server's address."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(ConnectionError):
                respond(self)

        def send(self, body, status=200, length=None, kind="text/html"):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)
            self.wfile.flush()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def private_cache(folder, without=()):
    """Variables for a cache with no records, which borrows the small cells from the shared cache."""
    store = folder / "gpumatrix-store"
    (store / "components").mkdir(parents=True)
    for component in (store_dir() / "components").glob("[!.]*"):
        if component.name.startswith(_SMALL_PARTS) and not component.name.startswith(tuple(without)):
            # Links where one file system allows them, else copies.
            link = "-al" if component.stat().st_dev == store.stat().st_dev else "-a"
            subprocess.run(["cp", link, component, store / "components"], check=True)
    if (store_dir() / "locks").exists():
        shutil.copytree(store_dir() / "locks", store / "locks")
    return {"GPUMATRIX_CACHE": str(folder)}


def results(out):
    return {(r["cell"], r["gpu"]): r for r in json.loads((out / "results.json").read_text())["results"]}


def checks(result):
    return {check["name"]: check for check in result["checks"]}


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.05)


def processes_with(text):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if text.encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


@dataclass
class SuiteRun:
    report: bytes
    stack: Stack
    log: str

    def judgement(self, name, on_card=False):
        return judge(self.report, self.stack, catalog.load().gpus.find(name) or Gpu(name, ""), on_card)

    def checks(self, name, on_card=False):
        return {check.name: check for check in self.judgement(name, on_card).checks}

    def verdict(self, name, on_card=False):
        found = self.judgement(name, on_card)
        return verdict_of(found.checks, found.failure)


class BackgroundRun:
    """The command line in the background."""

    def __init__(self, *args, env, cwd):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "gpumatrix", *map(str, args)],
            env={**os.environ, **env},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.said = ""

    def until(self, *phrases):
        while not all(phrase in self.said for phrase in phrases):
            line = self.process.stdout.readline()
            assert line, f"it ended before saying {phrases}:\n{self.said}"
            self.said += line
        return self

    def finish(self, number=None):
        if number:
            self.process.send_signal(number)
        with self.process:
            self.said += self.process.stdout.read()
        assert "Traceback" not in self.said, self.said
        return self.process.returncode


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def notebook(*cells, python="3.8.0"):
    """The text of a notebook with these cells of code."""
    blank = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    about = {"language_info": {"name": "python", "version": python}}
    cells = [blank | {"source": source} for source in cells]
    return json.dumps({"cells": cells, "metadata": about, "nbformat": 4, "nbformat_minor": 0})


def commit(folder, day):
    """Commit all that is in a folder on this day, and return the commit's id."""
    when = f"{day}T12:00:00Z"
    env = os.environ | {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-qb", "master"], ["add", "-A"], ["commit", "-qm", day], ["rev-parse", "HEAD"]):
        done = subprocess.run([*git, *words], env=env, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def on_hosts(*kinds):
    """Gives a test under project/ each of these kinds of `host`."""
    return pytest.mark.parametrize("host", kinds, indirect=True)


def contents(folder):
    """Every file's bytes and every link's target, by name."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {str(p.relative_to(folder)): os.readlink(p) if p.is_symlink() else p.read_bytes() for p in paths}


def header_commands(context):
    """The commands in a Dockerfile's header, by their first two words, with no card asked for."""
    lines = re.findall(r"(?m)^#   (\S.*)", (context / "Dockerfile").read_text())
    lines = [re.sub(r" (--gpus|--device) \S+", "", line) for line in lines]
    return {" ".join(re.sub(r"^(\w+=\S+ )*", "", line).split()[:2]): line for line in lines}


def build_from(context, image, tag, env):
    """Builds a context by plain `docker build`, taking the cell's components from an image that has them."""
    kinds = ("TOOLS", "TOOLCHAIN", "CUDA", "PYTHON", "THEANO")
    words = ["docker", "build", "--network=host", *(f"--build-arg={kind}_FROM={image}" for kind in kinds)]
    done = subprocess.run([*words, "-t", tag, context], env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
