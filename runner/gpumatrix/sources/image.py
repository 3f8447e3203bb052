"""CUDA and cuDNN from the user's own image. The suite checks that it has the versions that the cell names."""

from gpumatrix.catalog import Cudnn, Toolkit
from gpumatrix.sources.base import ComponentSpec, CudaSource


class OwnImage(CudaSource):
    name = "image"
    in_base_image = True

    def has_toolkit(self, toolkit: Toolkit) -> bool:
        return True

    def has_cudnn(self, build: Cudnn) -> bool:
        return True

    def components(self, toolkit: Toolkit, cudnn: Cudnn | None) -> list[ComponentSpec]:
        return []

    def libraries(self, toolkit: Toolkit) -> list[ComponentSpec]:
        return []

    def notes(self, toolkit: Toolkit, base_image: str | None) -> list[str]:
        return [f"CUDA comes from the image {base_image}."]
