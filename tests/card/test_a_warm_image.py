"""A revived image starts with the modules that its trial compiled on a card."""

import os
import re
import subprocess

import pytest

from support import write_files

pytestmark = [pytest.mark.stack, pytest.mark.slow]
CELL = "cuda11.8-nocudnn-theano1.0.5-patched"
TRAIN = """
import os
os.environ.setdefault("GPUMATRIX_COMPILER_LOG", "/tmp/log-%d" % os.getpid())
import numpy, theano
weights = theano.shared(numpy.ones((3, 3), "float32"))
step = theano.function([], weights.sum(), updates={weights: weights.dot(weights) + 1})
sums = step(), step()
made = open(os.environ["GPUMATRIX_COMPILER_LOG"]).read().count("made")
print("sums %d %d on %s after %d compiled" % (sums + (theano.config.device, made)))
"""


def compiled(text):
    return int(re.findall(r"sums 9 36 on cuda\d? after (\d+) compiled", text)[-1])


def test_an_image_compiles_nothing_on_the_card_of_its_trial_and_runs_on_another(
    gpumatrix, simcard, need, tmp_path
):
    engine, specs = (os.environ.get(f"GPUMATRIX_TEST_CDI_{name}") for name in ("ENGINE", "FOLDER"))
    need(
        engine and specs, "a Docker engine with CDI (GPUMATRIX_TEST_CDI_ENGINE and GPUMATRIX_TEST_CDI_FOLDER)"
    )
    matrix = "cuda: 11.8\ncudnn: none\ntheano: 1.0.5-patched\ngpus: [A100]\n"
    write_files(tmp_path, {"paper/train.py": TRAIN, "revived/matrix.yaml": matrix})
    words = ["--engine", "docker", "--no-suite", "--tries", 1, "--out", "revived"]
    card = {"capability": 80, "cdi": specs}
    done = gpumatrix("revive", "paper", *words, cwd=tmp_path, env={"DOCKER_HOST": engine}, card=card)
    assert done.returncode == 0, done.stdout + done.stderr
    assert compiled((tmp_path / f"revived/logs/{CELL}.log").read_text()) > 5

    def follow(line, **card):
        command = re.search(rf"(?m)^{line}: +(.*)", done.stdout)[1]
        command = command.replace("--gpus all", "--device nvidia.com/gpu=all")
        ran = subprocess.run(
            [*simcard(cdi=specs, **card), "sh", "-c", command],
            cwd=tmp_path,
            env=os.environ | {"DOCKER_HOST": engine},
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    follow("Build its image")
    assert compiled(follow("Run it", capability=80)) == 0
    compiled(follow("Run it", capability=75))
