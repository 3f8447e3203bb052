"""A real one-node Slurm, which listens on loopback and has a key of its own."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import eventually

PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "unshare"]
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
        eventually((folder / "munge.sock").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        eventually(lambda: run("sinfo", "-h", "-o", "%t").stdout.strip() == "idle")
        yield run
        run("scancel", "--partition=all")
        eventually(lambda: not run("squeue", "-h").stdout)
