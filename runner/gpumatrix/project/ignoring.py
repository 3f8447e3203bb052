"""Says which of a project's paths stay out of what is shared: ignored ones, and files of credentials."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

_CREDENTIALS = re.compile(
    r"(^|/)("
    r"\.(aws|azure|docker|gnupg|kaggle|kube|ssh)|\.config/(gcloud|gh|rclone)|\.?huggingface/(stored_)?tokens?"
    r"|[^/]*\.env|\.env\.(?!example$|sample$|template$)[^/]*|\.envrc|[._]netrc|\.\w+_history"
    r"|\.(boto|comet\.config|dockercfg|git-credentials|npmrc|pgpass|pypirc|s3cfg)|pip\.conf|rclone\.conf"
    r"|id_(dsa|ecdsa|ed25519|rsa)|[^/]*\.(p12|pem|pfx)|kaggle\.json"
    r"|\.?(credentials|secrets)(\.(cfg|ini|json|toml|ya?ml))?|(client_secret|service.account)[^/]*\.json"
    r")(/|$)"
)


def is_credential(name: str) -> bool:
    """Whether programs are known to keep credentials at this path, which counts from the project."""
    return bool(_CREDENTIALS.search(name))


def _rules(path: Path, parse: Callable[[list[str]], object]) -> list[str]:
    """Return an ignore file's lines, less those that `parse` cannot take."""

    def is_sound(line: str) -> bool:
        with suppress(ValueError, re.error):
            parse([line])
            return True
        return False

    return (
        list(filter(is_sound, path.read_text("utf-8-sig", "surrogateescape").splitlines()))
        if path.is_file()
        else []
    )


class IgnoreFiles:
    """A project's .dockerignore, and the .gitignore files of its repository."""

    def __init__(self, root: Path) -> None:
        from docker.utils.build import PatternMatcher

        self._root, self._specs = root, dict[Path, GitIgnoreSpec]()
        lines = (
            line.strip()
            for line in _rules(root / ".dockerignore", lambda one: PatternMatcher(one).matches("a"))
        )
        self._docker = PatternMatcher([line for line in lines if line and not line.startswith("#")])

    def _spec(self, folder: Path) -> GitIgnoreSpec:
        if folder not in self._specs:
            self._specs[folder] = GitIgnoreSpec.from_lines(
                _rules(folder / ".gitignore", GitIgnoreSpec.from_lines)
            )
        return self._specs[folder]

    def _ignored_below(self, top: Path, path: Path, is_folder: bool) -> bool:
        """Whether the nearest .gitignore that speaks of `path`, up to that of `top`, ignores it."""
        for folder in path.parents[: len(path.parts) - len(top.parts)]:
            if spec := self._spec(folder):
                verdict = spec.check_file(str(path.relative_to(folder)) + "/" * is_folder).include
                if verdict is not None:
                    return verdict
        return False

    @cached_property
    def _top(self) -> Path:
        """Return the top of the project's repository. A folder that is ignored whole is no part of one."""
        folders = [self._root, *self._root.parents]
        top = next((folder for folder in folders if (folder / ".git").exists()), self._root)
        inside = folders[: folders.index(top)]
        return self._root if any(self._ignored_below(top, folder, True) for folder in inside) else top

    @cached_property
    def tracked(self) -> set[str]:
        """Return the paths that git tracks, and their folders. No .gitignore applies to them."""
        git = [
            "git",
            "-c",
            "core.fsmonitor=",
            "ls-files",
            "-z",
            "--ignored",
            "--cached",
            "--exclude-standard",
        ]
        with suppress(OSError):  # there may be no git
            names = os.fsdecode(subprocess.run(git, cwd=self._root, capture_output=True).stdout).split("\0")
            return {str(path) for name in filter(None, names) for path in (name, *Path(name).parents)}
        return set()

    def by_git(self, name: str, is_folder: bool) -> bool:
        """Whether git ignores this path. All below such a folder is ignored too."""
        return self._ignored_below(self._top, self._root / name, is_folder)

    def by_docker(self, name: str) -> bool:
        """Whether Docker ignores this path. It can take back a file below such a folder."""
        return bool(self._docker.matches(name))
