"""Rewrites a pickle so that it names no GPU backend. Nothing in it is loaded, so none of its code runs."""

import pickle
import pickletools
import re
from collections import Counter
from collections.abc import Iterator
from io import BufferedReader
from typing import BinaryIO, NamedTuple

_GPU = r"theano\.(gpuarray|sandbox\.(cuda|gpuarray))\b[\w.]*"
# By module and name, with what images/installer/gpumatrix_weights.py has for it. The first match counts.
_STAND_INS = {
    rf"{_GPU} (GpuArray|CudaNdarray)_unpickler": "array",
    rf"{_GPU} (GpuArray|CudaNdarray)Type": "Type",
    rf"{_GPU} (GpuArray|CudaNdarray)SharedVariable": "Shared",
    rf"{_GPU} (GpuArray|CudaNdarray)(Variable|Constant)": "Variable",
    rf"{_GPU} HostFromGpu": "ToHost",
    rf"{_GPU} \w+|theano\.sandbox\.\w+ (GPUA?_|Gpu)\w+": "Op",
    r"theano\.(gof\.graph|graph\.basic) Apply": "Apply",
    r"theano\.compile\.[\w.]+ _constructor_Function(Maker)?": "function",
}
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


def convert(source: BufferedReader, target: BinaryIO) -> Counter[str]:
    """Copy a file of pickles, and count the stand-ins that were put in. Raise ValueError if it is none."""
    used, memo, last = Counter[str](), dict[int, bytes](), [b"", b""]
    for name, head, argument in _steps(source):
        # From protocol 4, a module and a name are the last two strings, which may come from the memo.
        found = argument.split() if name == "GLOBAL" else last if name == "STACK_GLOBAL" else []
        text = b" ".join(found).decode("latin-1")
        if stand_in := next((new for old, new in _STAND_INS.items() if re.fullmatch(old, text)), None):
            used[stand_in] += 1
            head = pickle.POP * 2 * (name == "STACK_GLOBAL") + pickle.GLOBAL
            argument = f"gpumatrix_weights\n{stand_in}\n".encode()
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
    return used
