"""The commands that run an image for real work, so that what it writes is kept, and is the user's."""

import os
import posixpath
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpumatrix.project import secrets
from gpumatrix.project.files import Entry, ProjectSnapshot
from gpumatrix.project.ignoring import is_credential
from gpumatrix.util.output_folders import WORK

AS_USER = '--user "$(id -u):$(id -g)"'
_MOST_MOUNTS = 12
_LARGEST_COPY = 10**9
_CLUTTER = re.compile(r"(\.py[co]|~|\.sw[op]|\.egg-info|\.DS_Store|\.idea|\.vscode|_checkpoints|_history)$")
_PLACEHOLDER = re.compile(r"(?i)(^|/)(\.[^/]*|readme[^/]*)$")


def _quoted(text: str) -> str:
    """Quote a word for a shell, on one line."""
    if text.isprintable():
        return shlex.quote(text)
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\{byte:03o}"
        for byte in os.fsencode(text)
    )
    return f"$'{''.join(escaped)}'"


def _outermost(names: set[str]) -> set[str]:
    return {name for name in names if names.isdisjoint(map(str, Path(name).parents))}


def _lacking(project: ProjectSnapshot) -> set[str]:
    """Return the paths that give the command all that its image lacks of the project's folder.

    A folder with nothing else of note is mounted whole. So are others, if there would be too many mounts.
    """
    private = {entry.name for entry in project.private if not entry.link or os.path.exists(entry.source)}
    noted: list[Entry] = [entry for entry in project.shared if not _PLACEHOLDER.search(entry.name)]
    mixed = {"", *(posixpath.dirname(entry.name) for entry in noted)}
    names = {name for name in private if posixpath.dirname(name) not in private and not _CLUTTER.search(name)}
    names = {name if posixpath.dirname(name) in mixed else posixpath.dirname(name) for name in names}
    while len(names := _outermost(names)) > _MOST_MOUNTS:
        depth = max(name.count("/") for name in names)
        names = {str(Path(name).parent) if name.count("/") == depth else name for name in names}
    return names


@dataclass(frozen=True)
class RunCommands:
    """Each command is one line, to be typed in `context`. Without a project, any folder will do."""

    image: str
    project: ProjectSnapshot | None
    context: Path

    @cached_property
    def _copies(self) -> dict[str, Path]:
        """Return the ignored files that are copied, since no file can be renamed over a mounted one."""
        if not self.project:
            return {}
        lacking = _lacking(self.project) - set(self.project.with_secrets)
        files = (
            e for e in self.project.private if e.name in lacking and e.is_file and e.size <= _LARGEST_COPY
        )
        return {entry.name: Path(entry.source) for entry in files if not is_credential(entry.name)}

    @cached_property
    def _sources(self) -> dict[str, Path]:
        """Return what is mounted, by its path from the project's folder."""
        if not self.project:
            return {}
        project = self.project.project
        own = {name: project.folder / name for name in _lacking(self.project) - set(self._copies)}
        # The home is /work too.
        data = {re.sub(r"^~/|^\.\.(?=/)", "", name): path for name, path in project.data.items()}
        return dict(sorted({**own, **data}.items()))

    @property
    def where(self) -> str:
        """Return the words for where the command's files go."""
        own = "the project's own folder" if "." in self._sources else f"{WORK}/"
        return own + ", and in your originals of what is mounted" * bool(self._sources.keys() - {"."})

    def _relative(self, path: Path) -> str:
        return os.path.join(".", os.path.relpath(path, self.context.resolve())).replace("./../", "../", 1)

    def _mounts(self, flag: str) -> list[str]:
        words = [] if "." in self._sources else [f'{flag} "$PWD{f"/{WORK}" * bool(self.project)}:/work"']
        for name, source in self._sources.items():
            found = f'"$(realpath {_quoted(self._relative(source))})"'
            target = posixpath.normpath(posixpath.join("/work", name))
            if re.search("[:,]", f"{source}{target}"):  # which the short form cannot hold
                end = '","destination=' + target.replace('"', '""') + '"'
                words.append(f"""--mount 'type=bind,"source='{found}{_quoted(end)}""")
            else:
                words.append(f"{flag} {found}:{_quoted(target)}")
        return words

    @property
    def _secrets(self) -> tuple[str, ...]:
        return secrets.removed(self.project.project).secrets if self.project else ()

    def _ending(self, image: str) -> str:
        return image if self.project else f"{image} python my_script.py"

    def prepare(self) -> str:
        """Return the command that fills the work folder. It replaces no file without keeping a backup.

        It makes the mount points too, which an engine would make in root's name.
        """
        work = self._relative(self._sources.get(".", self.context.resolve() / WORK)).removeprefix("./")
        points = {
            posixpath.join(work, name): source.is_dir()
            for name, source in self._sources.items()
            if name != "." and not name.startswith("/")
        }
        folders = {path if is_folder else posixpath.dirname(path) for path, is_folder in points.items()}
        files = [path for path, is_folder in points.items() if not is_folder]
        steps = [] if "." in self._sources else [f"cp -Ru --backup=numbered project/. {WORK}"]
        for program, paths in (("mkdir -p", sorted(folders - {work})), ("touch -a", files)):
            steps += [" ".join([program, *map(_quoted, paths)])] if paths else []
        for name, source in self._copies.items():
            steps.append(
                f"cp -u --backup=numbered {_quoted(self._relative(source))} {_quoted(f'{work}/{name}')}"
            )
        return " && ".join(steps) or "true"

    def _engine(self, start: str) -> str:
        variables = [f"-e {name}" for name in ("USER", "HOME=/work", *self._secrets)]
        return " ".join([start, *self._mounts("-v"), *variables, self._ending(self.image)])

    def docker(self, rootless: bool = False) -> str:
        """A rootless engine's root is the user already, and any other id is not."""
        return self._engine("docker run --rm --gpus all" + f" {AS_USER}" * (not rootless))

    def podman(self) -> str:
        return self._engine("podman run --rm --device nvidia.com/gpu=all")

    def apptainer(self) -> str:
        variables = [f'APPTAINERENV_{name}="${name}"' for name in self._secrets]
        folder = posixpath.join("/work", self.project.project.workdir if self.project else "").rstrip("/")
        start = f'apptainer run --nv --cleanenv --contain --workdir "$(mktemp -d)" --pwd {_quoted(folder)}'
        work, *others = self._mounts("--bind")
        return " ".join([*variables, start, work.replace("--bind", "--home"), *others, self._ending("image")])
