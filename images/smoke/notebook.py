"""python -m smoke.notebook NOTEBOOK

Runs a notebook with nbconvert, on this Python, and saves it with its outputs under a new name.
What its cells print is shown as it comes. A cell that its author saved with an error may raise one.
"""

import itertools
import os
import re
import sys

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from nbconvert.preprocessors import ExecutePreprocessor

from smoke.text import say

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


class CellError(Exception):
    pass


def _errors(cell):
    # type: (Any) -> dict[str, Any]
    return {output.ename: output for output in cell.get("outputs", []) if output.output_type == "error"}


class _Runner(ExecutePreprocessor):  # type: ignore[misc]
    number = 0  # of the cells of code that have run

    def output(self, outputs, message, *arguments):
        # type: (Any, Any, *Any) -> Any
        if message["msg_type"] == "stream":
            getattr(sys.stdout, "buffer", sys.stdout).write(message["content"]["text"].encode("utf-8"))
            sys.stdout.flush()
        return ExecutePreprocessor.output(self, outputs, message, *arguments)

    def preprocess_cell(self, cell, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        may_fail = set(_errors(cell)) - {"KeyboardInterrupt"} or "raises-exception" in cell.metadata.get(
            "tags", []
        )
        result = ExecutePreprocessor.preprocess_cell(self, cell, *arguments, **options)
        self.number += cell.cell_type == "code" and bool(cell.source.strip())
        for error in _errors(cell).values():
            if not may_fail:
                say(re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback)))
                raise CellError("Cell %s of the notebook failed." % self.number)
            say("Cell %s raised %s, and the notebook expects an error." % (self.number, error.ename))
        return result


def main(path):
    # type: (str) -> str | None
    try:
        notebook = nbformat.read(path, 4)
    except (EnvironmentError, ValueError, AttributeError, nbformat.ValidationError) as error:
        return "%s cannot be read as a notebook: %s" % (path, error)
    KernelSpecManager.kernel_dirs = []  # with no installed kernel in sight, "python" is this one
    runner = _Runner(kernel_name="python", timeout=None, allow_errors=True, startup_timeout=600)
    try:
        runner.preprocess(notebook, {"metadata": {"path": os.path.dirname(path) or "."}})
    except CellError as error:
        return str(error)
    finally:
        names = ("%s.run%d.ipynb" % (os.path.splitext(path)[0], number) for number in itertools.count(1))
        nbformat.write(notebook, next(name for name in names if not os.path.lexists(name)))
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
