"""CUDA from Debian's packages, which have the only nvcc for Kepler that a package channel serves."""

from functools import cache
from typing import Any

from gpumatrix import catalog
from gpumatrix.catalog import Archive, Cudnn, Toolkit
from gpumatrix.sources import conda_forge
from gpumatrix.sources.base import ComponentSpec, CudaSource


@cache
def _packages() -> Any:
    return catalog.read("debian")


def _component(kind: str, toolkit: Toolkit) -> ComponentSpec:
    archives = tuple(Archive("debian", **entry) for entry in _packages()[toolkit.version][kind])
    return ComponentSpec(kind, f"{kind}-{toolkit.version}-debian", archives=archives)


class Debian(CudaSource):
    name = "debian"
    lacks = "Debian has no {}"

    def has_toolkit(self, toolkit: Toolkit) -> bool:
        return toolkit.version in _packages()

    def has_cudnn(self, build: Cudnn) -> bool:
        return build.conda

    def components(self, toolkit: Toolkit, cudnn: Cudnn | None) -> list[ComponentSpec]:
        cuda = _component("cuda", toolkit)
        return [cuda, conda_forge.cudnn_component(cudnn)] if cudnn else [cuda]

    def libraries(self, toolkit: Toolkit) -> list[ComponentSpec]:
        return [_component("libraries", toolkit)]
