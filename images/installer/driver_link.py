"""Writes a `libcuda.so` that holds no code, and only makes the loader open the host's `libcuda.so.1`.

libgpuarray opens the driver as `libcuda.so`, and some hosts (WSL, older CDI specs, mounted drivers) have
only the versioned name. A symbolic link cannot serve: the driver's folder differs from host to host, and
is unknown while an image is built. `dlsym` searches a library's dependencies, so this one finds every
function of the driver, wherever the loader finds that.

A second form only bears the driver's name. `-lcuda` links against it where there is no driver, as in a build.
"""

import struct

_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
NEEDED, SONAME = 1, 14
_DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 4, 5, 6, 10, 11
_ET_DYN, _EM_X86_64, _READ_WRITE = 3, 62, 6
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SHT_STRTAB, _SHT_DYNAMIC, _SHT_DYNSYM, _SHF_ALLOC = 3, 6, 11, 2


def library(tag: int) -> bytes:
    """Return an x86-64 ELF shared library whose only content is the name libcuda.so.1, under this tag."""
    hashes = struct.pack("<4I", 1, 1, 0, 0)  # one bucket and one chain, both empty
    symbols = bytes(24)  # the null symbol
    strings = b"\0libcuda.so.1\0.dynstr\0.dynsym\0.dynamic\0".ljust(48, b"\0")
    hashes_at = _HEADER.size + 3 * _SEGMENT.size
    symbols_at = hashes_at + len(hashes)
    strings_at = symbols_at + len(symbols)
    dynamic_at = strings_at + len(strings)
    tags = {
        tag: 1,
        _DT_HASH: hashes_at,
        _DT_SYMTAB: symbols_at,
        _DT_SYMENT: len(symbols),
        _DT_STRTAB: strings_at,
        _DT_STRSZ: len(strings),
    }
    dynamic = b"".join(struct.pack("<QQ", *entry) for entry in [*tags.items(), (0, 0)])

    def segment(kind: int, start: int, size: int, alignment: int) -> bytes:
        return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)

    def section(name: bytes, kind: int, start: int, content: bytes, info: int, entry: int) -> bytes:
        """Only a linker reads these. Section 1 holds all the strings."""
        place = start, start, len(content)
        return _SECTION.pack(strings.index(name), kind, _SHF_ALLOC, *place, bool(entry), info, 8, entry)

    sections = [
        bytes(_SECTION.size),
        section(b".dynstr", _SHT_STRTAB, strings_at, strings, 0, 0),
        section(b".dynsym", _SHT_DYNSYM, symbols_at, symbols, 1, len(symbols)),
        section(b".dynamic", _SHT_DYNAMIC, dynamic_at, dynamic, 0, 16),
    ]
    identity = b"\x7fELF\x02\x01\x01"  # 64-bit, little-endian, version 1
    tables = _HEADER.size, dynamic_at + len(dynamic)
    sizes = _HEADER.size, _SEGMENT.size, 3, _SECTION.size, len(sections)
    header = _HEADER.pack(identity, _ET_DYN, _EM_X86_64, 1, 0, *tables, 0, *sizes, 1)
    segments = [
        segment(_PT_LOAD, 0, dynamic_at + len(dynamic), 4096),
        segment(_PT_DYNAMIC, dynamic_at, len(dynamic), 8),
        segment(_PT_GNU_STACK, 0, 0, 16),  # without it the loader would make the stack executable
    ]
    return b"".join([header, *segments, hashes, symbols, strings, dynamic, *sections])
