"""The folder that `revive` writes: a matrix that the user may edit, and a Dockerfile with its context."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from gpumatrix import catalog
from gpumatrix.planning.cell import Cell
from gpumatrix.planning.matrix import parse
from gpumatrix.project import Project, secrets
from gpumatrix.project.packages import CELL_PACKAGES, local_path, name_of
from gpumatrix.run.selection import Selection
from gpumatrix.util.console import say
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.files import flock, unused_path, write_atomic
from gpumatrix.util.output_folders import OUTPUT_MARK, REVIVE_STATE, create_output_folder
from gpumatrix.util.redact import without_credentials
from gpumatrix.util.text import one_line

_LOCK = ".revive.lock"
_DATE, _FLOATX = ":as_of", ":floatx"  # among the names of packages
_HEAD = "# Written by `gpumatrix revive`. Edit it, and then use `gpumatrix run -f`, or revive again.\n"


@contextmanager
def opened(path: Path, project: Path) -> Iterator["ReviveFolder"]:
    """Create the folder, and keep other revives out of it.

    Raise InputError if that would replace the project, or a file of the user's.
    """
    if project.is_relative_to(path.resolve()):
        raise InputError(f"--out {path} holds the project, which is never changed. Choose another.")
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    if REVIVE_STATE not in names and names - {OUTPUT_MARK, _LOCK, "matrix.yaml"}:
        raise InputError(f"{path} holds files that `revive` did not write. Choose another --out.")
    create_output_folder(path)
    with ExitStack() as held:
        try:
            held.enter_context(flock(path / _LOCK, wait=False))
        except BlockingIOError:
            say(f"Another revive is writing {path}. Waiting for it to end.")
            held.enter_context(flock(path / _LOCK))
        yield ReviveFolder(path)


def _state_in(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((path / REVIVE_STATE).read_bytes()))
    return {}


def card_flags(path: Path) -> dict[str, str]:
    """Return the --gpu and --driver that earlier revives into this folder were given."""
    return dict(_state_in(path).get("card", {}))


class ReviveFolder:
    """Its state file has the matrix's hash, whether the user ever edited it, and what was only read."""

    def __init__(self, path: Path) -> None:
        self.path, self.matrix, self._state = path, path / "matrix.yaml", _state_in(path)
        if not self._state:
            write_atomic(path / REVIVE_STATE, "{}")
        self.has_edits = self._is_changed() or (self.matrix.exists() and bool(self._state.get("edited")))

    def _is_changed(self) -> bool:
        return self.matrix.exists() and self._state.get("matrix") != digest(self.matrix.read_bytes())

    def _edits(self) -> tuple[Project | None, list[Cell]]:
        matrix = parse.load(self.matrix, catalog.load())
        planned = Selection(self.matrix).plan(matrix)
        if planned.failures:
            raise HostError("\n".join(planned.failures))
        for name, reason in planned.excluded.items():
            say(f"{name} is left out: {reason}")
        cells = planned.cells
        if matrix.overrides or any({"image", "base"} & {*cell.typed.overrides} for cell in cells):
            raise InputError(
                f"{self.matrix} has an `image`, a `base` or an override outside `include`, "
                f"which `revive` cannot keep. Use: gpumatrix run -f {self.matrix}"
            )
        return matrix.project, cells

    def _remembered(self, folder: Path) -> Project | None:
        """Return what flags and attempts gave an earlier revive of this project. The rest is read again."""
        try:
            project = parse.load(self.matrix, catalog.load()).project
        except InputError as error:  # its data may have moved
            say(f"The earlier settings are not used. {error}")
            self._state.pop("matrix")
            return None
        if not project or project.folder != folder:
            return None
        read = self._state.get("read", [])
        packages = tuple(text for text in project.packages if name_of(text) not in read)
        packages += tuple(self._state.get("given", []))
        as_of = None if _DATE in read else project.as_of
        project = replace(project, floatx="") if _FLOATX in read else project
        return replace(project, packages=packages, constraints=(), indexes=(), find_links=(), as_of=as_of)

    def earlier(self, folder: Path) -> tuple[Project | None, list[Cell]]:
        """Return the project to start from, if there is one, and the cells that the user has chosen."""
        if self.has_edits:
            return self._edits()
        return self._remembered(folder) if self.matrix.exists() else None, []

    def remember(self, card: Mapping[str, str], given: Project, read: Sequence[str]) -> None:
        """Note what the flags gave, and what the analysis added, which the next revive finds afresh."""
        self._state["card"] = dict(card)
        names = set(map(name_of, read)) - set(map(name_of, given.packages))
        self._state["read"] = sorted(names) + [_DATE] * (not given.as_of) + [_FLOATX] * (not given.floatx)
        # The matrix has these as its cells, and not as packages.
        of_the_cell = (text for text in given.packages if name_of(text) in CELL_PACKAGES)
        self._state["given"] = list(map(without_credentials, of_the_cell))

    def _relative(self, path: Path | str) -> str:
        return os.path.relpath(path, self.path.resolve())

    def _package(self, text: str) -> str:
        """Return a package with its local path counted from the matrix."""
        return re.sub(
            r"(?<!\+)file:[^\s#]+", lambda url: f"./{self._relative(local_path(url[0]) or '')}", text
        )

    def _entry(self, cell: Cell) -> str:
        """Return a cell as an item of `include`."""
        cuda, cudnn, theano, overrides = cell.typed
        if origin := cell.theano.pinned and cell.theano.pinned.origin:
            theano = self._package(without_credentials(origin.text))
        fields = {"cuda": cuda, "cudnn": cudnn, "theano": theano, **overrides}
        return (
            "- {"
            + ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())
            + "}"
        )

    def _section(self, project: Project) -> dict[str, Any]:
        words = list(project.command)
        fields = {
            "folder": self._relative(project.folder),
            "command": words if {"&&", "||", "|", ";", ">", "<"} & {*words} else shlex.join(words),
            "workdir": project.workdir,
            "import_as": project.import_as,
            "timeout": round(project.timeout) if project.timeout % 1 == 0 else project.timeout,
            "steps": project.steps,
            "as_of": project.as_of,
            "packages": [self._package(text) for text in project.packages],
            "constraints": list(project.constraints),
            "indexes": list(project.indexes),
            "find_links": [link if "://" in link else self._relative(link) for link in project.find_links],
            "apt": list(project.apt),
            "cuda_libraries": project.cuda_libraries,
            "secrets": list(project.secrets),
            "keras": dict(project.keras),
        }
        data = {target: str(source) for target, source in project.data.items()}
        return {key: value for key, value in fields.items() if value} | {
            "env": dict(project.env),
            "data": data,
        }

    def write_matrix(
        self,
        project: Project,
        floatx: tuple[str, str],
        gpu: str,
        cells: Sequence[Cell],
        others: Sequence[Cell] = (),
    ) -> None:
        """Write the matrix, with `others` and the reason for `floatx` as comments.

        An edited one is first kept under a new name.
        """
        lines = [f"gpus: [{json.dumps(gpu)}]", "include:", *(f"  {self._entry(cell)}" for cell in cells)]
        lines += [f"  # {self._entry(cell)}" for cell in others if cell.id not in {one.id for one in cells}]
        section = yaml.safe_dump(
            {"project": self._section(secrets.removed(project))},
            sort_keys=False,
            allow_unicode=True,
            width=1000,
        )
        section += f"  floatx: {floatx[0]}  # {one_line(floatx[1])}\n"
        text = (_HEAD + "\n".join(lines) + "\n" + section).encode()
        if self._is_changed():
            backup = unused_path(self.path / "matrix.yaml.orig")
            write_atomic(backup, self.matrix.read_bytes())
            say(f"{self.matrix} is kept as {backup.name}.")
        self._state |= {"matrix": digest(text), "edited": self.has_edits}
        write_atomic(self.path / REVIVE_STATE, json.dumps(self._state))
        write_atomic(self.matrix, text)
