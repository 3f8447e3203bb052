"""CUDA from NVIDIA's runfile installers, and cuDNN from its tarballs, or else from conda-forge."""

from gpumatrix.catalog import Cudnn, Toolkit
from gpumatrix.sources import conda_forge
from gpumatrix.sources.base import ComponentSpec, CudaSource


def _cudnn_component(build: Cudnn) -> ComponentSpec:
    if not build.tarball:
        return conda_forge.cudnn_component(build)
    name = f"cudnn-{build.version}-cuda{build.cuda[0]}-tarball"
    return ComponentSpec("cudnn", name, archives=(build.tarball,))


def _component(kind: str, toolkit: Toolkit) -> ComponentSpec:
    archives = tuple(filter(None, [toolkit.runfile]))
    return ComponentSpec(kind, f"{kind}-{toolkit.version}-runfile", archives=archives)


class Runfile(CudaSource):
    name = "runfile"
    lacks = "no checksum is known for NVIDIA's {}"
    caution = "It is built from NVIDIA's runfile, a route that has not been tried on the real files."

    def has_toolkit(self, toolkit: Toolkit) -> bool:
        return toolkit.runfile is not None

    def has_cudnn(self, build: Cudnn) -> bool:
        return build.tarball is not None or build.conda

    def components(self, toolkit: Toolkit, cudnn: Cudnn | None) -> list[ComponentSpec]:
        cuda = _component("cuda", toolkit)
        return [cuda, _cudnn_component(cudnn)] if cudnn else [cuda]

    def libraries(self, toolkit: Toolkit) -> list[ComponentSpec]:
        return [_component("libraries", toolkit)]
