"""What the answers should be, by NumPy alone and in float64."""

import numpy as np

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def sample(seed, *shape):
    # type: (int, *int) -> Any
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype("float32")


def _taps(filters):
    # type: (Any) -> list[tuple[int, int]]
    return [(row, column) for row in range(filters.shape[2]) for column in range(filters.shape[3])]


def _window(padded, row, column):
    # type: (Any, int, int) -> Any
    """The part of a padded image that one tap of a flipped 3x3 filter meets."""
    return padded[:, :, 2 - row : padded.shape[2] - row, 2 - column : padded.shape[3] - column]


def _pad(images):
    # type: (Any) -> Any
    return np.pad(images.astype("float64"), ((0, 0), (0, 0), (1, 1), (1, 1)), "constant")


def convolve(images, filters):
    # type: (Any, Any) -> Any
    """A 3x3 convolution that keeps the image's size."""
    padded = _pad(images)
    return sum(
        np.einsum("bchw,fc->bfhw", _window(padded, *t), filters[:, :, t[0], t[1]]) for t in _taps(filters)
    )


def convolve_gradients(images, filters, top):
    # type: (Any, Any, Any) -> tuple[Any, Any]
    padded, top = _pad(images), top.astype("float64")
    by_images, by_filters = np.zeros_like(padded), np.zeros(filters.shape)
    for row, column in _taps(filters):
        _window(by_images, row, column)[...] += np.einsum("bfhw,fc->bchw", top, filters[:, :, row, column])
        by_filters[:, :, row, column] = np.einsum("bfhw,bchw->fc", top, _window(padded, row, column))
    return by_images[:, :, 1:-1, 1:-1], by_filters


def mrg31k3p(states, rounds):
    # type: (Any, int) -> Any
    """L'Ecuyer and Touzin's generator: `rounds` uniforms from each stream, a row per round."""
    m1, m2 = 2**31 - 1, 2**31 - 21069
    x11, x12, x13, x21, x22, x23 = states.astype("int64").T
    rows = []
    for _ in range(rounds):
        x11, x12, x13 = (2**22 * x12 + 129 * x13) % m1, x11, x12
        x21, x22, x23 = (2**15 * x21 + 32769 * x23) % m2, x21, x22
        rows.append(np.where(x11 > x21, x11 - x21, x11 - x21 + m1) / 2.0**31)
    return np.array(rows)


def pool(images, size, stride, pad, kind, top):
    # type: (Any, int, int, int, str, Any) -> tuple[Any, Any]
    """Return square windows' maxima or means, and the gradient by the images. Padding counts as zeros."""
    padded = np.pad(images.astype("float64"), ((0, 0), (0, 0), (pad, pad), (pad, pad)), "constant")
    pooled, gradient = np.zeros(top.shape), np.zeros_like(padded)
    for row, column in np.ndindex(*top.shape[2:]):
        window = np.s_[:, :, row * stride : row * stride + size, column * stride : column * stride + size]
        output = np.s_[:, :, row : row + 1, column : column + 1]
        if kind == "max":
            pooled[output] = padded[window].max((2, 3), keepdims=True)
            gradient[window] += top[output] * (padded[window] == pooled[output])
        else:
            pooled[output] = padded[window].mean((2, 3), keepdims=True)
            gradient[window] += top[output] / float(size * size)
    return pooled, gradient[:, :, pad : pad + images.shape[2], pad : pad + images.shape[3]]


def softmax(scores):
    # type: (Any) -> Any
    powers = np.exp(scores.astype("float64") - scores.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def softmax_gradient(scores, top):
    # type: (Any, Any) -> Any
    shares = softmax(scores)
    return shares * (top - (top * shares).sum(1, keepdims=True))


def cross_entropy(scores, labels):
    # type: (Any, Any) -> tuple[Any, Any]
    """Return each row's loss, and the gradient of their sum by the scores."""
    shares, chosen = softmax(scores), np.eye(scores.shape[1])[labels]
    return -np.log((shares * chosen).sum(1)), shares - chosen


def normalise(images, scale, shift, mean, variance, epsilon):
    # type: (Any, Any, Any, Any, Any, float) -> Any
    return scale * (images.astype("float64") - mean) / np.sqrt(variance.astype("float64") + epsilon) + shift


def channel_statistics(images):
    # type: (Any) -> tuple[Any, Any]
    values = images.astype("float64")
    return values.mean((0, 2, 3), keepdims=True), values.var((0, 2, 3), keepdims=True)


def batchnorm_gradients(images, scale, epsilon, top):
    # type: (Any, Any, float, Any) -> tuple[Any, Any, Any]
    """Return the gradients by the images, the scale and the shift, with the statistics of this batch."""
    mean, variance = channel_statistics(images)
    standard, top = normalise(images, 1, 0, mean, variance, epsilon), top.astype("float64")
    by_scale, by_shift = [terms.sum((0, 2, 3), keepdims=True) for terms in (top * standard, top)]
    centred = top - (by_shift + standard * by_scale) * images.shape[1] / images.size
    return scale * centred / np.sqrt(variance + epsilon), by_scale, by_shift


def recurrent_step(table, weights, words, rate):
    # type: (Any, Any, Any, float) -> tuple[Any, Any, Any]
    """Return the states h = tanh(table[word] + h weights), then the table and the weights after one step of
    gradient descent on half the states' sum of squares."""
    table, weights = table.astype("float64"), weights.astype("float64")
    states = [np.zeros((words.shape[1], len(weights)))]
    for row in words:
        states.append(np.tanh(table[row] + states[-1].dot(weights)))
    by_table, by_weights, from_later = np.zeros_like(table), np.zeros_like(weights), 0
    for time in reversed(range(len(words))):
        before_tanh = (states[time + 1] + from_later) * (1 - states[time + 1] ** 2)
        np.add.at(by_table, words[time], before_tanh)
        by_weights += states[time].T.dot(before_tanh)
        from_later = before_tanh.dot(weights.T)
    return np.array(states[1:]), table - rate * by_table, weights - rate * by_weights
