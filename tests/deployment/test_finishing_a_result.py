"""The guide's own commands, from `revive` to a cluster job, on the simulated card."""

import os
import re
import subprocess

import pytest

from support import ROOT, eventually

pytestmark = [pytest.mark.stack, pytest.mark.slow]


def test_the_guide_can_be_followed(slurm, simcard, api, tmp_path):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/guides/finish-a-result.md").read_text())
    start, long, resume, evaluate, convert, image, colleague, job = blocks
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    variables = os.environ | {"JUPYTER_DATA_DIR": str(tmp_path / "jupyter"), "GPUMATRIX_ENGINE": "local"}

    def run(script, card=True):
        words = [*(simcard(capability=75, name="Tesla T4") if card else []), "bash", "-ec", script]
        done = subprocess.run(words, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    # Ctrl-C, once there is a checkpoint.
    interrupted = f"set -m; {long.strip()} & until [ -e model.pkl ]; do sleep 0.1; done\n"
    interrupted += "kill -INT $!; wait $! || true\n"
    said = run(start + interrupted + resume + evaluate + convert)
    [accuracy] = re.findall(r"accuracy (\S+)", said)
    assert "resuming after epoch" in said and "epoch 3000," in said and float(accuracy) > 0.95
    assert (tmp_path / "paper/loss.png").read_bytes().startswith(b"\x89PNG")

    revive, *others = image.splitlines()[1:]
    run(revive)
    said = run(f"{revive} --engine docker", card=False)
    [build] = re.findall(r"Build its image: +(.*) -t \S+ revived", said)
    run("\n".join(others).replace("docker build", build) + "\ndocker rmi paper", card=False)
    assert f"accuracy {accuracy}" in run(colleague, card=False)
    api.remove_image("paper")

    # The cluster's card is one in name only, so the job has the CPU, and needs the converted model.
    (tmp_path / "paper/anywhere.pkl").replace(tmp_path / "paper/model.pkl")
    assert slurm("bash", "-ec", job, cwd=tmp_path).returncode == 0
    eventually(lambda: not slurm("squeue", "-h").stdout, 900)
    said = next(tmp_path.glob("paper/slurm-*.out")).read_text()
    assert "resuming after epoch 3000" in said and "epoch 4000," in said and "device is the CPU" in said
