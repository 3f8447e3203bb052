"""The suite's references and its use of cuRAND, held against SciPy and the real library."""

import unittest

import numpy as np
from scipy.signal import convolve2d

from smoke import curand, libraries, reference
from smoke.driver import Driver
from smoke.evidence import Failed


class Values(unittest.TestCase):
    def refused(self, words, function, *arguments):
        with self.assertRaises(Failed) as caught:
            function(*arguments)
        self.assertIn(words, caught.exception.detail)
        return caught.exception.cause

    def test_convolution_is_scipys(self):
        images, filters = reference.sample(0, 2, 3, 6, 7), reference.sample(1, 4, 3, 3, 3)
        expected = [[sum(convolve2d(a, b, "same") for a, b in zip(i, f)) for f in filters] for i in images]
        np.testing.assert_allclose(reference.convolve(images, filters), expected, atol=1e-5)

    def test_bad_generators_are_refused(self):
        state = np.random.RandomState(0)
        first, second = state.randn(2, 16384)
        reference.random_draws("normals", first, second, first)
        self.refused("repeats", reference.random_draws, "normals", first, first, first)
        self.refused("same seed", reference.random_draws, "normals", first, second, second)
        self.refused("distributed", reference.distributed, "normals", first * 1.2)
        self.refused("distributed", reference.distributed, "normals", first * 0)
        self.refused("correlated", reference.distributed, "normals", np.sort(first))
        self.refused("range", reference.distributed, "uniforms", first)

    def test_statuses_get_their_names(self):
        generator = curand.Generator(libraries.load("curand"), 1)
        cause = self.refused("105 (CURAND_STATUS_LENGTH_NOT_MULTIPLE)", generator.draw, "normals", 3)
        self.assertEqual(cause, "curand-length")
        founding = curand.decoded(RuntimeError("curand error generating random normals 102\nApply node"))
        self.assertEqual(founding.cause, "out-of-memory")
        self.assertIn("CURAND_STATUS_ALLOCATION_FAILED", founding.detail)

    def test_a_draw_through_the_drivers_memory(self):
        """The stand-in driver's memory is the host's, so the host generator can fill it."""
        library = libraries.load("curand")
        library.curandCreateGenerator = library.curandCreateGeneratorHost
        through_driver = curand.Generator(library, 5, Driver()).draw("normals", 1000)
        np.testing.assert_array_equal(through_driver, curand.Generator(library, 5).draw("normals", 1000))


unittest.main()
