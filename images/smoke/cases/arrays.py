"""Elementwise arithmetic, copies, reshapes, reductions and matrix products."""

import numpy as np
import theano
import theano.tensor as T

from smoke.comparing import FLOAT32, compare
from smoke.reference import sample

MYPY = False
if MYPY:
    from smoke.backends import Backend  # noqa: F401


def device(backend):
    # type: (Backend) -> str
    x, values = T.fvector(), sample(0, 1000)
    run = backend.function([x], [2 * x + 1], ["GpuElemwise"])
    compare("2x + 1", run(values)[0], 2 * values.astype("float64") + 1, FLOAT32)
    return "Theano compiled and ran a function on %s." % backend.title


def transfer(backend):
    # type: (Backend) -> str
    """Copying a permuted view to the host launches the old backend's k_copy_4d."""
    x, values = T.ftensor4(), sample(1, 3, 3, 48, 32)
    run = backend.function([x], [x.dimshuffle(3, 2, 0, 1)], ["GpuFromHost", "GpuDimShuffle", "HostFromGpu"])
    compare("The copy", run(values)[0], values.transpose(3, 2, 0, 1))
    return "A view permuted to (32, 48, 3, 3) came back unchanged."


def reshape(backend):
    # type: (Backend) -> str
    """Only a view that is not contiguous makes a reshape launch a kernel."""
    shape, folded, steps = (2, 3, 2, 11, 11), (6, 2, 11, 11), 10
    flip = (slice(None),) * 3 + (slice(None, None, -1),) * 2
    values, wanted = sample(2, *shape), sample(3, *folded)
    bank, target = theano.shared(values.copy()), T.ftensor4()
    flipped, permuted = bank[flip].reshape(folded), bank.dimshuffle(2, 1, 0, 4, 3).reshape(folded)
    gradient = theano.grad(None, bank, known_grads={flipped: flipped - target})
    updates = [(bank, bank - np.float32(0.25) * gradient)]
    ops = ["GpuReshape", "GpuSubtensor", "GpuDimShuffle"]
    run = backend.function([target], [flipped, permuted], ops, updates)
    for step in range(steps):
        outputs, tolerance = run(wanted), FLOAT32 if step else 0
        compare("The flipped view, step %d" % step, outputs[0], values[flip].reshape(folded), tolerance)
        expected = values.transpose(2, 1, 0, 4, 3).reshape(folded)
        compare("The permuted view, step %d" % step, outputs[1], expected, tolerance)
        values = values - 0.25 * (values - wanted.reshape(shape)[flip])
    return "Flipped and permuted views were reshaped correctly in %d training steps." % steps


def reduce(backend):
    # type: (Backend) -> str
    """Small whole numbers add up exactly in any order, so one term lost to a race shows."""
    x, y, axes = T.ftensor4(), T.fmatrix(), [(0, 2, 3), (0, 1, 2, 3), (3,), (0,)]
    with_argmax = backend.name != "old"  # which leaves it to the CPU
    extremes = [y.max(1)] + ([T.argmax(y, 1)] if with_argmax else [])
    ops = backend.expected_ops(
        cudnn=["GpuDnnReduction"],
        gpuarray=["GpuCAReduceCuda", "GpuMaxAndArgmax"],
        opencl=["GpuCAReduceCPY", "GpuMaxAndArgmax"],
        old=["GpuCAReduce"],
        old_cudnn=["GpuCAReduce"],
    )
    # Theano gives cuDNN a sum only if it is to be added up in float32.
    narrow = {axes[0]: "float32"} if backend.cudnn and with_argmax else {}
    sums = [x.sum(axis=list(axis), acc_dtype=narrow.get(axis)) for axis in axes]
    run = backend.function([x, y], sums + extremes, ops)
    for seed, shape in enumerate([(5, 7, 33, 257), (67, 3, 5, 31), (2, 2, 3, 4099)] * 4):
        random = np.random.RandomState(seed)
        terms = random.randint(1, 8, shape).astype("float32")
        # No ties, which libraries break differently. All negative, so a maximum that starts at 0 shows.
        rows = -1 - random.permutation(shape[0] * shape[3]).reshape(shape[0], -1).astype("float32")
        results = run(terms, rows)
        for axis, total in zip(axes, results):
            compare("The sum of %s over %s" % (shape, axis), total, terms.astype("float64").sum(axis))
        for what, got, wanted in zip(
            ("maxima", "argmax"), results[len(axes) :], (rows.max(1), rows.argmax(1))
        ):
            compare("The %s of rows of %d" % (what, shape[3]), got, wanted)
    return "Sums over %d sets of axes, and %s, were exact%s." % (
        len(axes),
        "max and argmax" if with_argmax else "max",
        backend.through_cudnn() if "GpuDnnReduction" in ops else "",
    )


def gemm(backend):
    # type: (Backend) -> str
    a, b = T.fmatrix(), T.fmatrix()
    left, right = sample(4, 129, 257), sample(5, 65, 257)
    run = backend.function([a, b], [T.dot(a, b.T)], ["GpuDot22"])
    compare("The product", run(left, right)[0], np.dot(left.astype("float64"), right.T), FLOAT32)
    return "A matrix product matched NumPy's."
