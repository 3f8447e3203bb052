"""Rewrites a pickle so that it names no GPU backend. Nothing in it is loaded, so none of its code runs."""

import pickle
import pickletools
import re
from collections.abc import Iterator
from io import BufferedReader
from typing import BinaryIO, NamedTuple

_GPU = re.compile(rb"theano\.(gpuarray|sandbox\.(cuda|gpuarray))\b")
_FIND = b"cgpumatrix_weights\nfind\n(V%s\nV%s\ntR"  # a call of images/installer/gpumatrix_weights.py
_LENGTHS = {  # the bytes that give an argument's length
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_CHUNK = 1 << 24


class _Step(NamedTuple):
    name: str
    head: bytes  # the opcode, and its argument's length
    argument: bytes


def _exactly(stream: BufferedReader, size: int) -> bytes:
    """Read in pieces, since a damaged file can claim any size."""
    pieces = []
    while size > 0:
        if not (piece := stream.read(min(size, _CHUNK))):
            raise ValueError("it ends too soon")
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def _steps(stream: BufferedReader) -> Iterator[_Step]:
    """Yield the opcodes of each pickle in a file. pickletools itself refuses Python 2's strings of bytes."""
    name = ""
    while code := stream.read(1):
        if not (opcode := _OPCODES.get(code)):
            raise ValueError(f"byte {stream.tell() - 1} is no opcode")
        name, size = opcode.name, opcode.arg.n if opcode.arg else 0
        if size == pickletools.UP_TO_NEWLINE:
            yield _Step(
                name, code, stream.readline() + (stream.readline() if name in ("GLOBAL", "INST") else b"")
            )
        else:
            length = _exactly(stream, _LENGTHS.get(size, 0))
            yield _Step(
                name, code + length, _exactly(stream, int.from_bytes(length, "little") if length else size)
            )
    if name != "STOP":
        raise ValueError("it ends too soon")


def convert(source: BufferedReader, target: BinaryIO) -> bool:
    """Copy a file of pickles, and return whether it names a GPU backend. Raise ValueError if it is none."""
    has_gpu, memo, last = False, dict[int, bytes](), [b"", b""]
    for name, head, argument in _steps(source):
        # From protocol 4, a module and a name are the last two strings, which may come from the memo.
        found = argument.split() if name == "GLOBAL" else last if name == "STACK_GLOBAL" else []
        if re.fullmatch(rb"theano(\.\w+)* \w+", b" ".join(found)):
            has_gpu |= bool(_GPU.match(found[0]))
            head, argument = pickle.POP * 2 * (name == "STACK_GLOBAL"), _FIND % tuple(found)
        if name != "FRAME":  # which is optional, and would have the wrong length
            target.write(head + argument)
        if name == "MEMOIZE":
            memo[len(memo)] = last[1]
        elif name in ("BINGET", "LONG_BINGET"):
            last = [last[1], memo.get(int.from_bytes(argument, "little"), b"")]
        elif name == "STOP":
            memo.clear()
        elif name != "FRAME":
            last = [last[1], argument if name == "SHORT_BINUNICODE" else b""]
    return has_gpu
