"""How much disk a component takes, estimated from its lock."""

from gpumatrix.locks import Component

# Bytes installed per byte downloaded, rounded up from the shipped locks.
_GROWTH = {"cuda": 2.7, "cudnn": 2.7}
_OTHER_GROWTH = 4.5
_WHOLE_TOOLKIT_GROWTH = 1.5  # most of `cudatoolkit` is left out
_UNSIZED = {"nvidia": 1_500_000_000, "pypi": 10_000_000, "url": 10_000_000}


def installed(component: Component) -> int:
    total = 0.0
    for file in component.lock.files:
        growth = _WHOLE_TOOLKIT_GROWTH if "/cudatoolkit-" in file.file else _GROWTH.get(component.kind)
        total += (file.size or _UNSIZED.get(file.source, 0)) * (growth or _OTHER_GROWTH)
    return int(total)


def human(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
