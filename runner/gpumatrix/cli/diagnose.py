"""`gpumatrix diagnose`: finds the cause of an error in a log."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpumatrix.cli import flags
from gpumatrix.cli.options import results_option
from gpumatrix.util.errors import InputError

if TYPE_CHECKING:
    from gpumatrix.diagnosis import Diagnosis
    from gpumatrix.diagnosis.installation import Installation

_EXAMPLES = {"cuda": "10.2", "cudnn": "7.6 or 7605", "theano": "0.9.0"}


def _overrides(typed: dict[str, str | None]) -> dict[str, str]:
    """Validate and normalize the flags that override what the log says."""
    from gpumatrix.diagnosis.facts import cudnn_version

    overrides = {name: text for name, text in typed.items() if text is not None}
    for name, text in overrides.items():
        if name == "gpu":
            overrides[name] = flags.gpu(text).name
        elif name == "driver":
            overrides[name] = flags.driver(text)
        elif (name, text.lower()) == ("cudnn", "none"):
            overrides[name] = "none"
        else:
            version = flags.version(f"--{name}", text, _EXAMPLES[name])
            overrides[name] = cudnn_version(version) if name == "cudnn" else version
    return overrides


def _diagnose_file(log: str, overrides: dict[str, str], seen: "Installation") -> "Diagnosis":
    from gpumatrix.diagnosis import decoding, diagnose

    if log == "-":
        if sys.stdin.isatty():
            click.echo("Paste the log, then press Ctrl-D.", err=True)
        return diagnose(decoding.decode(sys.stdin.buffer, "Standard input"), overrides, seen)
    try:
        with Path(log).open("rb") as stream:
            return diagnose(decoding.decode(stream, log), overrides, seen)
    except OSError as error:
        hint = "Give a file, or - to paste the log on standard input."
        raise InputError(f"Cannot read {log[:200]}: {error.strerror}. {hint}") from None


@click.command("diagnose")
@click.argument("log")
@click.option("--cuda", metavar="VERSION", help="The CUDA version, if the log lacks it or is misleading.")
@click.option("--cudnn", metavar="VERSION", help="The cuDNN version: 5.1.5, 5105 or none.")
@click.option("--theano", metavar="VERSION", help="The Theano version.")
@click.option("--gpu", metavar="NAME", help="The GPU model.")
@click.option("--driver", metavar="VERSION", help="The driver version.")
@click.option(
    "--python", metavar="PATH", help="Also look at the interpreter that failed. It changes nothing."
)
@results_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    log: str, python: str | None, results: list[Path | str], as_json: bool, **typed: str | None
) -> None:
    """Find the cause of an error in LOG (- for standard input)."""
    from gpumatrix.advice import candidates, diagnosis_output, suggestions
    from gpumatrix.diagnosis.installation import Installation, look
    from gpumatrix.util.process import find_python

    seen = Installation() if python is None else look(find_python(python))
    diagnosis = _diagnose_file(log, _overrides(typed), seen)
    wants_stack = diagnosis.causes and (
        typed["gpu"] or (diagnosis.is_gpus_fault and "no-card" not in seen.signs)
    )
    recorded = candidates.load_results(results) if wants_stack or results else []
    advice = suggestions.suggest_stacks(diagnosis, recorded) if wants_stack else []
    if as_json:
        click.echo(json.dumps(diagnosis_output.as_json(diagnosis, advice, seen.summary), indent=2))
    else:
        text = "\n".join(diagnosis_output.as_text(diagnosis, advice, seen.summary))
        click.echo(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
