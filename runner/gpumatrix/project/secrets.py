"""Tells a project's secrets from its settings. What is stored has a secret's name, and never its value."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from urllib.parse import unquote

from gpumatrix.project import Project
from gpumatrix.util.console import say
from gpumatrix.util.errors import InputError
from gpumatrix.util.redact import is_distinctive, without_credentials

_SURE_NAME = re.compile(
    r"(?i)secret|passw(or)?d(?!s)|passphrase|(api|access|private|auth)[_-]?(key|token)|[a-z][_-](pass|pwd)$"
)
_LIKELY_NAME = re.compile(
    r"(?i)token(\b|_)|(\b|_)(key|pass|pwd|pat|auth|credentials?|cookie|dsn|webhook(.url)?)$"
)
# In this field a key or a token is as often a word: --sort-key, UNK_TOKEN, --key val_loss.
_OF_THE_FIELD = re.compile(
    r"(?i)[_-](file|path|dir|name|size|len|length|type|level)$"
    r"|(\b|_)(sort|data|label|unk|eos|bos|sos|pad|mask|sep|start|end|stop)[_-](key|token)$"
)
_NOT_OPAQUE = re.compile(r".{0,5}|[<\[].*|[\w./-]+\.[a-z]\w{0,3}")
_WORDS = re.compile(r"[A-Za-z]+\d{0,2}([_/][A-Za-z]*\d{0,2})*")
# What is a credential wherever it stands. Each starts with plain text, which is quick to search for.
_CREDENTIALS = [
    re.compile(pattern)
    for pattern in (
        r"://[\w.%+-]{0,200}:((?:[\w.~+=!*,-]|%[0-9A-F]{2}){1,2000})@",
        r"://([\w-]{16,2000})@",
        r"://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})",
        r"[?&][\w-]{0,40}(?i:token|password|secret|signature|api_?key)=([\w.~+/=-][\w.~+/=%-]{5,})",
        r"PRIVATE KEY-----\s+([\w+/]{20,})",
        r"(eyJ[\w-]{4,2000}\.eyJ[\w.-]{4,})",
        *(
            rf"({start}(?<![\w-]{start})(?=[\w-]{{0,60}}[^\W_]{{16}})[\w-]+)"
            for start in ("hf_", "gh[opsur]_", "github_pat_", "glpat-", "sk-", "xox[abp]-", "AKIA")
        ),
    )
]
_SETTING = re.compile(
    r"""(?=(?<![\w.-])([\w.-]{1,80})["']?[=: ] ?=? ?(?:"([^"]+)"|'([^']+)'|([^\s;&|"']+)))"""
)


def credentials(text: str) -> list[str]:
    """Return the parts of a text that are credentials by their form."""
    return [found for pattern in _CREDENTIALS for found in pattern.findall(text)]


def is_secret(name: str, value: str) -> bool:
    """Whether a variable or an option with this value is a secret."""
    if re.fullmatch(r"(?i)\d{0,3}|true|false|none|\$\{\w+\}|(?-i:\$[A-Z_\d]+)", value):
        return False
    is_word = name.startswith("-") and name.lower().endswith("key") and _WORDS.fullmatch(value)
    is_likely = _LIKELY_NAME.search(name) and not _NOT_OPAQUE.fullmatch(value) and not is_word
    return bool(
        credentials(value) or ((_SURE_NAME.search(name) or is_likely) and not _OF_THE_FIELD.search(name))
    )


def found_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each secret in a script or a file of settings."""
    for name, *forms in _SETTING.findall(text):
        if is_secret(name, value := "".join(forms)) and not credentials(value):
            yield name, value
    yield from (("CREDENTIAL", value) for value in credentials(text))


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
        place = rf"(^|{re.escape(option)}\W{{1,4}}){re.escape(value)}(?!\w)"
        command[position] = re.sub(place, rf"\1${{{name}}}", command[position])
    for name in [name for name in names if is_distinctive(env.get(name, ""))]:  # wherever else it stands
        command = [word.replace(env[name], f"${{{name}}}") for word in command]
        names += [other for other, value in env.items() if env[name] in value]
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
    parts = credentials("\n".join([*given, *addresses]))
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
