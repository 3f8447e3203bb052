"""gpumatrix diagnose"""

import json
import sys
from pathlib import Path

import click

from gpumatrix.advice import candidates, destinations, diagnosis_output
from gpumatrix.cli import flags
from gpumatrix.diagnosis import Diagnosis, decoding, diagnose
from gpumatrix.diagnosis.facts import cudnn_version
from gpumatrix.util.errors import InputError

_EXAMPLES = {"cuda": "10.2", "cudnn": "7.6 or 7605", "theano": "0.9.0"}


def _given(typed: dict[str, str | None]) -> dict[str, str]:
    given = {name: text for name, text in typed.items() if text is not None}
    for name, text in given.items():
        if name == "gpu":
            given[name] = flags.gpu(text).name
        elif name == "driver":
            given[name] = flags.driver(text)
        elif (name, text.lower()) == ("cudnn", "none"):
            given[name] = "none"
        else:
            version = flags.version(f"--{name}", text, _EXAMPLES[name])
            given[name] = cudnn_version(version) if name == "cudnn" else version
    return given


def _read(log: str, given: dict[str, str]) -> Diagnosis:
    if log == "-":
        if sys.stdin.isatty():
            click.echo("Paste the log, then press Ctrl-D.", err=True)
        return diagnose(decoding.decode(sys.stdin.buffer, "Standard input"), given)
    try:
        with Path(log).open("rb") as stream:
            return diagnose(decoding.decode(stream, log), given)
    except OSError as error:
        hint = "Give a file, or - to paste the log on standard input."
        raise InputError(f"Cannot read {log[:200]}: {error.strerror}. {hint}") from None


@click.command("diagnose")
@click.argument("log")
@click.option("--cuda", metavar="VERSION", help="The toolkit, where the log lacks it or misleads.")
@click.option("--cudnn", metavar="VERSION", help="Likewise cuDNN: 5.1.5, 5105 or none.")
@click.option("--theano", metavar="VERSION", help="Likewise Theano.")
@click.option("--gpu", metavar="NAME", help="Likewise the card.")
@click.option("--driver", metavar="VERSION", help="Likewise the driver.")
@click.option(
    "--results", type=click.Path(path_type=Path), multiple=True, help="In place of the shipped record."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(log: str, results: tuple[Path, ...], as_json: bool, **typed: str | None) -> None:
    """Find the cause of an error in LOG (- for standard input)."""
    diagnosis = _read(log, _given(typed))
    record = candidates.recorded(results) if diagnosis.causes or results else []
    advice = destinations.destinations(diagnosis, record) if diagnosis.causes else []
    if as_json:
        click.echo(json.dumps(diagnosis_output.as_json(diagnosis, advice), indent=2))
    else:
        text = "\n".join(diagnosis_output.as_text(diagnosis, advice))
        click.echo(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
