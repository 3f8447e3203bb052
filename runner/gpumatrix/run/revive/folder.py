"""The folder that `revive` writes: a matrix that the user may edit, and a Dockerfile with its context."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from gpumatrix import catalog
from gpumatrix.planning import plan
from gpumatrix.planning.cell_ids import parse_id
from gpumatrix.planning.matrix import Project, parse
from gpumatrix.planning.matrix.packages import local_path
from gpumatrix.stacks.output_folders import OUTPUT_MARK, REVIVE_STATE, create_output_folder
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import InputError
from gpumatrix.util.files import write_atomic

_HEAD = "# Written by `gpumatrix revive`. Edit it, and then use `gpumatrix run -f`, or revive again.\n"


def _entry(cell: str) -> str:
    """Return a cell as an item of `include`."""
    parsed = parse_id(cell)
    assert parsed
    fields = {"cuda": parsed.cuda, "cudnn": parsed.cudnn, "theano": parsed.theano, **parsed.overrides}
    return "- {" + ", ".join(f'{key}: "{value}"' for key, value in fields.items()) + "}"


class ReviveFolder:
    """Creates the folder. Raise InputError if that would replace the project, or a file of the user's."""

    def __init__(self, path: Path, project: Path) -> None:
        self.path, self.matrix, self._state = path, path / "matrix.yaml", path / REVIVE_STATE
        if project.is_relative_to(path.resolve()):
            raise InputError(f"--out {path} holds the project, which is never changed. Choose another.")
        names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
        if REVIVE_STATE not in names and names - {OUTPUT_MARK, self.matrix.name}:
            raise InputError(f"{path} holds files that `revive` did not write. Choose another --out.")
        try:
            state = dict(json.loads(self._state.read_bytes()))
        except (OSError, ValueError, TypeError):
            state = {}
        self._is_changed = self.matrix.exists() and state.get("matrix") != digest(self.matrix.read_bytes())
        self._has_edits = self.matrix.exists() and (self._is_changed or bool(state.get("edited")))

    def edits(self) -> tuple[Project | None, list[str]]:
        """Return the project and the cells of a matrix that the user has edited. Else both are empty."""
        if not self._has_edits:
            return None, []
        matrix = parse.load(self.matrix, catalog.load())
        cells = plan.make(matrix, catalog.load()).cells
        if matrix.overrides or not all(parse_id(cell.id) for cell in cells):
            raise InputError(
                f"{self.matrix} has an `image`, a `base` or an override outside `include`, "
                f"which `revive` cannot keep. Use: gpumatrix run -f {self.matrix}"
            )
        return matrix.project, [cell.id for cell in cells]

    def _relative(self, path: Path | str) -> str:
        return os.path.relpath(path, self.path.resolve())

    def _package(self, text: str) -> str:
        """Return a package with its local path counted from the matrix."""
        return re.sub(
            r"(?<!\+)file:[^\s#]+", lambda url: f"./{self._relative(local_path(url[0]) or '')}", text
        )

    def _section(self, project: Project) -> dict[str, Any]:
        words = list(project.command)
        fields = {
            "folder": self._relative(project.folder),
            "command": words if {"&&", "||", "|", ";", ">", "<"} & {*words} else shlex.join(words),
            "timeout": round(project.timeout) if project.timeout % 1 == 0 else project.timeout,
            "steps": project.steps,
            "as_of": project.as_of,
            "packages": [self._package(text) for text in project.packages],
            "constraints": list(project.constraints),
            "indexes": list(project.indexes),
            "find_links": [link if "://" in link else self._relative(link) for link in project.find_links],
            "apt": list(project.apt),
            "keras": dict(project.keras),
        }
        data = {target: str(source) for target, source in project.data.items()}
        return {key: value for key, value in fields.items() if value} | {
            "env": dict(project.env),
            "data": data,
        }

    def write_matrix(
        self, project: Project, gpu: str, cells: Sequence[str], others: Sequence[str] = ()
    ) -> None:
        """Write the matrix, with `others` as comments. An edited one is first kept as matrix.yaml.orig."""
        lines = [f"gpus: [{json.dumps(gpu)}]", "include:", *(f"  {_entry(cell)}" for cell in cells)]
        lines += [f"  # {_entry(cell)}" for cell in others if cell not in cells]
        section = yaml.safe_dump(
            {"project": self._section(project)}, sort_keys=False, allow_unicode=True, width=1000
        )
        text = (_HEAD + "\n".join(lines) + "\n" + section).encode()
        create_output_folder(self.path)
        if self._is_changed:
            write_atomic(self.path / "matrix.yaml.orig", self.matrix.read_bytes())
            self._is_changed = False
        write_atomic(self._state, json.dumps({"matrix": digest(text), "edited": self._has_edits}))
        write_atomic(self.matrix, text)
