"""Builds the card's library and translated kernels with the host's g++, and keeps both for later runs."""

import hashlib
import os
import shutil
import socketserver
import subprocess
import tempfile
from pathlib import Path

import ptx

SOURCES = Path(__file__).resolve().with_name("card")
CACHE = Path(os.environ.get("SIM_CACHE") or SOURCES.parents[2] / ".nox" / "simcard")
_SHARED = ["-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing", "-static-libgcc"]
# Its own copy of the C++ library, since it is loaded into processes that have an older one.
_CARD = ["-O2", "-Wall", "-static-libstdc++", "-Wl,-soname,libcuda.so.1"]
_KERNEL = ["-O1", "-w", "-fwrapv", "-ffp-contract=off", "-frounding-math", "-fno-exceptions", f"-I{SOURCES}"]


class CompileError(Exception):
    pass


def _build(name, content, arguments, source=None):
    """The library that g++ makes of these arguments. `content` is all that it depends on beside them."""
    library = CACHE / f"{name}-{hashlib.sha256(repr((content, arguments)).encode()).hexdigest()[:24]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            command = ["g++", *_SHARED, *arguments, "-o", f"{scratch}/built.so"]
            done = subprocess.run(command, input=source, capture_output=True, text=True)
            if done.returncode:
                raise CompileError(done.stderr)
            os.replace(f"{scratch}/built.so", library)
    return library


def card_library():
    files = sorted(SOURCES.iterdir())
    arguments = [*_CARD, f"-Wl,--version-script={SOURCES}/exports.map"]
    arguments += [str(file) for file in files if file.suffix == ".cpp"]
    return _build("card", [file.read_bytes() for file in files], arguments)


def kernel_library(module, kernel):
    source = ptx.to_cpp(module, kernel)
    return _build(
        "kernel", (source, (SOURCES / "kernel.h").read_bytes()), [*_KERNEL, "-x", "c++", "-"], source
    )


class Translator(socketserver.ThreadingUnixStreamServer):
    """Answers the card's requests for kernels, on a socket that containers can reach too."""

    daemon_threads = True

    def __init__(self, folder):
        super().__init__(str(folder / "translator"), _Request)
        (folder / "translator").chmod(0o666)
        self.folder = folder


class _Request(socketserver.StreamRequestHandler):
    def handle(self):
        kernel, _, module = self.rfile.read().decode().partition("\n")
        try:
            library = kernel_library(module, kernel)
            copy = self.server.folder / library.name
            if not copy.exists():
                partial = copy.with_suffix(f".{id(self)}")
                shutil.copy(library, partial)
                partial.chmod(0o755)
                partial.replace(copy)
            answer = str(copy)
        except ptx.Unmodelled as what:
            answer = str(what)
        except CompileError as error:
            answer = f"what g++ refuses ({next(line for line in str(error).splitlines() if 'error' in line)})"
        self.wfile.write(answer.encode())
