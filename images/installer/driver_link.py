"""Writes a `libcuda.so` that holds no code, and only makes the loader open the host's `libcuda.so.1`.

libgpuarray opens the driver as `libcuda.so`, and some hosts (WSL, older CDI specs, mounted drivers) have
only the versioned name. A symbolic link cannot serve: the driver's folder differs from host to host, and
is unknown while an image is built. `dlsym` searches a library's dependencies, so this one finds every
function of the driver, wherever the loader finds that.
"""

import struct

_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 1, 4, 5, 6, 10, 11
_ET_DYN, _EM_X86_64, _READ_WRITE = 3, 62, 6
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")


def library() -> bytes:
    """Return an x86-64 ELF shared library whose only content is a dependency on libcuda.so.1."""
    hashes = struct.pack("<4I", 1, 1, 0, 0)  # one bucket and one chain, both empty
    symbols = bytes(24)  # the null symbol
    strings = b"\0libcuda.so.1\0".ljust(16, b"\0")
    hashes_at = _HEADER.size + 3 * _SEGMENT.size
    symbols_at = hashes_at + len(hashes)
    strings_at = symbols_at + len(symbols)
    dynamic_at = strings_at + len(strings)
    tags = {
        _DT_NEEDED: 1,
        _DT_HASH: hashes_at,
        _DT_SYMTAB: symbols_at,
        _DT_SYMENT: len(symbols),
        _DT_STRTAB: strings_at,
        _DT_STRSZ: len(strings),
    }
    dynamic = b"".join(struct.pack("<QQ", *tag) for tag in [*tags.items(), (0, 0)])

    def segment(kind: int, start: int, size: int, alignment: int) -> bytes:
        return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)

    identity = b"\x7fELF\x02\x01\x01"  # 64-bit, little-endian, version 1
    header = _HEADER.pack(
        identity, _ET_DYN, _EM_X86_64, 1, 0, _HEADER.size, 0, 0, _HEADER.size, _SEGMENT.size, 3, 0, 0, 0
    )
    segments = [
        segment(_PT_LOAD, 0, dynamic_at + len(dynamic), 4096),
        segment(_PT_DYNAMIC, dynamic_at, len(dynamic), 8),
        segment(_PT_GNU_STACK, 0, 0, 16),  # without it the loader would make the stack executable
    ]
    return b"".join([header, *segments, hashes, symbols, strings, dynamic])
