"""report.json, written anew after every step so that a suite that is stopped loses only that step."""

import json
import os

from smoke.evidence import standing

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from smoke.evidence import Measurement  # noqa: F401


class Report(object):
    def __init__(self, folder, arches, project):
        # type: (str, list[str], bool) -> None
        if not os.path.isdir(folder):
            os.makedirs(folder)
        self._path, self._arches, self._project = os.path.join(folder, "report.json"), arches, project
        self.measurements = []  # type: list[Measurement]
        self.observed = {}  # type: dict[str, str]
        self.card = None  # type: dict[str, Any] | None
        self.backend = ""
        self.fault = None  # type: str | None
        self.card_fault = None  # type: str | None
        self.complete = False

    @property
    def card_arch(self):
        # type: () -> str
        return str((self.card or {}).get("capability", "")).replace(".", "")

    def content(self):
        # type: () -> dict[str, Any]
        """`fault` is the host's and spoils every result; `card_fault` spoils only the card's."""
        return {
            "format": 1,
            "complete": self.complete,
            "fault": self.fault,
            "card_fault": self.card_fault,
            "backend": self.backend,
            "observed": self.observed,
            "card": self.card,
            "project": self._project,
            "on_card": standing(self.measurements, self.card_arch, True) if self.card else [],
            "targets": {arch: standing(self.measurements, arch, False) for arch in self._arches + [""]},
        }

    def save(self):
        # type: () -> None
        with open(self._path + ".partial", "w") as stream:
            json.dump(self.content(), stream, indent=1, sort_keys=True)
        os.rename(self._path + ".partial", self._path)
