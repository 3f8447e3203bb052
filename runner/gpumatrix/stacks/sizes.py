"""Estimates the disk space of a component from its lock file."""

from gpumatrix.stacks.channels import CHANNELS
from gpumatrix.stacks.locked import Component
from gpumatrix.stacks.lockfile import LockedFile

# Bytes installed per byte downloaded, rounded up from the shipped locks.
_GROWTH = {"cuda": 2.7, "cudnn": 2.7, "libraries": 2.7}
_OTHER_GROWTH = 4.5
_WHOLE_TOOLKIT_GROWTH = 1.5  # most of `cudatoolkit` is left out


def _size(file: LockedFile) -> int:
    return file.size or CHANNELS[file.source].typical_size


def downloaded(component: Component) -> int:
    """Return the size in bytes of the component's files as they are fetched."""
    return sum(map(_size, component.lock.files))


def installed(component: Component) -> int:
    """Return the component's estimated size in bytes, once installed."""
    total = 0.0
    for file in component.lock.files:
        growth = _WHOLE_TOOLKIT_GROWTH if "/cudatoolkit-" in file.file else _GROWTH.get(component.kind)
        total += _size(file) * (growth or _OTHER_GROWTH)
    return int(total)
