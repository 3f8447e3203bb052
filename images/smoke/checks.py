"""The registry of checks. The host side reads it too, so it imports nothing.

To add a check, follow "How to add" in CONTRIBUTING.md.
"""

MYPY = False
if MYPY:
    from typing import Sequence  # noqa: F401

# A route says whether Theano may use cuDNN.
OWN = "own"  # no: Theano's own kernels, and cuBLAS
CUDNN = "cudnn"  # it must; on a stack without cuDNN the check is n/a
USUAL = "usual"  # as for a user's program: cuDNN wherever Theano accepts the stack's

GPUARRAY, OLD = "gpuarray", "old"
FAILED = ("fail", "crash", "timeout")
PROJECT = "project"  # the user's own command, present only where the matrix has one


class CheckSpec(object):
    """
    case          "module.function" under cases/. It takes a Backend, and returns a sentence on what passed
    routes        it must pass on each
    cudnn_after   a check that must have passed for this one to use cuDNN
    on_cpu        whether it runs on a CPU where there is no card
    on_opencl     whether it runs on an OpenCL device
    compiled_for  the backends on which its ops are compiled for each target where there is no card. Set it if
                  they have kernels or C of their own that a toolkit could refuse; each costs seconds per cell
    library       the library that must hold code for the card, besides cuDNN
    whole_card    whether it takes nearly all of the card's memory
    all_kernels   whether gpuarray also compiles the elementwise kernels that it never launches
    faults        functions of cases/faults.py, each with its backends. They follow the case on a card
    since         the version of the suite that added it. A record is judged by the checks of its own version
    """

    def __init__(
        self,
        name,  # type: str
        case,  # type: str
        routes=(OWN,),  # type: Sequence[str]
        cudnn_after=None,  # type: str | None
        on_cpu=True,  # type: bool
        on_opencl=True,  # type: bool
        compiled_for=(),  # type: Sequence[str]
        library=None,  # type: str | None
        whole_card=False,  # type: bool
        all_kernels=False,  # type: bool
        faults=(),  # type: Sequence[tuple[str, Sequence[str]]]
        since=1,  # type: int
    ):
        # type: (...) -> None
        self.name, self.case, self.routes, self.cudnn_after = name, case, routes, cudnn_after
        self.on_cpu, self.on_opencl, self.compiled_for = on_cpu, on_opencl, compiled_for
        self.library, self.whole_card, self.since = library, whole_card, since
        self.all_kernels, self.faults = all_kernels, faults

    @property
    def needs_cudnn(self):
        # type: () -> bool
        return CUDNN in self.routes


_BOTH = (GPUARRAY, OLD)
# A stack that fails `reduce` or `gemm` is of use to nobody, so their ops' rare faults go with other checks.
_SOFTMAX_FAULTS = ("argmax_under_cross_entropy", _BOTH), ("masked_rows", [GPUARRAY]), ("reversed_rows", [OLD])
_SCAN_FAULTS = (
    ("negative_index_arrays", [GPUARRAY]),
    ("product_over_no_terms", _BOTH),
    ("empty_diagonal", [GPUARRAY]),
    ("sparse_blocks_of_a_view", _BOTH),
    ("sparse_blocks_in_float64", [GPUARRAY]),
)
_POOL_FAULTS = (
    ("sum_pooling_gradient", _BOTH),
    ("volume_pooling_gradient", [GPUARRAY]),
    ("pooling_second_derivative", [OLD]),
)
_BATCHNORM_FAULTS = [("batchnorm_of_a_view", _BOTH)]
_MRG_FAULTS = ("no_uniforms", [OLD]), ("choice_from_a_view", [GPUARRAY])
CHECKS = (
    CheckSpec("device", "arrays.device"),
    CheckSpec("transfer", "arrays.transfer"),
    CheckSpec("reshape", "arrays.reshape", all_kernels=True),
    CheckSpec("reduce", "arrays.reduce", routes=(OWN, USUAL), compiled_for=_BOTH),
    CheckSpec("gemm", "arrays.gemm", library="cublas"),
    CheckSpec(
        "conv-gemm",
        "convolution.by_gemm",
        compiled_for=_BOTH,
        library="cublas",
        faults=[("empty_batch", [OLD])],
    ),
    CheckSpec(
        "conv-cudnn", "convolution.by_cudnn", (CUDNN,), on_cpu=False, on_opencl=False, compiled_for=_BOTH
    ),
    CheckSpec("curand", "generators.curand", on_opencl=False, compiled_for=(OLD,), library="curand"),
    CheckSpec(
        "curand-pressure", "generators.curand_pressure", on_cpu=False, on_opencl=False, whole_card=True
    ),
    CheckSpec("mrg", "generators.mrg", compiled_for=(GPUARRAY,), faults=_MRG_FAULTS),
    CheckSpec(
        "pool",
        "layers.pool",
        (USUAL,),
        on_opencl=False,
        compiled_for=(GPUARRAY,),
        faults=_POOL_FAULTS,
        since=2,
    ),
    CheckSpec(
        "softmax",
        "layers.softmax",
        (USUAL,),
        on_opencl=False,
        compiled_for=(GPUARRAY,),
        faults=_SOFTMAX_FAULTS,
        since=2,
    ),
    CheckSpec(
        "batchnorm",
        "layers.batchnorm",
        (USUAL,),
        on_opencl=False,
        compiled_for=(GPUARRAY,),
        faults=_BATCHNORM_FAULTS,
        since=2,
    ),
    CheckSpec(
        "scan", "networks.scan", (USUAL,), cudnn_after="reduce", on_opencl=False, faults=_SCAN_FAULTS, since=2
    ),
    CheckSpec("train", "networks.train", routes=(USUAL,), cudnn_after="conv-cudnn"),
)
NAMES = tuple(check.name for check in CHECKS)
BY_NAME = dict(zip(NAMES, CHECKS))
