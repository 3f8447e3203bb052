"""Convolutions in two and three dimensions, by each of Theano's implementations, against NumPy."""

import importlib
from functools import partial

import numpy as np
import theano.tensor as T

from smoke.checks import GPUARRAY, OLD
from smoke.sweep.cases import BOTH_ROUTES, RELEASE, case, gradients
from smoke.sweep.inputs import pattern

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.sweep.trial import Trial  # noqa: F401

_PLANES = [((2, 3, 9, 35), (5, 3, 3, 2)), ((1, 1, 3, 3), (1, 1, 3, 3)), ((3, 33, 5, 4), (2, 33, 1, 1))]
_EMPTY = [((0, 3, 5, 5), (2, 3, 3, 3)), ((2, 0, 5, 5), (2, 0, 3, 3))]
_VOLUMES = [((2, 3, 5, 6, 35), (2, 3, 2, 3, 2)), ((1, 1, 2, 3, 2), (1, 1, 2, 3, 2))]
_PLAIN = ["distinct"]


def _by_numpy(name, images, filters, border_mode="valid", subsample=None, filter_flip=True, **options):
    # type: (str, Any, Any, Any, Any, bool, **Any) -> dict[str, Any]
    size, groups = np.array(filters.shape[2:]), options.get("num_groups", 1)
    stride, dilation = np.array(subsample or 1), np.array(options.get("filter_dilation", 1))
    reach = (size - 1) * dilation
    pad = {"valid": 0 * reach, "full": reach, "half": (reach + 1) // 2}.get(border_mode, border_mode)
    padded = np.pad(images, [(0, 0)] * 2 + [(p, p) for p in pad], "constant")
    count = (padded.shape[2:] - reach - 1) // stride + 1
    y = np.zeros((len(images), len(filters)) + tuple(count))
    top, by_padded, by_filters = pattern(y.shape), np.zeros_like(padded), np.zeros_like(filters)
    inputs, outputs = filters.shape[1], len(filters) // groups
    for place in np.ndindex(groups, *size):
        sources, targets = (slice(place[0] * n, (place[0] + 1) * n) for n in (inputs, outputs))
        first = (size - 1 - place[1:] if filter_flip else np.array(place[1:])) * dilation
        steps = map(slice, first, first + (count - 1) * stride + 1, stride + 0 * first)
        window, tap = (slice(None), sources) + tuple(steps), (targets, slice(None)) + place[1:]
        y[:, targets] += np.einsum("bc...,fc->bf...", padded[window], filters[tap])
        by_padded[window] += np.einsum("bf...,fc->bc...", top[:, targets], filters[tap])
        others = [0] + list(range(2, y.ndim))
        by_filters[tap] = np.tensordot(top[:, targets], padded[window], (others, others))
    inside = (Ellipsis,) + tuple(slice(p, p + n) for p, n in zip(pad, images.shape[2:]))
    return {name: y, name + ", by images": by_padded[inside], name + ", by filters": by_filters}


def _compare(trial, convolve, shapes, variants, excluding=()):
    # type: (Trial, Any, Any, list[dict[str, Any]], Any) -> None
    for options in variants:
        name = " ".join("%s=%s" % item for item in sorted(options.items())) or "valid"

        def graphs(images, filters, name=name, options=options):
            # type: (Any, Any, str, dict[str, Any]) -> dict[str, Any]
            y = convolve(images, filters, **options)
            return dict(
                zip([name, name + ", by images", name + ", by filters"], [y] + gradients(y, images, filters))
            )

        trial.compare(graphs, shapes, _PLAIN, numpy=partial(_by_numpy, name, **options), excluding=excluding)


@case(cudnn=BOTH_ROUTES)
def planes(trial):
    # type: (Trial) -> None
    variants = [{}, {"border_mode": (1, 2), "subsample": (2, 3), "filter_flip": False}]  # type: list[dict[str, Any]]
    if trial.dtype == "float32":
        variants += [{"border_mode": "full"}, {"border_mode": "half"}]
        variants += [{"filter_dilation": (1, 2), "border_mode": "full"}] * (RELEASE >= (0, 9))
    _compare(trial, T.nnet.conv2d, _PLANES + _EMPTY, variants)


@case(["float32"], BOTH_ROUTES, [GPUARRAY])
def groups(trial):
    # type: (Trial) -> None
    _compare(trial, T.nnet.conv2d, [((2, 6, 7, 9), (9, 2, 3, 2))], [{"num_groups": 3, "border_mode": "half"}])


@case(cudnn=BOTH_ROUTES)
def volumes(trial):
    # type: (Trial) -> None
    def in_theano_0_8(images, filters, border_mode=(0, 0, 0), subsample=(1, 1, 1)):
        # type: (Any, Any, Any, Any) -> Any
        images, filters = (
            images.copy(),
            filters.copy(),
        )  # or the ops would skip them, and so would the gradient
        if trial.backend.cudnn:
            return trial.gpu("dnn.dnn_conv3d")(images, filters, border_mode, subsample)
        given = map(trial.gpu("basic_ops.gpu_contiguous"), (images, filters[:, :, ::-1, ::-1, ::-1]))
        return trial.gpu("blas.GpuCorr3dMM")("valid", subsample, border_mode)(*given)

    empty = [((0, 3, 3, 3, 3), (2, 3, 2, 2, 2))]
    variants = [{}, {"border_mode": (1, 0, 2), "subsample": (2, 1, 3)}]  # type: list[dict[str, Any]]
    _compare(trial, T.nnet.conv3d if RELEASE >= (0, 9) else in_theano_0_8, _VOLUMES + empty, variants)


@case(backends=[OLD])
def legacy_planes(trial):
    # type: (Trial) -> None
    """GpuConv chooses among a dozen kernels by the sizes."""
    convolve = importlib.import_module("theano.tensor.nnet.conv").conv2d
    shapes = _PLANES + [
        ((2, 2, 40, 37), (3, 2, 5, 4)),
        ((1, 3, 8, 8), (2, 3, 7, 7)),
        ((1, 1, 70, 90), (1, 1, 3, 3)),
    ]
    _compare(trial, convolve, shapes, [{}, {"border_mode": "full"}], ["conv_gemm"])
