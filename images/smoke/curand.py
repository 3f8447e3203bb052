"""cuRAND through ctypes: its host generator where there is no card, and Theano 1.0 has no op for it."""

import ctypes
import re

from smoke.evidence import Failed

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.driver import Driver  # noqa: F401

_PSEUDO_DEFAULT = 100
_STATUSES = {
    100: ("VERSION_MISMATCH", None),
    101: ("NOT_INITIALIZED", None),
    102: ("ALLOCATION_FAILED", "out-of-memory"),
    103: ("TYPE_ERROR", None),
    104: ("OUT_OF_RANGE", None),
    105: ("LENGTH_NOT_MULTIPLE", "curand-length"),
    106: ("DOUBLE_PRECISION_REQUIRED", "arch-mismatch"),
    201: ("LAUNCH_FAILURE", "launch-failure"),
    202: ("PREEXISTING_FAILURE", "launch-failure"),
    203: ("INITIALIZATION_FAILED", None),
    204: ("ARCH_MISMATCH", "arch-mismatch"),
    999: ("INTERNAL_ERROR", None),
}


def failure(what, status):
    # type: (str, int) -> Failed
    name, cause = _STATUSES.get(status, ("UNKNOWN", None))
    return Failed("%s %d (CURAND_STATUS_%s)" % (what, status, name), cause, lasting=False)


def decoded(error):
    # type: (Exception) -> Exception
    """The old backend reports a status by its number alone."""
    found = re.search(r"(curand error generating random normals) (\d+)", str(error))
    return failure(found.group(1), int(found.group(2))) if found else error


class Generator(object):
    """With a `driver` it draws on the card, in the current context; without one, on the host."""

    def __init__(self, library, seed, driver=None):
        # type: (ctypes.CDLL, int, Driver | None) -> None
        self._library, self._driver = library, driver
        self._handle = ctypes.c_void_p()
        create = "curandCreateGenerator" if driver else "curandCreateGeneratorHost"
        self._call(create, ctypes.byref(self._handle), _PSEUDO_DEFAULT)
        self._call("curandSetPseudoRandomGeneratorSeed", self._handle, ctypes.c_ulonglong(seed))

    def _call(self, name, *arguments):
        # type: (str, *Any) -> None
        status = getattr(self._library, name)(*arguments)
        if status:
            raise failure(name + " returned", status)

    def _fill(self, kind, pointer, count):
        # type: (str, Any, int) -> None
        arguments = [self._handle, pointer, ctypes.c_size_t(count)]
        if kind == "normals":
            self._call("curandGenerateNormal", *(arguments + [ctypes.c_float(0), ctypes.c_float(1)]))
        else:
            self._call("curandGenerateUniform", *arguments)

    def draw(self, kind, count):
        # type: (str, int) -> Any
        import numpy as np

        values = np.full(count, np.nan, dtype="float32")
        host, size = ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(values.nbytes)
        if not self._driver:
            self._fill(kind, host, count)
            return values
        pointer = self._driver.allocate(values.nbytes)
        # NaN first: memory that is handed out again may still hold an earlier draw.
        self._driver.call("cuMemcpyHtoD_v2", pointer, host, size)
        self._fill(kind, pointer, count)
        self._driver.call("cuCtxSynchronize")
        self._driver.call("cuMemcpyDtoH_v2", host, pointer, size)
        self._driver.call("cuMemFree_v2", pointer)
        return values
