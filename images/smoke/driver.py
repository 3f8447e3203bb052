"""Asks NVIDIA's driver directly, so that a fault of the host is not taken for one of the stack."""

import ctypes
import glob
import hashlib
import json
import os
import sys

from smoke.evidence import Failed
from smoke.libraries import output_of, program
from smoke.text import decode

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_FAULTS_OF_A_CARD = ("SYSTEM_DRIVER_MISMATCH", "SYSTEM_NOT_READY", "COMPAT_NOT_SUPPORTED", "UNAVAILABLE")
_GRANULE = 2 << 20  # the driver hands out memory in multiples of this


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

    def capability(self, device):
        # type: (int) -> str
        parts = (_CAPABILITY_MAJOR, _CAPABILITY_MINOR)
        return "%d.%d" % tuple(self.integer("cuDeviceGetAttribute", part, device) for part in parts)

    def identity(self, device):
        # type: (int) -> str
        """Enough of a hash of the card's UUID to tell cards apart. Empty before the driver of CUDA 9.2."""
        uuid = ctypes.create_string_buffer(16)
        if not hasattr(self._library, "cuDeviceGetUuid") or self._library.cuDeviceGetUuid(uuid, device):
            return ""
        return hashlib.sha256(b"gpumatrix" + uuid.raw).hexdigest()[:12]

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

    def fill(self, room):
        # type: (int) -> int
        """Allocate until `room` bytes are free, or no more can be had. Return the free bytes."""
        free = self.memory()[0]
        size = free - room
        while size >= _GRANULE:
            try:
                self.allocate(size - size % _GRANULE)
            except Failed:
                size //= 2  # the free memory need not be one block
                continue
            before, free = free, self.memory()[0]
            size = min(size, free - room) if free < before else 0  # some drivers page to the host instead
        return free


def _release():
    # type: () -> str
    """The driver's own version, such as 550.54.14."""
    try:
        with open("/proc/driver/nvidia/version") as stream:
            words = stream.readline().split()
    except EnvironmentError:  # as under WSL
        beside_driver = ["/usr/lib/wsl/lib"] + os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        smi = program("nvidia-smi", beside_driver)
        query = ["--query-gpu=uuid,name,driver_version", "--format=csv,noheader"]
        words = output_of([smi] + query)[1].split() if smi else []
    return next((word for word in words if word[:3].isdigit() and "." in word), "")


def _is_fitted():
    # type: () -> bool
    """Whether the host has an NVIDIA card that the user has not hidden, whatever libcuda says."""
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1", "NoDevFiles"):
        return False
    smi = program("nvidia-smi")
    return bool(glob.glob("/dev/nvidia[0-9]*")) or bool(smi and "GPU 0:" in output_of([smi, "-L"])[1])


def describe(ordinal):
    # type: (int) -> dict[str, Any]
    """Return the card. `fault` says why it cannot be used, and `present` whether there is one at all."""
    card = {"fault": None, "present": True}  # type: dict[str, Any]
    try:
        driver = Driver()
        driver.call("cuInit", 0)
        device = driver.integer("cuDeviceGet", ordinal)
        name = ctypes.create_string_buffer(256)
        driver.call("cuDeviceGetName", name, len(name), device)
        version = driver.integer("cuDriverGetVersion")
        capability = driver.capability(device)
    except Failed as fault:
        if ordinal == 0 and (any(name in fault.detail for name in _FAULTS_OF_A_CARD) or _is_fitted()):
            return dict(
                card, fault="This host has an NVIDIA card, but it cannot be opened: %s." % fault.detail
            )
        absence = "A GPU was asked for, but none is visible to the suite: %s." % fault.detail
        return {"fault": absence, "present": False}
    card.update(name=decode(name.value), capability=capability, driver=_release(), id=driver.identity(device))
    card.update(cuda="%d.%d" % (version // 1000, version % 1000 // 10))
    try:
        driver.call("cuCtxCreate_v2", ctypes.byref(ctypes.c_void_p()), 0, device)
        card["free"], card["total"] = driver.memory()
    except Failed as fault:
        card["fault"] = "The card is busy or cannot be opened: %s." % fault.detail
    return card


def listing():
    # type: () -> list[tuple[str, str]]
    """Return the PCI address and the capability of each card, in CUDA's order."""
    driver, address, found = Driver(), ctypes.create_string_buffer(32), []
    driver.call("cuInit", 0)
    for index in range(driver.integer("cuDeviceGetCount")):
        device = driver.integer("cuDeviceGet", index)
        driver.call("cuDeviceGetPCIBusId", address, len(address), device)
        found.append((decode(address.value), driver.capability(device)))
    return found


if __name__ == "__main__":  # a driver that has been started cannot be stopped, and may hang or crash
    print(json.dumps(describe(int(sys.argv[1])) if sys.argv[1:] else listing()))
