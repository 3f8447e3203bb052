"""What one run of the suite is asked to do. The host side builds it, and passes it as a JSON object."""

import json

from .checks import CHECKS, NAMES

MYPY = False
if MYPY:
    from typing import Any, Literal, Sequence, TypedDict  # noqa: F401

    from .checks import CheckSpec  # noqa: F401

    Mode = Literal["checks", "device", "precompile", "project"]
    # If the command passes, up to `keep` bytes of what it wrote are moved to OUT_DIR/written.
    ProjectJob = TypedDict(
        "ProjectJob",
        {
            "folder": str,
            "workdir": str,
            "command": list[str],
            "timeout": float,
            "steps": int,
            "env": dict[str, str],
            "keep": int,
        },
    )

MODES = ("checks", "device", "precompile", "project")


class Job(object):
    """Every key is optional.

    mode     "checks": run the checks on the device, if there is one, on the CPU, and through the compilers
             "device": run them on the device alone
             "precompile": only compile their modules, for the one target
             "project": run the project's command in their place
    device   null, "cuda" for the NVIDIA card numbered `ordinal`, or an OpenCL device such as "opencl0:0"
    checks   the names of the checks to run; by default, all
    targets  architectures to compile for, such as "86"
    backend  "gpuarray" or "old"; by default the one that this Theano calls its own
    cudnn    whether the stack has it; by default, whether it is found
    timeout  seconds for a step, and `budget` for all of them
    precompiled  whether a run in that mode has come before this one
    kernels  a name for gpuarray's compiled kernels, the same for cells that would make the same
    """

    def __init__(
        self,
        mode="checks",  # type: Mode
        device=None,  # type: str | None
        ordinal=0,  # type: int
        checks=NAMES,  # type: Sequence[str]
        targets=(),  # type: Sequence[str]
        backend="",  # type: str
        cudnn=None,  # type: bool | None
        timeout=300,  # type: float
        budget=3600,  # type: float
        project=None,  # type: ProjectJob | None
        precompiled=False,  # type: bool
        kernels=None,  # type: str | None
    ):
        # type: (...) -> None
        if mode not in MODES or (mode == "project") != bool(project):
            raise ValueError("the mode must be one of %s, and only the last has a project" % ", ".join(MODES))
        self.mode, self.device, self.ordinal, self.checks = mode, device, ordinal, list(checks)
        self.targets = sorted({str(arch) for arch in targets}, key=int)
        self.backend, self.cudnn, self.timeout, self.budget = backend, cudnn, timeout, budget
        self.project, self.precompiled, self.kernels = project, precompiled, kernels

    @classmethod
    def parse(cls, text):
        # type: (str) -> Job
        """Raise ValueError or TypeError if the text is no job."""
        return cls(**json.loads(text))

    def text(self):
        # type: () -> str
        return json.dumps(vars(self), sort_keys=True)

    def changed(self, **changes):
        # type: (**Any) -> Job
        return Job(**dict(vars(self), **changes))

    def chosen_checks(self):
        # type: () -> list[CheckSpec]
        return [check for check in CHECKS if check.name in self.checks]
