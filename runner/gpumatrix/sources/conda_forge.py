"""CUDA and cuDNN from conda-forge. Below CUDA 12 its only package, `cudatoolkit`, has no headers or nvcc."""

from gpumatrix.catalog import Cudnn, Toolkit
from gpumatrix.sources.base import ComponentSpec, CudaSource
from gpumatrix.util.versions import parts, series

_HEADERS = "11.8.89"  # the version of NVIDIA's wheels that supply the headers for `cudatoolkit`
_LIBRARIES = ("libcufft", "libcusolver", "libcusparse", "libnpp", "libnvjpeg")


def cudnn_component(build: Cudnn) -> ComponentSpec:
    """Return the spec of conda-forge's package for this cuDNN build."""
    cuda = build.cuda[0]
    toolkit = f"{'cudatoolkit' if parts(cuda) < (12,) else 'cuda-version'} {cuda}.*"
    specs = (f"cudnn =={build.version}", toolkit)
    return ComponentSpec("cudnn", f"cudnn-{build.version}-cuda{cuda}", specs, keep="(lib)?cudnn.*")


def _cuda_component(toolkit: Toolkit) -> ComponentSpec:
    name = f"cuda-{toolkit.version}"
    if toolkit.conda == "cudatoolkit":
        wheel = rf".*-{_HEADERS}-.*manylinux1_x86_64\.whl"
        headers = (("nvidia-cuda-runtime-cu11", wheel), ("nvidia-cuda-nvcc-cu11", wheel))
        return ComponentSpec(
            "cuda", name, (f"cudatoolkit =={toolkit.version}",), keep="cudatoolkit", pypi=headers
        )
    specs = (f"cuda-version {series(toolkit.version)}.*", f"cuda-nvrtc =={toolkit.conda}", "cuda-nvcc-impl")
    keep = r"cuda-(?!version|cudart-dev$|cudart-static$).*|libcu.*"
    return ComponentSpec("cuda", name, (*specs, "libcublas-dev", "libcurand-dev"), keep=keep)


class CondaForge(CudaSource):
    name = "conda-forge"
    lacks = "conda-forge has no {}"

    def has_toolkit(self, toolkit: Toolkit) -> bool:
        return toolkit.conda is not None

    def has_cudnn(self, build: Cudnn) -> bool:
        return build.conda

    def has_nvcc(self, toolkit: Toolkit) -> bool:
        return toolkit.conda != "cudatoolkit"

    def components(self, toolkit: Toolkit, cudnn: Cudnn | None) -> list[ComponentSpec]:
        cuda = _cuda_component(toolkit)
        return [cuda, cudnn_component(cudnn)] if cudnn else [cuda]

    def libraries(self, toolkit: Toolkit) -> list[ComponentSpec]:
        cuda, name = _cuda_component(toolkit), f"libraries-{toolkit.version}"
        if toolkit.conda == "cudatoolkit":
            return [ComponentSpec("libraries", name, cuda.specs, cuda.keep)]
        specs = (cuda.specs[0], "cuda-profiler-api", *(f"{lib}-dev" for lib in _LIBRARIES))
        keep = f"({'|'.join(_LIBRARIES)}|libnvjitlink|cuda-profiler-api)(-dev)?"
        return [ComponentSpec("libraries", name, specs, keep)]

    def notes(self, toolkit: Toolkit, base_image: str | None) -> list[str]:
        if toolkit.conda != "cudatoolkit" or series(toolkit.version) == series(_HEADERS):
            return []
        return [f"CUDA's headers are borrowed from {series(_HEADERS)}: this toolkit's package has none."]
