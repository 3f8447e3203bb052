"""Applies unified diffs strictly: a hunk may have moved, but every line of it must match."""

import re
from pathlib import Path

from . import InstallError

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")


def _read(path: Path) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", path.read_bytes().decode("latin-1"))


def _hunk(diff: list[str], at: int, sizes: tuple[int, int]) -> tuple[list[str], list[str], int]:
    """The lines before and after, and where the diff goes on."""
    before: list[str] = []
    after: list[str] = []
    while (len(before), len(after)) != sizes:
        if at >= len(diff) or diff[at][0] not in " +-\n":
            raise InstallError(f"the hunk is malformed at line {at + 1}")
        mark, text = diff[at][0], diff[at][1:] or "\n"
        at += 1
        if at < len(diff) and diff[at].startswith("\\"):  # "No newline at end of file"
            text, at = text.removesuffix("\n"), at + 1
        if mark != "+":
            before.append(text)
        if mark != "-":
            after.append(text)
    return before, after, at


def _apply(diff: list[str], root: Path) -> None:
    at, hunks, target, shift = 0, 0, None, 0
    while at < len(diff):
        line = diff[at]
        at += 1
        if line.startswith("+++ b/"):
            target, shift = root / line.removeprefix("+++ b/").split("\t")[0].strip(), 0
        elif target and (header := _HUNK.match(line)):
            before, after, at = _hunk(diff, at, (int(header[2] or 1), int(header[3] or 1)))
            lines = _read(target) if target.exists() else []
            places = [n for n in range(len(lines) + 1) if lines[n : n + len(before)] == before]
            if not places or (lines and header[1] == "0"):
                raise InstallError(f"{target.relative_to(root)} does not match the hunk {header[0]}")
            start = min(places, key=lambda n: abs(n + 1 - int(header[1]) - shift))
            lines[start : start + len(before)] = after
            shift += len(after) - len(before)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes("".join(lines).encode("latin-1"))
            hunks += 1
    if not hunks:
        raise InstallError("it holds no hunk")


def apply(patch: Path, root: Path) -> None:
    try:
        _apply(_read(patch), root)
    except InstallError as error:
        raise InstallError(f"The patch {patch.name} does not apply: {error}.") from None
