"""Three arms of a spiral, to be told apart."""

import numpy


def spiral(points, seed):
    random = numpy.random.RandomState(seed)
    labels, radius = random.randint(0, 3, points), random.uniform(0.1, 1, points)
    angle = labels * 2 * numpy.pi / 3 + 4 * radius + random.normal(0, 0.15, points)
    inputs = numpy.stack([radius * numpy.cos(angle), radius * numpy.sin(angle)], 1)
    return inputs.astype("float32"), labels.astype("int32")
