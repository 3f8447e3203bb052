"""Lists the GPU code in a library from its fat binary headers.

cuobjdump unpacks every entry to do the same, which takes it seconds for cuBLAS or cuDNN.
"""

import mmap
import struct

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_FATBIN_MAGIC = 0xBA55ED50
_KINDS = {1: "PTX", 2: "ELF"}
_SUFFIXES = ((0x100000, "a"), (0x200000, "f"))  # code for one chip, or for one family


def _fatbin_section(data):
    # type: (Any) -> tuple[int, int]
    """The start and the end of .nv_fatbin; they are equal if there is none."""
    if data[:6] != b"\x7fELF\x02\x01":
        raise ValueError("not a 64-bit little-endian ELF file")
    table, entry_size, count, names_index = struct.unpack_from("<Q10xHHH", data, 0x28)
    sections = [struct.unpack_from("<I20xQQ", data, table + index * entry_size) for index in range(count)]
    names = sections[names_index][1]
    for name, start, size in sections:
        if data[names + name : names + name + 11] == b".nv_fatbin\0":
            return start, start + size
    return 0, 0


def _entries(data):
    # type: (Any) -> set[tuple[str, str]]
    found = set()
    position, section_end = _fatbin_section(data)
    while position + 16 <= section_end:
        magic, header, size = struct.unpack_from("<I2xHQ", data, position)
        if magic == 0:  # padding between containers
            position += 8
            continue
        if magic != _FATBIN_MAGIC or header < 16:
            raise ValueError("not a fat binary")
        position, end = position + header, position + header + size
        while position < end:
            kind, header, size, arch, flags = struct.unpack_from("<H2xIQ12xI8xQ", data, position)
            if header < 48:
                raise ValueError("not an entry of a fat binary")
            if kind in _KINDS:
                found.add((_KINDS[kind], str(arch) + "".join(s for bit, s in _SUFFIXES if flags & bit)))
            position += header + size
        position += -position % 8
    return found


def entries(path):
    # type: (str) -> set[tuple[str, str]] | None
    """Pairs such as ("ELF", "80") and ("PTX", "90"), or None for a layout that is not understood."""
    try:
        with open(path, "rb") as stream:
            data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        try:
            return _entries(data)
        finally:
            data.close()
    except (EnvironmentError, ValueError, IndexError, OverflowError, struct.error):
        return None
