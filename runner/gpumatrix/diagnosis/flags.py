"""Spells Theano's flags in a piece of advice as the user's release does."""

import re

from gpumatrix import catalog
from gpumatrix.util.versions import series

_FLAG = re.compile(
    r"(?<![\w./])(dnn|gcc|blas|cuda|gpuarray|experimental)"
    r"\.(enabled|\w+_path|\w+flags|root|preallocate|unpickle_gpu_on_cpu)\b"
)


def spell_flags(text: str, theano: str) -> str:
    """Return the text with its flags spelled for this version of Theano: dnn.enabled, or dnn__enabled."""
    separator = catalog.load().theano_named(series(theano)).flag_separator
    return _FLAG.sub(rf"\1{separator}\2", text)
