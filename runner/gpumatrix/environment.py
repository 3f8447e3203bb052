"""The variables and the theanorc that make a folder of components into a working Theano."""

from gpumatrix.cell import Cell
from gpumatrix.templates import template
from gpumatrix.versions import series

IMAGE_ROOT = "/opt/stack"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def variables(cell: Cell, root: str) -> dict[str, str]:
    def under(*folders: str) -> str:
        absent = ["cudnn/"] * (not cell.cudnn) + ["toolchain/"] * (cell.compiler == "system")
        return ":".join(f"{root}/{folder}" for folder in folders if not folder.startswith(tuple(absent)))

    return {
        "GPUMATRIX_STACK": root,
        "PATH": under("python/bin", "toolchain/bin", "cuda/bin", "tools/bin", "extras/bin")
        + f":{SYSTEM_PATH}",
        # Not python/lib: its ncurses and OpenSSL would replace the system's in every other program.
        "LD_LIBRARY_PATH": under("cuda/lib64", "cudnn/lib", "toolchain/lib"),
        "LIBRARY_PATH": under("cuda/lib64", "cudnn/lib", "python/lib"),
        "CPATH": under("cuda/include", "cudnn/include", "python/include"),
        "CUDA_ROOT": f"{root}/cuda",
        # A file, not THEANO_FLAGS, which the instructions of old projects overwrite.
        "THEANORC": f"{root}/theanorc",
        "KERAS_BACKEND": "theano",
        "LANG": "C.UTF-8",
    }


def image_variables(cell: Cell) -> dict[str, str]:
    found = variables(cell, IMAGE_ROOT)
    found["LD_LIBRARY_PATH"] += ":/usr/local/nvidia/lib64"  # where Kubernetes' device plugins put the driver
    return found | {
        "NVIDIA_VISIBLE_DEVICES": "all",
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
        "NVIDIA_REQUIRE_CUDA": f"cuda>={series(cell.toolkit.version)}",
    }


def theanorc(cell: Cell, root: str = IMAGE_ROOT, compiled: str = "/tmp/theano") -> str:
    return template("theanorc.j2").render(cell=cell, root=root, compiled=compiled)
