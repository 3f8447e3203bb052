"""Runs the suite, a package's build, a shell or nvidia-smi in a container, with a card if one is wanted."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from docker.types import LogConfig

from gpumatrix.engines.base import (
    COMPILER_CACHE,
    MAX_COMPILED,
    MAX_REPORT,
    Access,
    SuiteExit,
    SuiteSpec,
    cache_of,
    passed_variables,
)
from gpumatrix.engines.docker import build, compiler_cache, devices, tars, terminal
from gpumatrix.engines.docker.client import DEFAULT_TIMEOUT, Client
from gpumatrix.engines.docker.containers import Container, ContainerManager
from gpumatrix.planning.cell import Cell
from gpumatrix.project import Project, trial
from gpumatrix.project.files import HOME_FOLDER, ProjectSnapshot, snapshot
from gpumatrix.project.links import data_linked
from gpumatrix.stacks import environment
from gpumatrix.stacks.packages.building import BUILD_TIMEOUT, WHEELS
from gpumatrix.stacks.store import build_variables, index_variables
from gpumatrix.util import process
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError, TransientError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings
from gpumatrix.util.sizes import parse_size

NOBODY = 65534
_HOME = "/tmp/home"  # of a trial
PROJECT = f"{_HOME}/project"
_HOST = "/mnt/host"  # below it are the host's files that a trial's copy links to
_BUILD = "/tmp/build"
_HEADROOM = 1 << 30  # for an archive's headers, or a wheel
_NO_LOG = LogConfig(type="none")  # we read the stream itself; the engine's copy could fill its disk


def _variables(uuids: Sequence[str]) -> dict[str, str]:
    return passed_variables() | {"HOME": "/tmp"} | devices.selection(uuids)


def _bind(source: str | Path, target: str, read_only: bool) -> dict[str, Any]:
    return {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": read_only}


@contextmanager
def _home_in(folder: Path) -> Iterator[str]:
    """Yield a shell's home, which is in the user's folder, and is left there only if it was written to."""
    with suppress(OSError):  # the folder may be read-only
        (folder / HOME_FOLDER).mkdir()
    try:
        yield f"/work/{HOME_FOLDER}" if (folder / HOME_FOLDER).is_dir() else "/tmp"
    finally:
        with suppress(OSError):
            (folder / HOME_FOLDER).rmdir()


def _name_user(container: Container, user: int, group: int) -> None:
    """Give a user and a group a name in the container, where they have none. Many programs ask for it."""
    entries = {
        "passwd": (user, f"user:x:{user}:{group}::/tmp:/bin/bash"),
        "group": (group, f"user:x:{group}:"),
    }
    for name, (number, line) in entries.items():
        content = container.get(f"/etc/{name}", MAX_REPORT) or b""
        if not re.search(rb"(?m)^[^:]*:[^:]*:%d:" % number, content):
            files = tars.contents({name: content + f"{line}\n".encode()})
            container.put("/etc", tars.archive(files), DEFAULT_TIMEOUT)


class ContainerRunner:
    """Runs commands in a cell's image."""

    def __init__(
        self, client: Client, containers: ContainerManager, settings: Settings, scratch: Path
    ) -> None:
        self._client, self._containers, self._settings, self._scratch = client, containers, settings, scratch
        self._devices = devices.Devices(client, containers, settings)

    def _user(self) -> tuple[int, int]:
        """Return the ids under which a container has this user's rights to the host's files."""
        return (0, 0) if self._client.is_rootless else (os.getuid(), os.getgid())

    def _lay_out(self, project: ProjectSnapshot) -> trial.Layout:
        reason = "" if self._client.is_local else "The engine is on another host. Use one on this host"
        return trial.lay_out(project, parse_size(self._settings.copy_limit), lambda _: reason, _HOST)

    def _limits(self) -> devices.HostConfig:
        memory = parse_size(self._settings.memory_limit)
        return {
            "mem_limit": memory,
            "memswap_limit": memory,
            "pids_limit": int(self._settings.process_limit),
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "log_config": _NO_LOG,
        }

    def _way_to_the_index(self) -> tuple[dict[str, str], dict[str, bytes], list[dict[str, Any]]]:
        """Return the variables, the files under /tmp and the mounts that pip needs in a container."""
        variables, files = index_variables(self._settings), {}
        if self._settings.certificates:
            files["ca-bundle.crt"] = Path(self._settings.certificates).read_bytes()
            variables |= dict.fromkeys(("PIP_CERT", "SSL_CERT_FILE"), "/tmp/ca-bundle.crt")
        index = self._settings.package_index.removeprefix("file://")
        mounts = [_bind(index, index, True)] if self._client.is_local and os.path.isdir(index) else []
        return variables, files, mounts

    def build_wheel(self, image: str, arguments: Sequence[str], folder: Path, log: Log) -> int:
        """Run a WheelBuilder's command on a copy of `folder`, with a build's network and no privileges."""
        variables, files, mounts = self._way_to_the_index()
        variables = build_variables(self._settings) | _variables([]) | variables
        host = self._limits() | {
            "network_mode": build.network(self._client, self._settings),
            "mounts": mounts,
        }
        with self._containers.temporary(
            image,
            ["sh", "-c", f'cd {_BUILD} && exec python "$@"', "python", *arguments],
            host,
            entrypoint=["timeout", "-s", "KILL", str(BUILD_TIMEOUT + 60)],
            user=f"{NOBODY}:{NOBODY}",
            environment=variables,
        ) as container:
            copy = tars.tree(folder, Path(_BUILD).name, NOBODY)
            container.put("/tmp", tars.archive(copy, tars.contents(files)), 10 * DEFAULT_TIMEOUT)
            if (state := container.run(log.write, BUILD_TIMEOUT)) is None:
                raise process.TimeoutExpired
            container.get_folder(f"{_BUILD}/{WHEELS}", _HEADROOM, folder)
            return int(state["ExitCode"])

    def run_suite(self, image: str, cell: Cell, spec: SuiteSpec, log: Log) -> SuiteExit:
        """Run the suite with no network, no privileges, and limits on memory and processes."""
        layout = self._lay_out(spec.project) if spec.project else None
        mounts = [_bind(path, _HOST + path, True) for path in layout.linked] if layout else []
        user, group = self._user() if mounts else (NOBODY, NOBODY)  # only its owner may read data
        mounts += [compiler_cache.mount(spec.cache_name)] if spec.cache_name else []
        limits = self._limits() | {"mounts": mounts, "network_mode": "none"}
        # A timeout inside the container still works if this host goes away.
        entrypoint = ["timeout", "-s", "KILL", str(int(spec.timeout) + 60)]
        command = ["python", "-m", "smoke", spec.make_job(PROJECT).text(), "/tmp/out"]

        own = spec.variables(compiler_cache.PATH, environment.image_variables(cell)["PATH"])
        uuids = [spec.card.uuid] if spec.card else []
        with self._containers.temporary(
            image,
            command,
            limits | self._devices.host_config(image, uuids),
            entrypoint=entrypoint,
            user=f"{user}:{group}",
            working_dir="/tmp",
            environment=_variables(uuids) | own | ({"HOME": _HOME} if layout else {}),
        ) as container:
            if layout:
                _name_user(container, user, group)
                container.put(
                    "/", tars.archive(tars.entries(layout.entries, PROJECT, user)), 10 * DEFAULT_TIMEOUT
                )
            state = container.run(log.write, spec.timeout)
            if state is None:
                return SuiteExit(None, None)
            if state["ExitCode"] in (137, 143) and not state["OOMKilled"]:
                raise TransientError("The suite's container was stopped from outside.")
            report = container.get("/tmp/out/report.json", MAX_REPORT)
            if layout:
                with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
                    limit = parse_size(self._settings.output_limit) + _HEADROOM
                    container.get_folder("/tmp/out/written", limit, Path(scratch))
                    spec.take_written(Path(scratch, "written"))
                    container.get_folder("/tmp/out/compiled", MAX_COMPILED + _HEADROOM, Path(scratch))
                    spec.take_compiled(Path(scratch, "compiled"))
            return SuiteExit(state["ExitCode"], report, state["OOMKilled"])

    def _network(self, access: Access) -> devices.HostConfig:
        """Return a shell's network: that of builds, unless a port must be published."""
        network = build.network(self._client, self._settings)
        if not access.ports:
            return {"network_mode": network}
        if network in ("host", "none"):  # on the host's, a server would listen wherever it liked
            if not build.bridges(self._client):
                raise HostError(
                    "This engine has no bridge network, so it cannot publish a port. Without --publish "
                    "a shell has this host's network: have your server listen on 127.0.0.1."
                )
            say("To publish a port, the shell is on the engine's bridge, out of reach of 127.0.0.1.")
        return {
            "network_mode": None if network in ("host", "none") else network,
            "port_bindings": dict(access.ports),
        }

    def shell(
        self,
        image: str,
        cell: Cell,
        argv: Sequence[str],
        uuids: Sequence[str],
        project: Project,
        access: Access,
    ) -> int:
        """Run a command, or else bash, on this process's streams, and return its exit status."""
        is_local = self._client.is_local
        # Data inside the project is a link to its path on the host, so that no mount point is left behind.
        names = {re.sub(r"^~/", f"{HOME_FOLDER}/", n).replace("../", "/"): p for n, p in project.data.items()}
        data = {name if name.startswith("/") else str(path): path for name, path in names.items()}
        links = {project.folder / name: path for name, path in names.items() if not name.startswith("/")}
        mounts = [_bind(path, name, False) for name, path in ({"/work": project.folder} | data).items()]
        for_pip, files, of_the_index = self._way_to_the_index()
        mounts += [*of_the_index, *(_bind(path, name, flag) for name, (path, flag) in access.mounts.items())]
        if access.mounts and not is_local:
            raise HostError("The engine is on another host, so it cannot mount this one's folders.")
        host: devices.HostConfig = {
            **self._network(access),
            "log_config": _NO_LOG,
            "mounts": [*(mounts if is_local else []), compiler_cache.mount(cache_of(project))],
        }
        if not is_local:
            say(f"The engine is on another host, so it cannot see {project.folder}. No file is kept.")
        copy = None if is_local or not project.command else self._lay_out(snapshot(project))
        own = environment.pip_variables(cell, "/work", environment.image_variables(cell)["PATH"])
        own |= {"TERM": os.environ.get("TERM", "dumb"), COMPILER_CACHE: compiler_cache.PATH}
        own |= environment.shell_variables(project, cell, PROJECT if copy else "/work", bool(uuids))
        user, group = self._user()

        host |= self._devices.host_config(image, uuids)
        with (
            _home_in(project.folder) if is_local else nullcontext("/tmp") as home,
            data_linked(project.folder, links),
            self._containers.temporary(
                image,
                argv or ["bash"],
                host,
                entrypoint=["env"],
                user=f"{user}:{group}",
                working_dir=str(Path(PROJECT if copy else "/work", project.workdir)),
                environment=for_pip | _variables(uuids) | own | {"HOME": home},
                ports=list(access.ports),
                stdin_open=True,
                tty=terminal.is_interactive(),
            ) as container,
        ):
            _name_user(container, user, group)
            if files:
                container.put("/tmp", tars.archive(tars.contents(files)), DEFAULT_TIMEOUT)
            if copy:
                container.put(
                    "/", tars.archive(tars.entries(copy.entries, PROJECT, user)), 10 * DEFAULT_TIMEOUT
                )
            return terminal.attach(self._client, container)

    def nvidia_smi(self, image: str, arguments: Sequence[str], uuids: Sequence[str] = ("all",)) -> str:
        """Return nvidia-smi's output as the suite's user gets it. Raise HostError if it fails.

        The NVIDIA runtime puts the program into any image.
        """
        output = Log()
        with self._containers.temporary(
            image,
            ["nvidia-smi", *arguments],
            {"network_mode": "none", "cap_drop": ["ALL"], **self._devices.host_config(image, uuids)},
            entrypoint=["env"],
            user=f"{NOBODY}:{NOBODY}",
            environment=_variables(uuids),
        ) as container:
            state = container.run(output.write, 60)
        if not state or state["ExitCode"]:
            raise HostError(
                f"A container's unprivileged user cannot reach the GPU ({output.last_line()}). "
                "Check the rights of /dev/nvidia*, or use --engine local."
            )
        return output.text()
