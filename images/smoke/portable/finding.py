"""Finds a host's CUDA and cuDNN, in system folders or NVIDIA's wheels."""

import glob
import os
import re

from smoke.libraries import output_of, program

_LIBRARY_FOLDERS = ("", "lib64", "lib", "lib/x86_64-linux-gnu", "targets/x86_64-linux/lib")
_HEADER_FOLDERS = ("include", "include/x86_64-linux-gnu", "targets/x86_64-linux/include")
_VARIABLES = ("CUDA_ROOT", "CUDA_HOME", "CUDA_PATH", "CUDNN_PATH", "CUDNN_ROOT", "CONDA_PREFIX")
_CUDA_LIBRARIES = re.compile(r"lib(nvrtc|nvrtc-builtins|cublas|cublasLt|curand|cudart|nvJitLink)\.so[.\d]*$")
_CUDNN_LIBRARIES = re.compile(r"libcudnn\w*\.so[.\d]*$")
_CUDA_HEADERS = ("cuda_runtime.h", "crt/host_config.h")


class Missing(Exception):
    pass


def _numbers(name):
    # type: (str) -> list[int]
    return [int(part) for part in re.findall(r"\d+", name)]


class Source(object):
    """A toolkit's folder, a prefix such as /usr, or a folder of wheels with one subfolder per library."""

    def __init__(self, root):
        # type: (str) -> None
        self.root = os.path.abspath(root)
        wheels = self.root if os.path.basename(self.root) == "nvidia" else os.path.join(self.root, "nvidia")
        parts = sorted(os.listdir(wheels)) if os.path.isdir(wheels) else []
        self._prefixes = [self.root] + [os.path.join(wheels, part) for part in parts]

    def _folders(self, names):
        # type: (tuple[str, ...]) -> list[str]
        paths = [os.path.join(prefix, name) for prefix in self._prefixes for name in names]
        return [path for path in paths if os.path.isdir(path) and os.access(path, os.R_OK)]

    def libraries(self, pattern):
        # type: (re.Pattern[str]) -> dict[str, str]
        """Files by name, with the unversioned names that Theano opens and wheels lack."""
        found = {}  # type: dict[str, str]
        for folder in self._folders(_LIBRARY_FOLDERS):
            for name in filter(pattern.match, os.listdir(folder)):
                if os.path.exists(os.path.join(folder, name)):
                    found.setdefault(name, os.path.join(folder, name))
        for name in sorted(found, key=_numbers, reverse=True):
            found.setdefault(name.split(".so")[0] + ".so", found[name])
        return found

    def header_folder(self, header):
        # type: (str) -> str | None
        folders = self._folders(_HEADER_FOLDERS)
        return next((folder for folder in folders if os.path.isfile(os.path.join(folder, header))), None)


def _site_packages():
    # type: () -> list[str]
    python = program("python3") or program("python")
    status, listing = (
        output_of([python, "-c", "import sys; print('\\n'.join(sys.path))"]) if python else (1, "")
    )
    return [] if status else [path for path in listing.splitlines() if os.path.isdir(path + "/nvidia")]


def usual_places():
    # type: () -> list[str]
    """What the user's environment names, then the system's folders, then the wheels of its Python."""
    roots = [os.environ.get(name, "") for name in _VARIABLES]
    nvcc = program("nvcc")
    roots += [os.path.dirname(os.path.dirname(os.path.realpath(nvcc)))] if nvcc else []
    loader = [path.rstrip("/") for path in os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    roots += [os.path.dirname(path) for path in loader if not path.endswith("stubs")]
    roots += ["/usr/local/cuda"] + sorted(glob.glob("/usr/local/cuda-*"), key=_numbers, reverse=True)
    roots += ["/opt/cuda", "/usr/local", "/usr"] + _site_packages()
    return [root for index, root in enumerate(roots) if os.path.isdir(root) and root not in roots[:index]]


def _first(sources, pattern, libraries, header, what, option):
    # type: (list[Source], re.Pattern[str], tuple[str, ...], str | None, str, str) -> Source
    lacks = []
    for source in sources:
        absent = [name for name in libraries if name not in source.libraries(pattern)]
        absent += [header] if header and not source.header_folder(header) else []
        if not absent:
            return source
        lacks.append("\n  %s lacks %s" % (source.root, ", ".join(absent)))
    raise Missing("No whole %s was found. Name its folder with %s.%s" % (what, option, "".join(lacks)))


class Found(object):
    def __init__(self):
        # type: () -> None
        self.libraries = {}  # type: dict[str, str]
        self.headers = []  # type: list[str]
        self.roots = {}  # type: dict[str, str]

    def add_cuda(self, places):
        # type: (list[str]) -> None
        needed = ("libnvrtc.so", "libcublas.so", "libcurand.so")
        source = _first(list(map(Source, places)), _CUDA_LIBRARIES, needed, None, "CUDA toolkit", "--cuda")
        self.libraries.update(source.libraries(_CUDA_LIBRARIES))
        self.roots["CUDA"] = source.root

    def add_cudnn(self, places, others):
        # type: (list[str], list[str]) -> None
        """cudnn.h includes CUDA's headers. Wheels split those, so `others` may supply what is lacking."""
        source = _first(
            list(map(Source, places)), _CUDNN_LIBRARIES, ("libcudnn.so",), "cudnn.h", "cuDNN", "--cudnn"
        )
        headers = [str(source.header_folder("cudnn.h"))]
        for header in _CUDA_HEADERS:
            holders = list(map(Source, [self.roots["CUDA"]] + others))
            holder = _first(holders, _CUDA_LIBRARIES, (), header, "set of CUDA headers", "--cuda")
            headers.append(str(holder.header_folder(header)))
        self.libraries.update(source.libraries(_CUDNN_LIBRARIES))
        self.headers, self.roots["cuDNN"] = headers, source.root
