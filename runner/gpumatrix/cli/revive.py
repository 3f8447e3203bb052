"""`gpumatrix revive`: finds a stack that runs an old project."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from gpumatrix.cli import flags
from gpumatrix.cli.options import engine_option
from gpumatrix.project import Project, values
from gpumatrix.util.console import say
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import quoted

_DEFAULT_GPU = "A100"


def _pair(flag: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(
            f"{flag} cannot be {quoted(text)}. Write NAME=VALUE{', or export it' * (flag == '--env')}."
        )
    return name, value


def _apply(given: dict[str, Any], project: Project) -> Project:
    """Return the project with the flags that concern it applied."""
    from gpumatrix.project.packages import name_of

    here = Path.cwd()
    packages = [values.package(text, here) for text in given["package"]]
    others = [text for text in project.packages if name_of(text) not in map(name_of, packages)]
    mounts = (_pair("--data", text) if "=" in text else ("", text) for text in given["data"])
    checks: dict[str, Any] = {"command": values.command, "as_of": values.day}
    checks |= {"steps": values.steps, "timeout": values.seconds, "floatx": values.floatx}
    checks |= {"workdir": values.workdir}
    by_name = [
        values.variable(text, "")[0] for text in given["env"] if "=" not in text and text in os.environ
    ]
    env = dict(values.variable(*_pair("--env", text)) for text in given["env"] if text not in by_name)
    # A new command has no more need of the secrets that were the old one's arguments.
    replaced = [word for word in project.command if given["command"] and word not in given["command"]]
    secrets = [name for name in project.secrets if not any(f"${{{name}}}" in word for word in replaced)]
    changed = replace(
        project,
        **{key: check(given[key]) for key, check in checks.items() if given[key] is not None},
        packages=(*others, *packages),
        apt=tuple(dict.fromkeys([*project.apt, *map(values.apt_package, given["apt"])])),
        env={name: value for name, value in {**project.env, **env}.items() if name not in by_name},
        secrets=tuple(dict.fromkeys([*secrets, *by_name])),
        keras={**project.keras, **dict(values.keras_setting(*_pair("--keras", t)) for t in given["keras"])},
        data={**project.data, **dict(values.mount(target, path, here) for target, path in mounts)},
    )
    return values.require_workdir(changed)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--command", metavar="TEXT", help="The command to run, or a notebook. Default: a guess.")
@click.option("--workdir", metavar="PATH", help="The folder of the project in which the command starts.")
@click.option("--gpu", metavar="NAME", help=f"The card to run on. Default: this host's, else {_DEFAULT_GPU}.")
@click.option("--driver", metavar="VERSION", help="The driver that you must keep, such as 535.")
@click.option("--as-of", metavar="DATE", help="Take packages as of this date. Default: the project's own.")
@engine_option
@click.option("--plan", is_flag=True, help="Write the matrix, best candidate first, and build nothing.")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The folder for the outcome.")
@click.option(
    "--package", metavar="SPEC", multiple=True, help="A pip package, in place of the project's own."
)
@click.option("--apt", metavar="NAME", multiple=True, help="A Debian package that it needs.")
@click.option(
    "--env", metavar="NAME[=VALUE]", multiple=True, help="A variable. NAME alone passes on a secret."
)
@click.option("--keras", metavar="NAME=VALUE", multiple=True, help="A setting of keras.json.")
@click.option("--data", metavar="[TARGET=]PATH", multiple=True, help="Data, and where the command sees it.")
@click.option("--floatx", metavar="TYPE", help="Theano's floatX. Default: what the project shows.")
@click.option("--steps", metavar="N", help="Stop after N training steps, or 0 for never. Default: 1000.")
@click.option("--project-timeout", "timeout", metavar="SECONDS", help="For each attempt. Default: 1800.")
@click.option("--tries", type=click.IntRange(1, 50), default=6, show_default=True, help="The most attempts.")
@click.option("--no-suite", is_flag=True, help="Do not run the suite in the stack that ran the project.")
def command(
    folder: Path,
    gpu: str | None,
    driver: str | None,
    engine: str,
    plan: bool,
    out: Path,
    tries: int,
    no_suite: bool,
    **project: Any,
) -> int:
    """Find a stack that runs the project in FOLDER, and write its Dockerfile."""
    from gpumatrix.advice.fit import Requirements
    from gpumatrix.engines import cards
    from gpumatrix.revive.folder import card_flags
    from gpumatrix.revive.main import ReviveOptions, revive
    from gpumatrix.util.settings import Settings

    card = card_flags(out) | {
        flag: text for flag, text in (("gpu", gpu), ("driver", driver)) if text is not None
    }
    present, gpu, driver = cards.detect(), card.get("gpu"), card.get("driver")
    model = flags.gpu(gpu) if gpu is not None else present[0].gpu if present else flags.gpu(_DEFAULT_GPU)
    if gpu is None and not present:
        say(f"No NVIDIA card was found here, so the stack is chosen for the {model.name}. See --gpu.")
    own_driver = next((one.driver for one in present if one.gpu.capability == model.capability), None)
    requirements = Requirements(model, own_driver if driver is None else flags.driver(driver))
    options = ReviveOptions(
        folder=values.folder(folder),
        out=out,
        apply=partial(_apply, project),
        requirements=requirements,
        card_flags=card,
        engine=engine,
        tries=tries,
        plan_only=plan,
        with_suite=not no_suite,
    )
    return revive(options, Settings.load())
