"""Asks NVIDIA's driver directly, so that a fault of the host is not taken for one of the stack."""

import ctypes
import json
import sys

from smoke.evidence import Failed
from smoke.text import decode

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


class Driver(object):
    def __init__(self):
        # type: () -> None
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise Failed("the driver's library cannot be loaded (%s)" % error, "no-gpu-visible")

    def call(self, name, *arguments):
        # type: (str, *Any) -> None
        status = getattr(self._library, name)(*arguments)
        if status:
            label = ctypes.c_char_p()
            self._library.cuGetErrorName(status, ctypes.byref(label))
            detail = "%s returned %d (%s)" % (name, status, decode(label.value or "unknown"))
            raise Failed(detail, "out-of-memory" if status == 2 else None, lasting=False)

    def integer(self, name, *arguments):
        # type: (str, *Any) -> int
        value = ctypes.c_int()
        self.call(name, ctypes.byref(value), *arguments)
        return value.value

    def memory(self):
        # type: () -> tuple[int, int]
        """Free and total bytes, in the current context."""
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        self.call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        return free.value, total.value

    def allocate(self, size):
        # type: (int) -> ctypes.c_uint64
        pointer = ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(size))
        return pointer


def _release():
    # type: () -> str
    """The driver's own version, such as 550.54.14."""
    try:
        with open("/proc/driver/nvidia/version") as stream:
            words = stream.readline().split()
    except EnvironmentError:
        return ""
    return next((word for word in words if word[:3].isdigit() and "." in word), "")


def describe(ordinal):
    # type: (int) -> dict[str, Any]
    """The card, with `fault` set where the host keeps it from being used."""
    card = {"fault": None}  # type: dict[str, Any]
    try:
        driver = Driver()
        driver.call("cuInit", 0)
        device = driver.integer("cuDeviceGet", ordinal)
        name = ctypes.create_string_buffer(256)
        driver.call("cuDeviceGetName", name, len(name), device)
        version = driver.integer("cuDriverGetVersion")
        capability = [
            driver.integer("cuDeviceGetAttribute", part, device)
            for part in (_CAPABILITY_MAJOR, _CAPABILITY_MINOR)
        ]
    except Failed as fault:
        return {"fault": "A GPU was asked for, but none is visible to the suite: %s." % fault.detail}
    card.update(name=decode(name.value), capability="%d.%d" % tuple(capability), driver=_release())
    card.update(cuda="%d.%d" % (version // 1000, version % 1000 // 10))
    try:
        driver.call("cuCtxCreate_v2", ctypes.byref(ctypes.c_void_p()), 0, device)
        card["free"], card["total"] = driver.memory()
    except Failed as fault:
        card["fault"] = "The card is busy or cannot be opened: %s." % fault.detail
    return card


if __name__ == "__main__":
    print(json.dumps(describe(int(sys.argv[1]))))
