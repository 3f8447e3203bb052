"""Runs the suite on a Theano that is already installed, and makes its records."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.catalog.checks import Job
from gpumatrix.judging.host_runs import HostRun
from gpumatrix.judging.job import job_timeout, make_job
from gpumatrix.results.records import Results, Stack, now
from gpumatrix.util import process
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES

DEFAULT_TARGETS = ("T4", "A100")
_HAS_THEANO = (
    "import sys, os; "
    "print('theano=%s' % any(os.path.isdir(os.path.join(p, 'theano')) for p in sys.path) "
    "if sys.version_info[0] == 2 else "
    "'theano=%s' % bool(__import__('importlib.util').util.find_spec('theano')))"
)


@dataclass(frozen=True)
class Device:
    """A parsed --device. `name` is spelled as in the suite's job."""

    name: str | None
    backend: str = ""
    ordinal: int = 0

    @classmethod
    def parse(cls, text: str) -> "Device":
        if text == "cpu":
            return cls(None)
        if re.fullmatch(r"opencl\d+:\d+", text, re.ASCII):
            return cls(text, "gpuarray")
        if match := re.fullmatch(r"(cuda|gpu)(\d{0,3})", text, re.ASCII):
            return cls("cuda", "old" if match[1] == "gpu" else "gpuarray", int(match[2] or 0))
        raise InputError(f"There is no device {text!r}. Use cuda, cuda1, gpu, gpu1, opencl0:0 or cpu.")


class Installation:
    """An existing Python with Theano. The suite is copied into `folder` and run from there."""

    def __init__(self, python: str, folder: Path) -> None:
        self._python, self._folder = python, folder
        # A copy, so that nothing else of images/ comes onto the installation's path.
        shutil.copytree(IMAGES / "smoke", folder / "smoke", ignore=shutil.ignore_patterns("__pycache__"))

    def _run(self, arguments: Sequence[str], output: Callable[[bytes], None], timeout: float) -> None:
        environment = dict(os.environ)
        inherited = [os.path.abspath(p) for p in environment.get("PYTHONPATH", "").split(os.pathsep) if p]
        environment["PYTHONPATH"] = os.pathsep.join([str(self._folder), *inherited])
        process.run([self._python, *arguments], output, timeout, environment, self._folder)

    def _capture(self, *arguments: str) -> str:
        """Run the interpreter with these arguments, and return its output."""
        log = Log()
        try:
            self._run(arguments, log.write, 120)
        except process.TimeoutExpired:
            raise HostError(f"{self._python} timed out after 120 s.") from None
        return log.text()

    def require_theano(self) -> None:
        """Raise InputError unless the interpreter runs and has Theano."""
        lines = self._capture("-c", _HAS_THEANO).splitlines()
        if "theano=False" in lines:
            raise InputError(f"{self._python} has no Theano. Give --python the interpreter that has it.")
        if "theano=True" not in lines:
            quote = f" It printed: {lines[-1][:200]}" if lines else ""
            raise InputError(f"{self._python} does not run as Python 2.7 or 3.{quote}")

    def has_a_card(self) -> bool:
        return '"present": true' in self._capture("-m", "smoke.driver", "0")

    def run(self, job: Job, output: Callable[[bytes], None]) -> bytes | None:
        """Run the suite, and return its raw report, or None if it wrote none."""
        try:
            self._run(["-m", "smoke", job.text(), "out"], output, job_timeout(job))
        except process.TimeoutExpired:
            output(f"The suite timed out after {job_timeout(job):.0f} s.\n".encode())
        report = self._folder / "out/report.json"
        return report.read_bytes() if report.exists() else None


def check(
    python: str,
    device: str | None,
    targets: dict[str, Gpu],
    timeout: int | None,
    output: Callable[[bytes], None],
) -> Results:
    """Run the suite on the Theano of `python`, pass its output to `output`, and return the records."""
    chosen = Device.parse(device) if device is not None else None
    words = [
        "gpumatrix",
        "check",
        "--python",
        process.find_python(python),
        *(["--device", device] if device else []),
    ]
    rerun = shlex.join([*words, *(word for name in targets for word in ("--gpu", name))])
    log = Log()

    def tee(chunk: bytes) -> None:
        log.write(chunk)
        output(chunk)

    with tempfile.TemporaryDirectory(prefix="gpumatrix-check-") as folder:
        installation = Installation(process.find_python(python), Path(folder))
        installation.require_theano()
        if not chosen:
            chosen = Device("cuda" if installation.has_a_card() else None)
            if not chosen.name and not targets:
                gpus = catalog.load().gpus
                targets = {name: gpu for name in DEFAULT_TARGETS if (gpu := gpus.find(name))}
        elif chosen.name != "cuda" and not targets:
            targets = {str(device): Gpu(str(device), "")}
        job = make_job(Stack(), list(targets.values()), chosen.name)
        job = job.changed(
            mode="checks" if targets else "device", backend=chosen.backend, ordinal=chosen.ordinal
        )
        if timeout:
            job = job.changed(timeout=timeout, budget=max(job.budget, 8 * timeout))
        raw = installation.run(job, tee)
    run = HostRun(raw, targets, chosen.name == "cuda", log.text(), now(), rerun=rerun)
    return Results(results=run.records("host"))
