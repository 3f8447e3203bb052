"""The command line: finds a command, and turns every error into a message and an exit status."""

import atexit
import importlib
import io
import os
import signal
import sys
from contextlib import ExitStack
from typing import Any, NoReturn

import click

from gpumatrix.util.errors import GpumatrixError
from gpumatrix.util.redact import redact

COMMANDS = [
    "run",
    "plan",
    "lock",
    "render",
    "report",
    "measure",
    "contribute",
    "review",
    "check",
    "diagnose",
    "recommend",
    "revive",
    "doctor",
    "shell",
    "env",
    "convert",
    "clean",
]


class LazyGroup(click.Group):
    """Imports only the command that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"gpumatrix.cli.{cmd_name}").command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gpumatrix")
def group() -> None:
    """Measure which CUDA, cuDNN and Theano work together on a GPU."""


def _fail(message: str, status: int) -> int:
    click.echo(redact(message), err=True)
    return status


class _Output(io.FileIO):
    """Drops what is written once the reader has gone, so that `| head` changes no outcome or exit status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outlasting_its_reader(stream: Any) -> Any:
    if stream is None or stream.isatty():
        return stream
    buffer = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=stream.line_buffering)


def _run() -> int:
    try:
        status = group.main(prog_name="gpumatrix", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return 2
    except (click.Abort, KeyboardInterrupt):
        return _fail("Interrupted.", 130)
    except GpumatrixError as error:
        return _fail(f"error: {error}", error.exit_status)
    except MemoryError:
        return _fail("error: This process ran out of memory.", 3)
    except OSError as error:
        return _fail(f"error: {error}", 3)
    return status if isinstance(status, int) else 0


def main() -> NoReturn:
    sys.stdout, sys.stderr = map(_outlasting_its_reader, (sys.stdout, sys.stderr))
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # under nohup, SIGHUP stays ignored
            signal.signal(number, signal.default_int_handler)
    last = ExitStack()
    atexit.register(last.close)  # before any other, so that it runs after them
    status = _run()
    if "rattler" in sys.modules:  # its threads can crash an interpreter that is shutting down
        last.callback(os._exit, status)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            last.callback(stream.flush)
    sys.exit(status)
