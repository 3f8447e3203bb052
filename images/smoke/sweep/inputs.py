"""Awkward inputs: their values, and how they lie in memory."""

import numpy as np

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

# For integers, "infinities" are the type's extremes, and there is no NaN.
FINITE = ("distinct", "ties")
NO_NAN = FINITE + ("infinities",)
EVERY = NO_NAN + ("NaN",)
LAYOUTS = ("contiguous", "reversed", "spaced", "transposed")


def _extremes(dtype):
    # type: (str) -> tuple[Any, Any]
    if dtype == "bool":
        return False, True
    return (-np.inf, np.inf) if dtype.startswith("float") else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def values(kind, shape, dtype, random):
    # type: (str, tuple[int, ...], str, Any) -> Any
    """Return an array of one kind. "distinct" repeats a value only where the dtype has too few."""
    size, is_float = int(np.prod(shape)), dtype.startswith("float")
    if kind == "ties":
        array = random.randint(-4, 5, size) / (2.0 if is_float else 2)
    elif is_float:
        array = (random.permutation(size) + 0.25) * 4.0 / max(size, 1) - 2
    else:
        array = random.permutation(size) - size // 2
    array = (array > 0 if dtype == "bool" else array if is_float else array.astype("int64")).astype(dtype)
    array = array.reshape(shape)
    if not array.ndim or not size or kind in FINITE:
        return array
    places, (low, high) = random.randint(size, size=(2, 1 + size // 50)), _extremes(dtype)
    if kind == "NaN":
        array.flat[places[0]] = np.nan if is_float else 0
        return array
    array.flat[places[0]] = low
    array.flat[places[1][:1]] = high
    if array.ndim > 1:  # whole lines, as a mask makes them
        array[..., -1] = low
        array[0] = low
        array[-1] = high if len(array) > 2 else array[-1]
    return array


def pattern(shape, dtype="float64"):
    # type: (Any, str) -> Any
    """Small whole numbers, to stand for the gradient by an op's output."""
    return np.asarray((np.arange(np.prod(shape, dtype=int)) * 5 % 11 - 5).reshape(shape), dtype)


def laid_out(array, layout, upload, transpose):
    # type: (Any, str, Callable[[Any], Any], Callable[[Any], Any]) -> Any
    """Return a view with `array`'s values, of memory that `upload` fills."""
    if layout == "contiguous" or not array.ndim or not array.size:
        return upload(array.copy())
    if layout == "transposed":
        return transpose(upload(array.T.copy()))
    if layout == "reversed":
        backwards = (slice(None, None, -1),) * array.ndim
        return upload(array[backwards].copy())[backwards]
    inside = (slice(1, -1),) * (array.ndim - 1) + (slice(1, None, 2),)
    whole = np.full([n + 2 for n in array.shape[:-1]] + [2 * array.shape[-1]], 99, array.dtype)
    whole[inside] = array
    return upload(whole)[inside]
