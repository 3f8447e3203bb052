"""Validates the flags that `diagnose` and `recommend` share."""

import re

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.util.errors import InputError


def gpu(name: str) -> Gpu:
    gpus = catalog.load().gpus
    if model := gpus.find(name):
        return model
    raise InputError(f"--gpu {name!r} is not a card that the catalog knows. {gpus.suggest(name)}")


def version(flag: str, text: str, example: str) -> str:
    if match := re.fullmatch(r"[vVrR]?([0-9]{1,6}(?:\.[0-9]{1,6}){0,3}(?:-patched)?)", text.strip()):
        return match[1]
    raise InputError(f"{flag} {text!r} is not a version. Give one such as {example}.")


def driver(text: str) -> str:
    typed = version("--driver", text, "535 or 535.104.05")
    if not 100 <= int(re.split(r"\D", typed)[0]) <= 999:
        raise InputError(
            f"--driver {text!r} is not a driver's version. Give nvidia-smi's \"Driver Version\", "
            'such as 535.104.05, not its "CUDA Version".'
        )
    return typed
