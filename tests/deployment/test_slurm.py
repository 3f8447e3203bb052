"""slurm/submit on a real one-node Slurm, which listens on loopback and has a key of its own."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from gpumatrix.judging.loading import load

SUBMIT = Path(__file__).resolve().parents[2] / "slurm/submit"
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "unshare"]
MATRIX = "{cuda: 10.2, cudnn: none, theano: [1.0.5, 1.0.5-patched], gpus: [T4, A100]}"
CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        return one.getsockname()[1], two.getsockname()[1]


@pytest.fixture(scope="module")
def slurm(need):
    """Runs a command as a user of the cluster."""
    need(os.geteuid() == 0 and all(map(shutil.which, PROGRAMS)), "root, Slurm and MUNGE")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, ports=free_ports()))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\n")  # a card in name only
        (folder / "key").write_bytes(os.urandom(128))
        env = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM", "SBATCH"))}
        env["SLURM_CONF"] = str(folder / "slurm.conf")
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"

        def start(*argv):
            # The daemons bind to the address of their host's name.
            renamed = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]
            stack.enter_context(daemon := subprocess.Popen([*renamed, *argv], env=env, cwd=folder))
            stack.callback(daemon.terminate)

        def run(*argv, cwd=None):
            return subprocess.run(argv, env=env, cwd=cwd, capture_output=True, text=True, timeout=120)

        files = {"socket": "munge.sock", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        start("munged", "-F", "--force", *(f"--{option}={folder / name}" for option, name in files.items()))
        wait_for((folder / "munge.sock").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: run("sinfo", "-h", "-o", "%t").stdout.strip() == "idle")
        yield run
        run("scancel", "--partition=all")
        wait_for(lambda: not run("squeue", "-h").stdout)


@pytest.fixture
def submit(slurm, tmp_path):
    (tmp_path / "matrix.yaml").write_text(MATRIX)
    return lambda *options: slurm(SUBMIT, "--shards", "2", "--out", "my out", *options, cwd=tmp_path)


def outputs(slurm, tmp_path):
    wait_for(lambda: not slurm("squeue", "-h").stdout, seconds=1800)
    return "\n".join(path.read_text() for path in tmp_path.glob("my out/runs/*/*.out"))


@pytest.mark.stack
def test_the_merge_job_publishes_what_the_array_finished(slurm, submit, tmp_path):
    # The node has a card that is someone else's.
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU-theirs, Tesla T4, 535.54, 7.5'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    path = f"--shard-option=--export=ALL,PATH={tmp_path}:{os.environ['PATH']}"
    done = submit("--gres=none", "--shard-option=--hold", path)
    assert done.returncode == 0, done.stderr
    array = done.stdout.split()[2].rstrip(".")
    slurm("scancel", f"{array}_2")
    slurm("scontrol", "release", f"{array}_1")
    log = outputs(slurm, tmp_path)
    assert "Wrote" in log, log
    results = load(tmp_path / "my out/site/results.json").results
    assert [result.verdict for result in results] == ["unverified", "broken", "error", "error"], log
    assert (results[0].engine, results[-1].failure.phase) == ("local", "not-run")

    # Slurm grants a card that is not there. The shards must refuse it, and the site must lose nothing.
    assert submit().returncode == 0
    assert "--require-gpu" in outputs(slurm, tmp_path)
    assert load(tmp_path / "my out/site/results.json").results[:2] == results[:2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shards", "0"], "--shards must be a whole number"),
        (["--profile"], "--profile needs a value"),
        (["--profile", "nothing"], "nothing"),
        (["--shard-option=--hold", "--merge-option=--partition=none"], "the shards were cancelled"),
    ],
)
def test_a_mistake_leaves_nothing_in_the_queue(slurm, submit, options, message):
    done = submit(*options)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert slurm("squeue", "-h").stdout == ""
