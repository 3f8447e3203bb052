"""The lock file format: the exact files of one component. It names a channel and a file, never a mirror."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gpumatrix.util.digests import digest
from gpumatrix.util.errors import InputError
from gpumatrix.util.yaml_tree import read_text

VENDORED = "vendored"  # a source, and the folder beside the lock that holds its files


class LockedFile(BaseModel):
    """One file to download, with its checksum."""

    model_config = ConfigDict(frozen=True)

    source: Literal["conda-forge", "pypi", "debian", "nvidia", "url", "vendored"]
    file: str = Field(pattern=r"^\w[\w.+!-]*(/\w[\w.+!~-]*)*$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    size: int | None = None
    project: str | None = Field(None, pattern=r"^[\w.-]+$")  # on the package index
    url: str | None = None  # for a file that is in no index
    commit: str | None = None  # of the git repository that a vendored file was built from

    @model_validator(mode="after")
    def _require_location(self) -> "LockedFile":
        needed = {"pypi": "project", "nvidia": "url", "url": "url"}.get(self.source)
        if needed and not getattr(self, needed):
            raise ValueError(f"a file from {self.source} needs `{needed}`")
        return self


class Lockfile(BaseModel):
    """The pinned files of one component."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    kind: Literal["tools", "toolchain", "cuda", "cudnn", "libraries", "python", "theano", "extras"]
    specs: list[str] = []
    files: list[LockedFile]

    @property
    def digest(self) -> str:
        return digest(self.kind, [file.sha256 for file in self.files])

    def text(self) -> str:
        """Return the JSON with a line per file, so that a refresh gives a readable diff."""
        head = self.model_dump_json(exclude={"files"}).removesuffix("}")
        files = ",\n".join(f" {file.model_dump_json(exclude_none=True)}" for file in self.files)
        return f'{head},"files":[\n{files}\n]}}\n'


def read(path: Path) -> Lockfile:
    """Read a lock file. Raise InputError if it is invalid or has a newer format."""
    try:
        return Lockfile.model_validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise InputError(f"{path} is a lock file from a newer gpumatrix. Upgrade to read it.") from None
        where = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f"{path} is not a valid lock file ({where}: {first['msg']}). `gpumatrix lock` rewrites it."
        ) from None
