"""Tells whether a folder's pages are those that a table would give, so that a rerun need not render them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic_core import to_json

from gpumatrix.report import folders, repository
from gpumatrix.results.doubts import notices
from gpumatrix.results.identity import ResultKey
from gpumatrix.results.records import Results
from gpumatrix.util.digests import digest, folder_digest
from gpumatrix.util.files import write_atomic
from gpumatrix.util.output_folders import ERRORS, KIT, REPORTS, STACKS, STAMP
from gpumatrix.util.paths import IMAGES, PACKAGE


def inputs(merged: Results, logs: Mapping[ResultKey, str], missed: Mapping[ResultKey, datetime]) -> str:
    """Return a hash of all that the pages are made from. Plans' dates count only in `missed` and notices."""
    undated = to_json(merged, exclude={"planned": {"__all__": {"date"}}})
    offered = filter(None, map(folders.folder_for, sorted({result.cell for result in merged.results})))
    program = folder_digest(PACKAGE), folder_digest(IMAGES), repository.address()
    return digest(undated, logs, missed, notices(merged), [f.locked.digest for f in offered], program)


@dataclass(frozen=True)
class Stamp:
    """A file that ties a folder's pages to their inputs. Any change to a page voids it."""

    out: Path
    inputs: str

    def _content(self) -> bytes:
        pages = [self.out / name for name in (*REPORTS, "results.schema.json")]
        pages += sorted(path for folder in (STACKS, ERRORS, KIT) for path in self.out.glob(f"{folder}/*"))
        found = [(path.name, path.stat()) for path in pages if path.exists()]
        return digest(self.inputs, [(name, stat.st_size, stat.st_mtime_ns) for name, stat in found]).encode()

    def holds(self) -> bool:
        return (self.out / STAMP).is_file() and (self.out / STAMP).read_bytes() == self._content()

    def write(self) -> None:
        write_atomic(self.out / STAMP, self._content())
