"""The checks. Each builds one graph, which a backend runs on a device or a CPU, or only compiles."""

import numpy as np
import theano
import theano.tensor as T

from smoke import reference
from smoke.reference import compare, sample

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from smoke.backends import Backend  # noqa: F401

# Ampere and later cards may round cuDNN's float32 inputs to TF32's ten bits.
_FLOAT32, _TF32 = 1e-4, 5e-3
_GEMM_OPS = ["GpuCorrMM", "GpuCorrMM_gradInputs", "GpuCorrMM_gradWeights"]
_CUDNN_OPS = ["GpuDnnConv", "GpuDnnConvGradI", "GpuDnnConvGradW"]
_KINDS = ("normals", "uniforms")
_DRAW = 16384  # even: cuRAND refuses an odd count of normals
_GENERATORS = 128


def device(backend):
    # type: (Backend) -> str
    x, values = T.fvector(), sample(0, 1000)
    run = backend.function([x], [2 * x + 1], ["GpuElemwise"])
    compare("2x + 1", run(values)[0], 2 * values.astype("float64") + 1, _FLOAT32)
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
        outputs, tolerance = run(wanted), _FLOAT32 if step else 0
        compare("The flipped view, step %d" % step, outputs[0], values[flip].reshape(folded), tolerance)
        expected = values.transpose(2, 1, 0, 4, 3).reshape(folded)
        compare("The permuted view, step %d" % step, outputs[1], expected, tolerance)
        values = values - 0.25 * (values - wanted.reshape(shape)[flip])
    return "Flipped and permuted views were reshaped correctly in %d training steps." % steps


def reduce(backend):
    # type: (Backend) -> str
    """Small whole numbers add up exactly in any order, so one term lost to a race shows."""
    x, axes = T.ftensor4(), [(0, 2, 3), (0, 1, 2, 3), (3,), (0,)]
    run = backend.function([x], [x.sum(axis=list(axis)) for axis in axes], [backend.reduction])
    for seed, shape in enumerate([(5, 7, 33, 257), (67, 3, 5, 31), (2, 2, 3, 4099)] * 4):
        values = np.random.RandomState(seed).randint(1, 8, shape).astype("float32")
        for axis, total in zip(axes, run(values)):
            compare("The sum of %s over %s" % (shape, axis), total, values.astype("float64").sum(axis))
    return "Sums over %d sets of axes were exact." % len(axes)


def gemm(backend):
    # type: (Backend) -> str
    a, b = T.fmatrix(), T.fmatrix()
    left, right = sample(4, 129, 257), sample(5, 65, 257)
    run = backend.function([a, b], [T.dot(a, b.T)], ["GpuDot22"])
    compare("The product", run(left, right)[0], np.dot(left.astype("float64"), right.T), _FLOAT32)
    return "A matrix product matched NumPy's."


def _convolution(backend, ops, tolerance):
    # type: (Backend, list[str], float) -> str
    x, w, top = T.ftensor4(), T.ftensor4(), T.ftensor4()
    values = sample(6, 2, 3, 48, 48), sample(7, 32, 3, 3, 3), sample(8, 2, 32, 48, 48)
    y = backend.convolve(x, w)
    run = backend.function([x, w, top], [y] + theano.grad(None, [x, w], known_grads={y: top}), ops)
    expected = (reference.convolve(*values[:2]),) + reference.convolve_gradients(*values)
    names = "The convolution", "The gradient by images", "The gradient by filters"
    for name, got, wanted in zip(names, run(*values), expected):
        compare(name, got, wanted, tolerance)
    return "32 3x3 filters over 48x48 patches, and both gradients, matched NumPy's."


def conv_gemm(backend):
    # type: (Backend) -> str
    return _convolution(backend, _GEMM_OPS, _FLOAT32)


def conv_cudnn(backend):
    # type: (Backend) -> str
    return _convolution(backend, _CUDNN_OPS, _TF32)


def curand(backend):
    # type: (Backend) -> str
    draw = backend.curand([kind for kind in _KINDS for _ in range(2)], _DRAW)
    first, second = draw(), draw()
    for index, kind in enumerate(_KINDS):
        reference.random_draws(kind, first[2 * index], second[2 * index], first[2 * index + 1])
    return "Normals and uniforms from %s are well distributed and repeat by seed." % backend.generator


def curand_pressure(backend):
    # type: (Backend) -> str
    """cuRAND allocates outside Theano's pool, from what the pool leaves."""
    backend.require_pool()
    draw = backend.curand(["normals"] * _GENERATORS, _DRAW)
    first, second = draw(), draw()
    for index in range(_GENERATORS):
        reference.random_draws("normals", first[index], second[index], first[0])
    return "%d generators drew normals while 80%% of the card was held." % _GENERATORS


def mrg(backend):
    # type: (Backend) -> str
    from theano.sandbox.rng_mrg import MRG_RandomStreams

    streams, rounds = 256, 32
    source = MRG_RandomStreams(seed=1234)
    uniforms = source.uniform((streams * rounds,), dtype="float32", nstreams=streams)
    # The old backend keeps the integers of the state in a float32 array.
    states = np.array(source.state_updates[0][0].get_value()).view("int32").reshape(-1, 6)
    run = backend.function([], [uniforms], [backend.mrg])
    for expected in reference.mrg31k3p(states, 2 * rounds).reshape(2, -1):
        drawn = np.array(run()[0])
        compare("MRG's uniforms", drawn, expected, 1e-6)
        reference.distributed("uniforms", drawn)
    return "Two draws matched MRG31k3p as NumPy computes it."


def train(backend):
    # type: (Backend) -> str
    images, wanted, steps = sample(9, 8, 2, 8, 8), sample(10, 8, 4), 20
    start = [sample(11, 4, 2, 3, 3) / 3, sample(12, 4, 4, 3, 3) / 4, sample(13, 256, 4) / 16]
    weights = [theano.shared(value.copy()) for value in start]
    x, target = T.ftensor4(), T.fmatrix()
    hidden = T.tanh(backend.convolve(T.tanh(backend.convolve(x, weights[0])), weights[1]))
    loss = T.sqr(T.dot(hidden.reshape((8, 256)), weights[2]) - target).sum()
    updates = [(w, w - np.float32(0.004) * g) for w, g in zip(weights, theano.grad(loss, weights))]
    run = backend.function([x, target], [loss], _CUDNN_OPS if backend.cudnn else _GEMM_OPS, updates)
    losses = reference.finite("The loss", [float(np.asarray(run(images, wanted)[0])) for _ in range(steps)])
    hidden = np.tanh(reference.convolve(np.tanh(reference.convolve(images, start[0])), start[1]))
    compare("The first loss", losses[0], ((hidden.reshape(8, 256).dot(start[2]) - wanted) ** 2).sum(), _TF32)
    course = "from %.3g to %.3g in %d steps" % (losses[0], losses[-1], steps)
    if losses[-1] > losses[0] / 4:
        raise reference.wrong("The loss went %s; it should fall to under a quarter." % course)
    return "The loss fell %s%s." % (course, ", through cuDNN" if backend.cudnn else "")


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (
        device,
        transfer,
        reshape,
        reduce,
        gemm,
        conv_gemm,
        conv_cudnn,
        curand,
        curand_pressure,
        mrg,
        train,
    )
}  # type: dict[str, Callable[[Backend], str]]
