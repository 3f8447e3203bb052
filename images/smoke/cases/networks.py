"""Small networks, trained for a few steps."""

import numpy as np
import theano
import theano.tensor as T

from smoke import reference
from smoke.cases.convolution import CUDNN_OPS, GEMM_OPS
from smoke.cases.program import require_sound_python
from smoke.comparing import FLOAT32, compare, finite, wrong
from smoke.reference import sample

MYPY = False
if MYPY:
    from smoke.backends import Backend  # noqa: F401


def scan(backend):
    # type: (Backend) -> str
    """Words repeat within a batch, so the embeddings' update must add to one row from several threads."""
    steps, batch, width, rate = 6, 4, 16, 0.03125
    values = sample(25, 10, width), sample(26, width, width) / 4
    table, weights = [theano.shared(value.copy()) for value in values]
    words, start = T.lvector(), T.fmatrix()
    embedded = table[words]
    states, _ = theano.scan(
        lambda word, state, weights: T.tanh(word + T.dot(state, weights)),
        sequences=embedded.reshape((steps, batch, width)),
        outputs_info=start,
        non_sequences=weights,
        mode=backend.mode(),
    )
    by_embedded, by_weights = theano.grad(T.sqr(states).sum() / 2, [embedded, weights])
    updates = [
        (table, T.inc_subtensor(embedded, -rate * by_embedded)),
        (weights, weights - rate * by_weights),
    ]
    ops = ["Scan", "GpuGemm", "GpuAdvancedSubtensor1", "GpuAdvancedIncSubtensor1_dev20"]
    run = backend.function([words, start], [states], ops, updates)
    for update in (1, 2):
        text = np.random.RandomState(update).randint(10, size=(steps, batch))
        expected = reference.recurrent_step(values[0], values[1], text, rate)
        results = run(text.ravel(), np.zeros((batch, width), "float32")) + [
            table.get_value(),
            weights.get_value(),
        ]
        for name, got, wanted in zip(("states", "embeddings", "weights"), results, expected):
            compare("The %s at update %d" % (name, update), got, wanted, FLOAT32)
        values = expected[1:]
    return "A recurrent layer over embeddings, and two updates of both, matched NumPy's."


def train(backend):
    # type: (Backend) -> str
    images, wanted, steps = sample(9, 8, 2, 8, 8), sample(10, 8, 4), 20
    start = [sample(11, 4, 2, 3, 3) / 3, sample(12, 4, 4, 3, 3) / 4, sample(13, 256, 4) / 16]
    weights = [theano.shared(value.copy()) for value in start]
    x, target = T.ftensor4(), T.fmatrix()
    hidden = T.tanh(backend.convolve(T.tanh(backend.convolve(x, weights[0])), weights[1]))
    loss = T.sqr(T.dot(hidden.reshape((8, 256)), weights[2]) - target).sum()
    updates = [(w, w - np.float32(0.004) * g) for w, g in zip(weights, theano.grad(loss, weights))]
    run = backend.function([x, target], [loss], CUDNN_OPS if backend.cudnn else GEMM_OPS, updates)
    losses = finite("The loss", [float(np.asarray(run(images, wanted)[0])) for _ in range(steps)])
    hidden = np.tanh(reference.convolve(np.tanh(reference.convolve(images, start[0])), start[1]))
    expected = ((hidden.reshape(8, 256).dot(start[2]) - wanted) ** 2).sum()
    compare("The first loss", losses[0], expected, backend.convolution_tolerance())
    course = "from %.3g to %.3g in %d steps" % (losses[0], losses[-1], steps)
    if losses[-1] > losses[0] / 4:
        raise wrong("The loss went %s; it should fall to under a quarter." % course)
    require_sound_python()
    return "The loss fell %s%s." % (course, backend.through_cudnn())
