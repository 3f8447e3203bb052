"""Tells a project's secrets from its settings. What is stored has a secret's name, and never its value."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from urllib.parse import unquote

from gpumatrix.planning.matrix import Project
from gpumatrix.util.console import say
from gpumatrix.util.errors import InputError
from gpumatrix.util.redact import without_credentials

_SURE_NAME = re.compile(r"(?i)secret|passw(or)?d|passphrase|(api|access|private|auth)[_-]?(key|token)")
# These are as often a word of the field: --sort-key, UNK_TOKEN. So the value must look the part too.
_LIKELY_NAME = re.compile(r"(?i)token$|(\b|_)(key|pass|pwd|pat|auth|credentials?|cookie|dsn|webhook(.url)?)$")
_OPAQUE = re.compile(r"(?![<\[]|.*\.[a-z]\w{0,3}$)((?![a-z_]*$).{8,}|.{16,})")
_NAMES_A_PLACE = re.compile(r"(?i)[_-](file|path|dir|name)$")
# What is a credential wherever it stands. Its group is the part to hide.
CREDENTIAL = re.compile(
    r"://[\w.%+-]{0,200}:((?:[\w.~+=!*,-]|%[0-9A-F]{2}){1,2000})@"
    r"|https?://([\w-]{16,2000})@"
    r"|[?&][\w-]{0,40}(?i:token|password|secret|signature|api_?key)=([\w.~+/=-][\w.~+/=%-]{5,})"
    r"|\b((?:hf_|gh[opsur]_|github_pat_|glpat-|sk-|xox[abp]-|AKIA)(?=[\w-]*\d)[\w-]{16,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s+([\w+/]{20,})"
)
_SETTING = re.compile(
    r"""(?=(?<![\w.-])([\w.-]{1,80})["']?[=: ] ?=? ?(?:"([^"]+)"|'([^']+)'|([^\s;&|"']+)))"""
)


def is_secret(name: str, value: str) -> bool:
    """Whether a variable or an option with this value is a secret."""
    if not value or value.startswith("$") or value.lower() in ("0", "1", "true", "false", "none"):
        return False
    if CREDENTIAL.search(value):
        return True
    is_named = _SURE_NAME.search(name) or (_LIKELY_NAME.search(name) and _OPAQUE.fullmatch(value))
    return bool(is_named) and not _NAMES_A_PLACE.search(name)


def _credentials(text: str) -> list[str]:
    return ["".join(groups) for groups in CREDENTIAL.findall(text)]


def found_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each secret in a script or a file of settings."""
    for name, *forms in _SETTING.findall(text):
        if is_secret(name, value := "".join(forms)) and not CREDENTIAL.search(value):
            yield name, value
    yield from (("CREDENTIAL", value) for value in _credentials(text))


def _in_command(command: tuple[str, ...]) -> Iterator[tuple[int, str, str]]:
    """Yield the position, name and value of each secret among a command's words."""
    for position, (before, word) in enumerate(zip(("", *command), command, strict=False)):
        name, equals, value = word.partition("=")
        if re.fullmatch(r"-[a-z]?c", before):  # a script
            yield from ((position, *found) for found in found_in(word))
        elif equals and re.fullmatch(r"[\w.-]+", name) and is_secret(name, value):
            yield position, name, value
        elif not word.startswith("-"):
            option = before if re.fullmatch(r"-[\w.-]+", before) else ""
            if is_secret(option, word):
                yield position, option or "CREDENTIAL", word


def _named(project: Project) -> Project:
    """Return the project with every secret listed in `secrets`, and as ${NAME} in its command."""
    env, command = dict(project.env), list(project.command)
    names = [*project.secrets, *(name for name, value in env.items() if is_secret(name, value))]
    for position, option, value in _in_command(project.command):
        stem = (
            "SECRET_" * option.startswith("-") + re.sub(r"\W", "_", option.strip("-"), flags=re.ASCII).upper()
        )
        free = (f"{stem}_{number}".removesuffix("_1") for number in count(1))
        name = next(name for name in free if env.setdefault(name, value) == value)
        names.append(name)
        head, found, tail = command[position].rpartition(value)
        command[position] = f"{head}${{{name}}}{tail}" if found else tail
    return replace(project, env=env, command=tuple(command), secrets=tuple(dict.fromkeys(names)))


def removed(project: Project) -> Project:
    """Return the project as it may be stored or shared."""
    named = _named(project)
    return replace(
        named,
        env={name: value for name, value in named.env.items() if name not in named.secrets},
        packages=tuple(map(without_credentials, project.packages)),
        constraints=tuple(map(without_credentials, project.constraints)),
        indexes=tuple(dict.fromkeys(map(without_credentials, project.indexes))),
        find_links=tuple(dict.fromkeys(map(without_credentials, project.find_links))),
    )


def variables(project: Project) -> dict[str, str]:
    """Return the secrets that have a value, given or in the environment."""
    named = _named(project)
    known = {**os.environ, **named.env}
    return {name: known[name] for name in named.secrets if name in known}


def values(project: Project) -> set[str]:
    """Return every text that must not be shared."""
    given = list(variables(project).values())
    addresses = (*project.packages, *project.constraints, *project.indexes, *project.find_links)
    parts = _credentials("\n".join([*given, *addresses]))
    return {*given, *parts, *map(unquote, parts)}


def references(project: Project) -> re.Pattern[str]:
    """Return the pattern of ${NAME} in a command, for the project's secrets alone. Its group is the name."""
    return re.compile(rf"\$\{{({'|'.join(project.secrets) or '(?!)'})\}}")


def command(project: Project) -> list[str]:
    """Return the command with its secrets filled in. Raise InputError if one has no value."""
    known = variables(project)
    try:
        return [references(project).sub(lambda name: known[name[1]], word) for word in project.command]
    except KeyError as error:
        raise InputError(
            f"The command needs the secret {error.args[0]}, which is not set. Export it."
        ) from None


def announce(project: Project) -> None:
    """Say which secrets come from the environment. Raise InputError if the command's words lack one."""
    command(project)
    for name in project.secrets:
        if name not in project.env and name in os.environ:
            say(f"The command gets {name} from your environment.")
        elif name not in project.env:
            say(f"warning: {name} is not set, so the command runs without it.")
