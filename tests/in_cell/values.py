"""The suite's references and its use of cuRAND, held against SciPy and the real library."""

import unittest

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter
from scipy.signal import convolve2d
from scipy.special import softmax

from smoke import comparing, curand, libraries, reference
from smoke.evidence import Failed
from smoke.reference import sample


class Values(unittest.TestCase):
    def refused(self, words, function, *arguments):
        with self.assertRaises(Failed) as caught:
            function(*arguments)
        self.assertIn(words, caught.exception.detail)
        return caught.exception.cause

    def test_convolution_is_scipys(self):
        images, filters = sample(0, 2, 3, 6, 7), sample(1, 4, 3, 3, 3)
        expected = [[sum(convolve2d(a, b, "same") for a, b in zip(i, f)) for f in filters] for i in images]
        np.testing.assert_allclose(reference.convolve(images, filters), expected, atol=1e-5)

    def test_bad_generators_are_refused(self):
        state = np.random.RandomState(0)
        first, second = state.randn(2, 16384)
        comparing.random_draws("normals", first, second, first)
        self.refused("repeats", comparing.random_draws, "normals", first, first, first)
        self.refused("same seed", comparing.random_draws, "normals", first, second, second)
        self.refused("distributed", comparing.distributed, "normals", first * 1.2)
        self.refused("distributed", comparing.distributed, "normals", first * 0)
        self.refused("correlated", comparing.distributed, "normals", np.sort(first))
        self.refused("range", comparing.distributed, "uniforms", first)

    def test_statuses_get_their_names(self):
        generator = curand.Generator(libraries.load("curand"), 1)
        cause = self.refused("105 (CURAND_STATUS_LENGTH_NOT_MULTIPLE)", generator.draw, "normals", 3)
        self.assertEqual(cause, "curand-length")
        founding = curand.decoded(RuntimeError("curand error generating random normals 102\nApply node"))
        self.assertEqual(founding.cause, "out-of-memory")
        self.assertIn("CURAND_STATUS_ALLOCATION_FAILED", founding.detail)

    def assert_gradient(self, loss, values, gradient):
        """Against central differences."""
        values, expected = values.astype("float64"), np.zeros(values.shape)
        for index in np.ndindex(*values.shape):
            step = np.zeros(values.shape)
            step[index] = 1e-6
            expected[index] = (loss(values + step) - loss(values - step)) / 2e-6
        np.testing.assert_allclose(gradient, expected, atol=1e-5)

    def test_pooling_is_scipys(self):
        images, top = sample(0, 1, 2, 6, 8), sample(1, 1, 2, 3, 4)
        maxima, means = (
            reference.pool(images, 2, 2, 0, "max", top),
            reference.pool(images, 3, 2, 1, "average", top),
        )
        np.testing.assert_allclose(maxima[0], maximum_filter(images, (1, 1, 2, 2))[:, :, 1::2, 1::2])
        blurred = uniform_filter(images.astype("float64"), (1, 1, 3, 3), mode="constant")
        np.testing.assert_allclose(means[0], blurred[:, :, ::2, ::2])
        self.assert_gradient(
            lambda x: (reference.pool(x, 2, 2, 0, "max", top)[0] * top).sum(), images, maxima[1]
        )
        self.assert_gradient(
            lambda x: (reference.pool(x, 3, 2, 1, "average", top)[0] * top).sum(), images, means[1]
        )

    def test_softmax_is_scipys(self):
        scores, top, labels = sample(0, 3, 5), sample(1, 3, 5), np.array([4, 0, 0])
        np.testing.assert_allclose(reference.softmax(scores), softmax(scores, 1), atol=1e-6)
        self.assert_gradient(
            lambda x: (softmax(x, 1) * top).sum(), scores, reference.softmax_gradient(scores, top)
        )
        gradient = reference.cross_entropy(scores, labels)[1]
        self.assert_gradient(lambda x: -np.log(softmax(x, 1)[range(3), labels]).sum(), scores, gradient)

    def test_batchnorms_gradients(self):
        images, top, scale = sample(0, 2, 3, 2, 2), sample(1, 2, 3, 2, 2), sample(2, 1, 3, 1, 1)

        def loss(images, scale, shift):
            mean, variance = reference.channel_statistics(images)
            return (reference.normalise(images, scale, shift, mean, variance, 0.01) * top).sum()

        by_images, by_scale, by_shift = reference.batchnorm_gradients(images, scale, 0.01, top)
        self.assert_gradient(lambda x: loss(x, scale, 0), images, by_images)
        self.assert_gradient(lambda x: loss(images, x, 0), scale, by_scale)
        self.assert_gradient(lambda x: loss(images, scale, x), scale, by_shift)

    def test_the_recurrent_layers_gradients(self):
        table, weights, words = sample(0, 3, 4), sample(1, 4, 4), np.array([[0, 0], [2, 1], [0, 2]])

        def loss(table, weights):
            return (reference.recurrent_step(table, weights, words, 0)[0] ** 2).sum() / 2

        _, new_table, new_weights = reference.recurrent_step(table, weights, words, 1)
        self.assert_gradient(lambda x: loss(x, weights), table, table - new_table)
        self.assert_gradient(lambda x: loss(table, x), weights, weights - new_weights)

    def test_the_tolerances_tell_float32_from_tf32_and_tf32_from_bfloat16(self):
        images, filters = sample(6, 2, 64, 16, 16), sample(7, 64, 64, 3, 3)
        exact = reference.convolve(images, filters)

        def with_mantissa(bits):
            half = np.uint32(1 << (22 - bits))
            return reference.convolve(
                *[
                    ((a.view("uint32") + half) & ~(2 * half - 1).astype("uint32")).view("float32")
                    for a in (images, filters)
                ]
            )

        self.refused("wrong", comparing.compare, "", with_mantissa(10), exact, comparing.FLOAT32)
        comparing.compare("", with_mantissa(10), exact, comparing.TF32)
        self.refused("wrong", comparing.compare, "", with_mantissa(7), exact, comparing.TF32)
        self.refused("shape", comparing.compare, "", exact[1:], exact, comparing.TF32)


unittest.main()
