"""An IPython extension that runs a notebook's cells in an environment, where the kernel cannot be swapped.

%load_ext gpumatrix.ipython
%stack DIR      from here on, cells run in the environment that `gpumatrix env --kernel` wrote
%%host          this cell runs in the notebook's own Python
%stack off      ends the environment's kernel
"""

import atexit
import getpass
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from IPython.core.error import UsageError
from IPython.display import clear_output, publish_display_data
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from gpumatrix.util.errors import InputError
from gpumatrix.work import folder, kernel

_STARTING, _POLL = 600, 0.1  # seconds


class StackError(Exception):
    """A cell's error. IPython shows the traceback that it had in the stack, and stops a run of all cells."""

    def __init__(self, content: dict[str, Any]) -> None:
        super().__init__(f"{content['ename']}: {content['evalue']}")
        self._traceback: list[str] = content["traceback"]

    def _render_traceback_(self) -> list[str]:
        return self._traceback


def _show(kind: str, content: dict[str, Any]) -> None:
    if kind == "stream":
        print(content["text"], end="", file=getattr(sys, content["name"]), flush=True)
    elif kind in ("display_data", "execute_result", "update_display_data"):
        options = {"transient": content.get("transient"), "update": kind == "update_display_data"}
        publish_display_data(content["data"], content["metadata"], **options)
    elif kind == "clear_output":
        clear_output(content["wait"])


class _Kernel:
    """An environment's kernel, as a child process."""

    def __init__(self, path: Path) -> None:
        if not (record := folder.read(path)).get("kernel"):
            raise InputError(f"{path} has no kernel. Write it again with: gpumatrix env --kernel")
        spec = KernelSpec(**kernel.spec(path, record["cell"]))
        self.path, self._manager = path, type("Manager", (KernelManager,), {"kernel_spec": spec})()
        self._manager.start_kernel()
        self._client = self._manager.blocking_client()
        self._client.start_channels()
        self._client.wait_for_ready(_STARTING)

    def run(self, code: str) -> dict[str, Any] | None:
        """Run a cell, showing its output as it comes. Return its error, if any. Raise EOFError if it dies."""
        interrupts: list[int] = []
        previous = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
        try:
            request, error = self._client.execute(code, allow_stdin=True, stop_on_error=False), None
            while self._manager.is_alive():
                if interrupts and interrupts.pop():
                    self._manager.interrupt_kernel()
                with suppress(Empty):
                    message = self._client.get_iopub_msg(timeout=_POLL)
                    kind, content = message["msg_type"], message["content"]
                    if (
                        content.get("execution_state") == "idle"
                        and message["parent_header"].get("msg_id") == request
                    ):
                        self._client.get_shell_msg(timeout=_STARTING)
                        return error
                    error = content if kind == "error" else error
                    _show(kind, content)
                    continue
                with suppress(Empty):
                    self._answer(self._client.get_stdin_msg(timeout=0)["content"])
            raise EOFError
        finally:
            signal.signal(signal.SIGINT, previous)

    def _answer(self, question: dict[str, Any]) -> None:
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            self._client.input((getpass.getpass if question["password"] else input)(question["prompt"]))
        except (KeyboardInterrupt, EOFError, NotImplementedError):  # the last where nobody can answer
            self._manager.interrupt_kernel()
        finally:
            signal.signal(signal.SIGINT, previous)

    def close(self) -> None:
        self._client.stop_channels()
        self._manager.shutdown_kernel()


class _Magics:
    def __init__(self) -> None:
        self._kernel: _Kernel | None = None
        self._depth = 0  # of running cells. A magic such as %time has its own code rewritten too

    def enter(self, *_: object) -> None:
        self._depth += 1

    def leave(self, *_: object) -> None:
        self._depth = max(self._depth - 1, 0)

    def stack(self, line: str) -> None:
        """Run the following cells in the environment in this folder, from a fresh start. `off` ends that."""
        if self._kernel:
            self._kernel.close()
            self._kernel = None
        if line.strip() != "off":
            try:
                self._kernel = _Kernel(Path(line.strip()).expanduser().resolve())
            except InputError as error:
                raise UsageError(str(error)) from None

    def in_stack(self, code: str) -> None:
        assert self._kernel
        try:
            error = self._kernel.run(code)
        except EOFError:
            self.stack(str(self._kernel.path))
            raise UsageError(
                "The stack's Python has died, and its variables with it. A new one is ready."
            ) from None
        if error:
            raise StackError(error)

    def redirect(self, lines: list[str]) -> list[str]:
        """Rewrite a cell before IPython runs it."""
        code = "".join(lines)
        if host := re.match(r"\s*%%host\b.*\n?", code):
            return code[host.end() :].splitlines(keepends=True) or ["\n"]
        if not self._kernel or self._depth or re.search(r"(?m)^%stack\b", code):
            return lines
        return [f"get_ipython().gpumatrix.in_stack({code!r})\n"]


def load_ipython_extension(shell: Any) -> None:
    shell.gpumatrix = magics = _Magics()
    shell.register_magic_function(magics.stack, "line", "stack")
    shell.input_transformers_cleanup.insert(0, magics.redirect)
    shell.events.register("pre_run_cell", magics.enter)
    shell.events.register("post_run_cell", magics.leave)
    atexit.register(magics.stack, "off")
