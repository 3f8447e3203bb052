"""Modal's job, as far as it runs without the service: the real client's objects, and the job's command."""

import inspect
import os
import shutil
import socket
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import modal
import pytest
from click.testing import CliRunner

from support import ROOT, SMALL, results
from tools import on_modal


class Service:
    """Stands in for Modal. It checks each call against the real client's signature."""

    def __init__(self, monkeypatch, run):
        self.created, self.held = [], 0
        # Python 3.14 evaluates annotations late, when `list` in the client's has come to mean Sandbox.list.
        as_text = {"annotation_format": 4} if sys.version_info >= (3, 14) else {}  # Format.STRING
        real = inspect.signature(modal.Sandbox.create, **as_text)

        def create(**options):
            real.bind(**options)
            self.created.append(options)
            if options["gpu"] == "H100!":
                raise modal.exception.ResourceExhaustedError("no such card is free")
            self.held += 1
            return SimpleNamespace(
                exec=lambda *words: run(options["gpu"], words),
                filesystem=SimpleNamespace(copy_to_local=copy),
                terminate=release,
            )

        def copy(remote, local):
            local.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(remote, local)

        def release():
            self.held -= 1

        monkeypatch.setattr(modal.Sandbox, "create", create)
        monkeypatch.setattr(modal.App, "run", lambda app: nullcontext(app))
        monkeypatch.setattr(modal.Image, "build", lambda image, app: image)


@pytest.fixture
def wheel(tmp_path):
    (path := tmp_path / "gpumatrix-0-py3-none-any.whl").touch()
    return path


def lost(gpu, words):
    raise modal.exception.SandboxTimeoutError()


@pytest.mark.parametrize("limit", [2, 8, 100])
def test_the_cost_is_stated_and_bounded_and_every_card_is_released(monkeypatch, wheel, tmp_path, limit):
    service = Service(monkeypatch, lost)
    done = CliRunner().invoke(on_modal.main, [str(wheel), "--out", tmp_path, "--max-cost", limit])
    assert done.exit_code == 3 and (len(service.created), service.held) == (5, 0), done.output
    prices = dict(on_modal.CARDS.values())
    most = sum((prices[box["gpu"]] + on_modal.HOST_PRICE) * box["timeout"] for box in service.created) / 3600
    assert most <= limit and f"at most ${most:.2f}" in done.output.splitlines()[0]
    assert all(isinstance(box["image"], modal.Image) for box in service.created)
    refused = results(tmp_path / "H100").values()
    assert [result["verdict"] for result in refused] == ["error"] * len(on_modal.CELLS)
    assert all("no such card is free" in result["failure"]["message"] for result in refused)


def test_too_low_a_limit_starts_nothing(monkeypatch, wheel, tmp_path):
    service = Service(monkeypatch, lost)
    done = CliRunner().invoke(on_modal.main, [str(wheel), "--out", tmp_path, "--max-cost", "0.5"])
    assert done.exit_code == 2 and "takes about $1.07" in done.output and not service.created


def test_the_real_client_without_a_token_gives_errors_and_no_traceback(wheel, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:  # so that nothing can reach the service
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        env["MODAL_SERVER_URL"] = f"http://127.0.0.1:{server.getsockname()[1]}"
        words = [sys.executable, "-m", "tools.on_modal", wheel, "--out", tmp_path / "out"]
        done = subprocess.run(words, cwd=ROOT, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 3 and "about $6.42" in done.stderr, done.stderr
    assert "AuthError" in done.stderr and "Traceback" not in done.stderr
    assert len(list(tmp_path.glob("out/*/results.json"))) == 5


@pytest.mark.stack
def test_the_job_records_the_card_that_it_finds(monkeypatch, installed, simcard, wheel, tmp_path):
    def run(gpu, words):
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        card = simcard(capability=80, name="NVIDIA A30")
        done = subprocess.run([*card, *words], env=env, capture_output=True, text=True)
        return SimpleNamespace(wait=lambda: done.returncode, stderr=SimpleNamespace(read=lambda: done.stderr))

    Service(monkeypatch, run)
    monkeypatch.setattr(on_modal, "OUT", str(tmp_path / "remote"))
    done = CliRunner().invoke(on_modal.main, [str(wheel), "--out", tmp_path, "--card=A100", "--cell", SMALL])
    assert done.exit_code == 0, done.output
    [result] = results(tmp_path / "A100-40GB").values()
    assert (result["gpu"], result["device"], result["verdict"]) == ("A30", "NVIDIA A30", "broken")
