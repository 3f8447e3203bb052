"""What a source of CUDA must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from gpumatrix.catalog import Archive, Cudnn, Toolkit


@dataclass(frozen=True)
class ComponentSpec:
    """What to lock for one component. `name` names its lock file, and is derived from the other fields."""

    kind: str
    name: str
    specs: tuple[str, ...] = ()  # conda's, or pip's for extras
    keep: str = ".*"  # the packages of the solution that belong to this component
    glibc: str = "2.28"  # the oldest glibc that it must run on
    pypi: tuple[tuple[str, str], ...] = ()  # a project, and a pattern for the name of its file
    archives: tuple[Archive, ...] = ()


class CudaSource(ABC):
    """A place that CUDA and cuDNN come from."""

    name: str  # in matrix files, cell ids and records
    lacks = ""  # why it cannot supply something, with {} for that thing's name
    caution = ""  # a warning for a stack that has never been built from it.
    in_base_image = False  # whether CUDA is in the cell's base image, and not a component

    @abstractmethod
    def has_toolkit(self, toolkit: Toolkit) -> bool: ...

    @abstractmethod
    def has_cudnn(self, build: Cudnn) -> bool: ...

    @abstractmethod
    def components(self, toolkit: Toolkit, cudnn: Cudnn | None) -> list[ComponentSpec]:
        """Return what to lock and install for this toolkit and cuDNN."""

    @abstractmethod
    def libraries(self, toolkit: Toolkit) -> list[ComponentSpec]:
        """Return what adds cuFFT, cuSOLVER and the toolkit's other libraries, for a project that asks."""

    def has_nvcc(self, toolkit: Toolkit) -> bool:
        """Whether the toolkit comes with nvcc, which the old backend needs and which limits the compiler."""
        return True

    def notes(self, toolkit: Toolkit, base_image: str | None) -> list[str]:
        """Return what a record should say about where its CUDA came from."""
        return []
