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


def _wheels(root):
    # type: (str) -> list[str]
    """Return the folders of NVIDIA's wheels, given one of them, `nvidia`, a site-packages or a venv."""
    holders = [path for path in (root, os.path.dirname(root)) if os.path.basename(path) == "nvidia"]
    holders.append(os.path.join(root, "nvidia"))
    for lib in (os.path.join(root, name) for name in ("lib", "lib64")):
        pythons = sorted(os.listdir(lib)) if os.path.isdir(lib) and os.access(lib, os.R_OK) else []
        holders += [
            os.path.join(lib, name, "site-packages/nvidia") for name in pythons if name[:6] == "python"
        ]
    folders = [os.path.join(h, name) for h in holders if os.path.isdir(h) for name in sorted(os.listdir(h))]
    # From CUDA 13 a release has one folder. It comes first, so that no older wheel beside it is mixed in.
    whole = [folder for folder in folders if re.match(r"cu\d+$", os.path.basename(folder))]
    return sorted(whole, key=_numbers, reverse=True) + [folder for folder in folders if folder not in whole]


class Source(object):
    """A toolkit's folder, a prefix such as /usr, or a place that has NVIDIA's wheels."""

    def __init__(self, root):
        # type: (str) -> None
        self.root = os.path.abspath(root)
        self._prefixes = [self.root] + _wheels(self.root)

    def toolkit(self):
        # type: () -> str | None
        """Return the folder that has bin/nvcc."""
        return next((p for p in self._prefixes if os.access(os.path.join(p, "bin/nvcc"), os.X_OK)), None)

    def release(self):
        # type: () -> list[int]
        """Return the toolkit's major and minor version, or nothing if it does not show."""
        toolkit = self.toolkit()
        names = " ".join(sorted(self.libraries(_CUDA_LIBRARIES)))
        found = re.search(r"libnvrtc-builtins\.so\.(\d+\.\d+)", names) or (
            toolkit and re.search(r"release (\d+\.\d+)", output_of([toolkit + "/bin/nvcc", "--version"])[1])
        )
        return _numbers(found.group(1)) if found else []

    def _folders(self, names):
        # type: (tuple[str, ...]) -> list[str]
        paths = [os.path.join(prefix, name) for prefix in self._prefixes for name in names]
        return [path for path in paths if os.path.isdir(path) and os.access(path, os.R_OK)]

    def libraries(self, pattern):
        # type: (re.Pattern[str]) -> dict[str, str]
        """Files by name, with the unversioned names that Theano opens and wheels lack."""
        found = {}  # type: dict[str, str]
        for folder in self._folders(_LIBRARY_FOLDERS):
            names = [
                n for n in os.listdir(folder) if pattern.match(n) and os.path.exists(os.path.join(folder, n))
            ]
            for name in sorted(names, key=lambda name: (name.endswith(".so"), _numbers(name)), reverse=True):
                for known_as in (name, name.split(".so")[0] + ".so"):
                    found.setdefault(known_as, os.path.join(folder, name))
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
    roots += ["/opt/cuda", "/usr/local", "/usr", os.environ.get("VIRTUAL_ENV", "")] + _site_packages()
    return [root for index, root in enumerate(roots) if os.path.isdir(root) and root not in roots[:index]]


def _first(sources, pattern, libraries, header, what, option, with_nvcc=False):
    # type: (list[Source], re.Pattern[str], tuple[str, ...], str | None, str, str, bool) -> Source
    lacks = []
    for source in sources:
        absent = [name for name in libraries if name not in source.libraries(pattern)]
        absent += [header] if header and not source.header_folder(header) else []
        absent += ["bin/nvcc"] if with_nvcc and not source.toolkit() else []
        if not absent:
            return source
        lacks.append("\n  %s lacks %s" % (source.root, ", ".join(absent)))
    raise Missing("No whole %s was found. Name its folder with %s.%s" % (what, option, "".join(lacks)))


class HostLibraries(object):
    def __init__(self):
        # type: () -> None
        self.libraries = {}  # type: dict[str, str]
        self.headers = []  # type: list[str]
        self.roots = {}  # type: dict[str, str]
        self.toolkit = None  # type: str | None  # the folder of bin/nvcc, where that is needed

    def add_cuda(self, places, with_nvcc=False, newest=None):
        # type: (list[str], bool, str | None) -> None
        """A toolkit after `newest` comes last, since the driver cannot load the PTX that it writes."""
        needed = ("libcudart.so" if with_nvcc else "libnvrtc.so", "libcublas.so", "libcurand.so")
        header = "cublas_v2.h" if with_nvcc else None
        sources = list(map(Source, places))
        if newest:
            sources.sort(key=lambda source: source.release() > _numbers(newest))
        source = _first(sources, _CUDA_LIBRARIES, needed, header, "CUDA toolkit", "--cuda", with_nvcc)
        self.toolkit = source.toolkit() if with_nvcc else None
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
