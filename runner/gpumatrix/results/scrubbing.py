"""Makes records safe to publish."""

import re
from datetime import datetime, timezone
from typing import TypeVar, cast

from gpumatrix.results.records import Check, Model
from gpumatrix.util.redact import redact
from gpumatrix.util.text import strip_control

T = TypeVar("T")
# A project's variables and arguments, by the field that may hold them, with what stands in their place.
_PRIVATE = {
    "rerun": (re.compile(r"""(?<= --command )(?:'[^']*'|"[^"]*"|[^\s'"])+"""), "COMMAND"),
    "dockerfile": (re.compile(r'(?m)^(?:ENV \w+=".*"\n)*COPY project \.\nCMD .*'), 'CMD ["python"]'),
}


class Scrubber:
    """Removes credentials, a project's variables and arguments, and control characters from a record.

    It also sorts keys and converts dates to UTC, so that equal records serialize alike.

    Records repeat most of their text, so each distinct string is searched once. A record with
    nothing to remove is returned as it is.
    """

    def __init__(self) -> None:
        self._clean: set[str] = set()
        self._checks: dict[int, tuple[Check, Model]] = {}  # holding the original keeps its id in use

    def __call__(self, value: T) -> T:
        return cast(T, self._scrub(value))

    def _scrub(self, value: object) -> object:
        if type(value) is Check:  # by far the most numerous, and mostly shared
            if id(value) not in self._checks:
                self._checks[id(value)] = value, self._scrub_fields(value)
            return self._checks[id(value)][1]
        if isinstance(value, str):
            if value not in self._clean and (cleaned := redact(strip_control(value))) != value:
                return cleaned
            self._clean.add(value)
        elif isinstance(value, list):
            items = list(map(self._scrub, value))
            return value if items == value else items
        elif isinstance(value, dict):
            pairs = sorted(zip(map(self._scrub, value), map(self._scrub, value.values()), strict=True))
            return value if pairs == list(value.items()) else dict(pairs)
        elif isinstance(value, datetime) and value.utcoffset():
            return value.astimezone(timezone.utc)
        elif isinstance(value, Model):
            return self._scrub_fields(value)
        return value

    def _scrub_fields(self, model: Model) -> Model:
        changes: dict[str, object] = {}
        for name, field in vars(model).items():
            if name in _PRIVATE and (public := _PRIVATE[name][0].sub(_PRIVATE[name][1], field)) != field:
                changes[name] = field = public
            skip = not field or (type(field) is str and field in self._clean)
            if not skip and (cleaned := self._scrub(field)) is not field:
                changes[name] = cleaned
        return model.model_copy(update=changes) if changes else model
