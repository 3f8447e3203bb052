"""What the answers should be, by NumPy alone, and the comparisons with them."""

import numpy as np

from smoke.evidence import Failed

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def sample(seed, *shape):
    # type: (int, *int) -> Any
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype("float32")


def wrong(detail):
    # type: (str) -> Failed
    return Failed(detail, "wrong-results", lasting=False)


def finite(what, values):
    # type: (str, Any) -> Any
    values = np.asarray(values, dtype="float64")
    for name, bad in (("NaN", np.isnan(values)), ("infinite", np.isinf(values))):
        if bad.any():
            raise wrong("%s: %d of %d values are %s." % (what, bad.sum(), values.size, name))
    return values


def compare(what, values, expected, tolerance=0.0):
    # type: (str, Any, Any, float) -> None
    """`tolerance` is a share of the largest expected value."""
    values, expected = finite(what, values), np.asarray(expected, dtype="float64")
    if values.shape != expected.shape:
        raise wrong("%s: the shape is %s, and should be %s." % (what, values.shape, expected.shape))
    errors = np.abs(values - expected).ravel()
    count, worst = (errors > tolerance * np.abs(expected).max()).sum(), errors.argmax()
    if count:
        raise wrong(
            "%s: %d of %d values are wrong; the worst is %.7g where NumPy has %.7g."
            % (what, count, values.size, values.flat[worst], expected.flat[worst])
        )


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


_DECILES = {
    "uniforms": np.linspace(0.1, 0.9, 9),
    "normals": np.array([-1.28155, -0.84162, -0.5244, -0.25335, 0, 0.25335, 0.5244, 0.84162, 1.28155]),
}


def distributed(kind, values):
    # type: (str, Any) -> None
    """Bounds of six standard errors: a sound generator does not miss them by chance."""
    values = finite("The " + kind, values).ravel()
    margin = 6 / np.sqrt(values.size)
    low, high = (0, 1) if kind == "uniforms" else (-7, 7)
    if values.min() < low or values.max() > high:
        raise wrong("The %s range from %.4g to %.4g." % (kind, values.min(), values.max()))
    shares = np.bincount(np.searchsorted(_DECILES[kind], values), minlength=10) / float(values.size)
    if np.abs(shares - 0.1).max() > 0.3 * margin:
        raise wrong(
            "The %s are badly distributed: mean %.4g, deviation %.4g." % (kind, values.mean(), values.std())
        )
    if abs(np.corrcoef(values[:-1], values[1:])[0, 1]) > margin:
        raise wrong("Neighbouring %s are correlated." % kind)


def random_draws(kind, first, second, again):
    # type: (str, Any, Any, Any) -> None
    """Two draws of one generator, and the first of another with the same seed."""
    distributed(kind, first)
    distributed(kind, second)
    if (np.asarray(first) == np.asarray(second)).mean() > 0.01:
        raise wrong("A second draw of %s repeats the first." % kind)
    if not np.array_equal(first, again):
        raise wrong("The same seed gave different %s." % kind)
