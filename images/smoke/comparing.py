"""Compares what a check computed with what it should have, and raises `wrong-results`."""

import numpy as np

from smoke.evidence import Failed

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

# Tolerances, as shares of the largest expected value. In a convolution over 64 channels, rounding the inputs
# to TF32 costs about 3e-4, and to bfloat16 about 2e-3.
FLOAT32, TF32 = 1e-4, 1e-3


def wrong(detail):
    # type: (str) -> Failed
    return Failed(detail, "wrong-results", lasting=False)


def finite(what, values):
    # type: (str, Any) -> Any
    """Return the values on the host, as float64. They may be on the device."""
    values = np.asarray(values).astype(
        "float64"
    )  # in two steps: asked for a dtype, pygpu reads past its array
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
