"""python cuda_devices.py: prints the PCI address and capability of each card, in CUDA's order, as JSON.

It is a program of its own, since a driver that has been started cannot be stopped, and may hang or crash.
"""

import ctypes
import json

_MAJOR, _MINOR = 75, 76  # the attributes that hold the compute capability


def main() -> None:
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            raise SystemExit(f"{name} returned {status}")

    def number(name: str, *arguments: object) -> int:
        value = ctypes.c_int()
        call(name, ctypes.byref(value), *arguments)
        return value.value

    call("cuInit", 0)
    found = []
    for index in range(number("cuDeviceGetCount")):
        device, address = number("cuDeviceGet", index), ctypes.create_string_buffer(32)
        call("cuDeviceGetPCIBusId", address, len(address), device)
        major, minor = (number("cuDeviceGetAttribute", which, device) for which in (_MAJOR, _MINOR))
        found.append([address.value.decode(), f"{major}.{minor}"])
    print(json.dumps(found))


if __name__ == "__main__":
    main()
