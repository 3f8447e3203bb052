"""python landlock.py FOLDER... -- COMMAND...: becomes a command that the kernel lets write only there.

The command's variables come as JSON in GPUMATRIX_CONFINED, since this Python may need the host's to start.
"""

import ctypes
import json
import os
import struct
import sys
from glob import glob

VARIABLES = "GPUMATRIX_CONFINED"
SHARED_MEMORY = "/dev/shm"  # multiprocessing keeps its locks there
FIRST_TO_GUARD_TRUNCATION = 3
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38
_WRITE_FILE, _REMOVE_OR_MAKE, _REFER, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14
# CUDA names its threads through /proc, and does not start if it cannot.
_FILES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts", "/dev/dxg", "/dev/nvidia*", "/proc")


def _call(number: int, *arguments: bytes | int | None) -> int:
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in (number, *arguments)]
    if (result := ctypes.CDLL(None, use_errno=True).syscall(*words)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def version() -> int:
    """Return the version of this kernel's Landlock, or 0 if it has none."""
    try:
        return _call(_CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def _restrict(folders: list[str]) -> None:
    writing = _WRITE_FILE | _TRUNCATE * (version() >= FIRST_TO_GUARD_TRUNCATION)
    changing = writing | _REMOVE_OR_MAKE | _REFER * (version() >= 2)
    rules = _call(_CREATE_RULESET, struct.pack("=Q", changing), 8, 0)
    allowed = {path: writing for pattern in _FILES for path in glob(pattern)}
    for path, rights in (allowed | dict.fromkeys([*folders, *glob(SHARED_MEMORY)], changing)).items():
        _call(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, os.open(path, os.O_PATH)), 0)
    ctypes.CDLL(None).prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    _call(_RESTRICT_SELF, rules, 0)


if __name__ == "__main__":
    end = sys.argv.index("--")
    _restrict(sys.argv[1:end])
    os.execve(sys.argv[end + 1], sys.argv[end + 1 :], json.loads(os.environ[VARIABLES]))
