"""A cell's Theano as a value, and the one place that knows how its name is spelled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from gpumatrix.util.paths import IMAGES
from gpumatrix.util.versions import matches

Backend = Literal["gpuarray", "old"]

PATCHED = "-patched"
_LABEL_MARK = "+"


@dataclass(frozen=True)
class Origin:
    """Where a user's own Theano comes from: a git repository, an archive or a folder."""

    label: str  # names it in a cell's id
    address: str  # as pip takes it; `file:` for what is on this disk
    wants_patches: bool = True

    @property
    def typed(self) -> str:
        """Return what stands for it where a cell's id has a release's version."""
        return f"-{self.label}"

    @property
    def text(self) -> str:
        """Return it as a matrix gives it."""
        option = "" if self.wants_patches else f"{'&' if '#' in self.address else '#'}patches=none"
        return f"{self.label} @ {self.address}{option}"


@dataclass(frozen=True)
class Pinned:
    """An origin whose source has been fetched."""

    origin: Origin
    lock: Path
    description: str  # for records, so with no path of this disk
    unapplied: tuple[str, ...]  # the patches of its base release that do not fit it


@dataclass(frozen=True)
class Theano:
    """A release, or a user's own Theano with the traits of its base release. theano.yaml has the fields."""

    version: str  # its name: 1.0.5, 1.0.5-patched, or 1.0.5+LABEL for a user's own
    backend: Backend | None = None  # None for a release that the catalog lacks
    python: str = ""
    numpy: str = ""
    cudnn: Sequence[str] = ()
    project: str = "Theano"
    scipy: str = "<1.8"
    requires: Sequence[str] = ("six",)
    pythons: str = ""
    patches: tuple[str, ...] = ()  # as FOLDER/NAME, in the order in which they are applied
    backends: Sequence[Backend] = ()
    pygpu: str | None = None
    cuda_below: str | None = None
    cuda_cause: str | None = None
    flag_separator: str = "."
    cannot_start: str | None = None
    long_arch: bool = False
    sums_at_barriers: bool = False
    takes_device_gpu: bool = False
    unverified: Sequence[str] = ()
    pinned: Pinned | None = None

    @property
    def stock(self) -> str:
        """Return the version of its base release."""
        return self.version.partition(_LABEL_MARK)[0].removesuffix(PATCHED)

    @property
    def is_own(self) -> bool:
        """Whether it comes from a user's repository, archive or folder."""
        return _LABEL_MARK in self.version

    @property
    def is_patched(self) -> bool:
        return bool(self.patches) or self.version.endswith(PATCHED)

    @property
    def is_fork(self) -> bool:
        return self.project != "Theano"

    @property
    def in_words(self) -> str:
        return f"{self.version.removesuffix(PATCHED)}{' with patches' * self.is_patched}"

    @property
    def patch_files(self) -> tuple[Path, ...]:
        return tuple(IMAGES / "patches" / f"{name}.patch" for name in self.patches)

    @property
    def notes(self) -> list[str]:
        """Return what a user must be told of their own Theano."""
        if not self.pinned:
            return []
        unapplied, count = self.pinned.unapplied, len(self.pinned.unapplied) + len(self.patches)
        based = f"Theano {self.pinned.origin.label} is based on {self.project} {self.stock}"
        if not unapplied:
            return [f"{based}, and {f'all {count} patches apply to it' if count else 'is left unpatched'}."]
        return [f"{based}. Of {count} patches, these do not apply to it: {', '.join(unapplied)}."]

    def is_meant_by(self, typed: str) -> bool:
        """Whether a matrix's value for `theano` stands for it. `-patched` is never implied."""
        if self.is_own:
            return typed == Origin(self.version.partition(_LABEL_MARK)[2], "").typed
        return typed.endswith(PATCHED) == self.is_patched and matches(typed.removesuffix(PATCHED), self.stock)

    def labelled(self, label: str) -> "Theano":
        return replace(self, version=f"{self.stock}{_LABEL_MARK}{label}")


def base_name(version: str) -> str:
    """Return the name of a release, or that of the stock release which a user's own Theano is based on."""
    return version.partition(_LABEL_MARK)[0]


def patches_in(folders: Iterable[str]) -> tuple[str, ...]:
    paths = (path for folder in folders for path in (IMAGES / "patches" / folder).glob("*.patch"))
    return tuple(f"{path.parent.name}/{path.stem}" for path in sorted(paths, key=lambda path: path.name))


def with_patches(stock: Theano, patches: Sequence[str], mends: Iterable[Mapping[str, Any]]) -> Theano:
    """Return a Theano with these patches, and with each trait whose patches are all among them."""
    traits = {
        name: value
        for mend in mends
        if set(mend["by"]) <= set(patches)
        for name, value in mend["traits"].items()
    }
    return replace(stock, patches=tuple(patches), **traits)
