"""The format of a contributed file, and how it is read. It holds raw reports, and no verdict."""

import json
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from gpumatrix.judging.suite_report import SuiteReport
from gpumatrix.results.reading import describe_error
from gpumatrix.util.errors import InputError

MAX_BYTES = 500_000
MAX_RUNS = 200


class Run(BaseModel):
    """One run of the suite on a card."""

    model_config = ConfigDict(extra="forbid")

    cell: str
    digest: str
    date: AwareDatetime
    engine: Literal["docker", "local", "host"]  # host is the portable archive
    report: SuiteReport


class Contribution(BaseModel):
    """The whole file. With no `results` of its own it is a results file too, as the archive's is."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    results: list[None] = Field(max_length=0)
    runs: list[Run] = Field(min_length=1, max_length=MAX_RUNS)

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True, indent=1) + "\n"


def read(path: Path) -> Contribution:
    """Return the file's content. Raise InputError, naming the file, if it is no contribution."""
    try:
        if path.is_symlink() or not path.is_file():
            raise InputError(f"{path} is not a plain file.")
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} has {size:,} bytes, and a contribution may have {MAX_BYTES:,}.")
        return Contribution.model_validate_json(json.dumps(json.loads(path.read_bytes())))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        reason = describe_error(error.errors(include_url=False)[0])
        raise InputError(f"{path} is not as `gpumatrix contribute` writes it: {reason}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
