"""Connects this process's standard streams to a container."""

import contextlib
import os
import shutil
import signal
import socket
import sys
import termios
import time
import tty
from collections.abc import Iterator

from docker.utils.socket import STDERR, frames_iter

from gpumatrix.engines.docker.client import Client, in_background
from gpumatrix.engines.docker.containers import Container


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


@contextlib.contextmanager
def _raw() -> Iterator[None]:
    before = termios.tcgetattr(0)
    tty.setraw(0)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)


def attach(client: Client, container: Container) -> int:
    """Start the container with this process's streams attached, and return its exit status."""
    interactive = is_interactive()
    with contextlib.closing(client.api()) as api, _raw() if interactive else contextlib.nullcontext():
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        channel = client.call("attaching", lambda _: api.attach_socket(container.name, streams))
        connection = getattr(channel, "_sock", channel)
        if ssh := getattr(
            channel, "proc", None
        ):  # docker-py's would wait for a full buffer, and never end input
            channel.recv, channel.shutdown = ssh.stdout.read1, lambda _: ssh.stdin.close()

        def send() -> None:
            while chunk := os.read(0, 1 << 16):
                connection.sendall(chunk)
            connection.shutdown(socket.SHUT_WR)

        container.start()
        if interactive:
            columns, lines = shutil.get_terminal_size()
            in_background(lambda: api.resize(container.name, lines, columns))
        in_background(send)
        for stream, chunk in frames_iter(connection, interactive):
            try:
                with open(2 if stream == STDERR else 1, "wb", closefd=False) as target:
                    target.write(chunk)
            except BrokenPipeError:  # as under `| head`, which ends a command outside a container too
                # The engine does not remove a container whose output is still waiting to be read.
                channel._response.close()
                connection.close()
                return 128 + signal.SIGPIPE
    while (state := container.state())["Running"]:
        time.sleep(0.1)
    return int(state["ExitCode"])
