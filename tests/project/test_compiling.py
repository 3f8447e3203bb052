"""What a project has compiled outlives its shell, its container and its attempt, and is its alone."""

import re

import docker
import pytest

from gpumatrix.engines.active_runs import cache_id
from support import SMALL, checks, on_hosts, results, write_files

pytestmark = pytest.mark.stack
MATRIX = "cuda: 10.2\ncudnn: none\ntheano: 1.0.5\nproject: {folder: %s, command: python train.py}"
TRAIN = """
import json, os, sys
os.environ.setdefault("GPUMATRIX_COMPILER_LOG", "/tmp/log-%d" % os.getpid())
import theano
class Number(theano.Op):
    __props__, itypes, otypes = (), [theano.scalar.int64], [theano.scalar.int64]
    c_headers = lambda self: ["number.h"]
    c_header_dirs = lambda self: [os.getcwd()]
    c_code_cache_version = lambda self: (1,)
    c_code = lambda self, node, name, inputs, outputs, sub: outputs[0] + " = NUMBER;"
x = theano.scalar.int64()
number = theano.function([x], Number()(x))(0)
log = open(os.environ["GPUMATRIX_COMPILER_LOG"]).read()
os.remove(os.environ["GPUMATRIX_COMPILER_LOG"])
print("number %d after %d compiled" % (number, log.count("made")))
sys.exit(os.environ.get("FAIL"))
"""


def seen(text):
    return tuple(map(int, re.findall(r"number (\d+) after (\d+) compiled", text)[-1]))


@on_hosts("bubblewrap", "docker")
def test_modules_pass_from_an_attempt_to_the_next_and_to_a_shell_but_not_to_another_project(host, tmp_path):
    for name in ("paper", "other"):
        write_files(tmp_path / name, {"train.py": TRAIN, "number.h": "#define NUMBER 1\n"})
        write_files(tmp_path, {f"{name}.yaml": MATRIX % name})
    log = tmp_path / f"revived/logs/{SMALL}.log"

    def shell(name):
        return seen(host("shell", SMALL, "-f", f"{name}.yaml", "--", "python", "train.py").stdout)

    host.revive("--env", "FAIL=yes", status=1)
    number, everything = seen(log.read_text())
    assert number == 1 and everything > 1
    host.revive("--env", "FAIL=again", status=1)
    assert seen(log.read_text()) == shell("paper") == (1, 0)
    (tmp_path / "paper/number.h").write_text("#define NUMBER 2\n")
    assert shell("paper") == (2, 1)
    assert shell("other") == (1, everything)
    if host.kind == "docker":
        volumes = docker.APIClient(host.variables["DOCKER_HOST"]).volumes()["Volumes"]
        ours = {volume["Name"] for volume in volumes if cache_id() in volume["Name"]}
        assert len(ours) >= 2 and ours <= set(host("clean", "--engine", "docker", "--dry-run").stdout.split())


@on_hosts("landlock")
def test_revive_shows_the_compiler_and_says_that_it_was_what_ran_out_of_time(host, tmp_path):
    slow = '#!/bin/sh\ncase "$*" in *-shared*) sleep 600;; esac\nexec g++ "$@"\n'
    write_files(tmp_path / "paper", {"train.py": "import theano", "slow/g++": slow})
    (tmp_path / "paper/slow/g++").chmod(0o755)
    command = "sh -c 'THEANO_FLAGS=cxx=$PWD/slow/g++ python train.py'"
    done = host.revive("--command", command, "--project-timeout", 20, status=1)
    said = " ".join((done.stdout + done.stderr).split())
    assert re.search(r"compiling module \d+: running", said)
    assert "ran out of time while Theano compiled" in said and "--steps" not in said
    check = checks(results(tmp_path / "revived")[SMALL, "T4"])["project"]
    assert check["status"] == "timeout" and "Theano was still compiling" in check["detail"]
