"""Renders a page for each known error message, from the rules of `diagnose`, for those who search for it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from gpumatrix import catalog
from gpumatrix.advice.ranking import Entry
from gpumatrix.advice.suggestions import those_that_help
from gpumatrix.diagnosis import Diagnosis, diagnose, patterns, rules
from gpumatrix.diagnosis.rules import LogPattern
from gpumatrix.report.pages import TEMPLATES, environment
from gpumatrix.report.table import Table, standing
from gpumatrix.util.output_folders import ERRORS

_NOTES = {"red-herring": "It is harmless", "symptom": "It is a symptom", "own-code": "It is not the stack"}


@dataclass(frozen=True)
class Reading:
    """One thing that a message can mean."""

    heading: str
    says: str
    fix: str
    confirm: str
    on_systems: dict[str, str]


@dataclass(frozen=True)
class Page:
    message: str
    pattern: LogPattern
    expressions: list[str]  # for a script: they find the message in normalized text

    @property
    def path(self) -> str:
        words = re.findall(r"[a-z0-9]+", self.message.lower())[:14]
        return f"{ERRORS}/{'-'.join(words)}.html"

    @property
    def weight(self) -> int:
        return max(each.weight for each in self.pattern.means)


@cache
def pages() -> list[Page]:
    """Return the pages, the most telling message first."""
    found = []
    for name, messages in catalog.read("messages").items():
        pattern = rules.load().patterns[name]
        listed = [Page(message, pattern, []) for message in messages]
        for _, expression in (pair for text in pattern.match for pair in patterns.to_regexes(text)):
            own = (page for page in listed if re.search(expression, patterns.normalize(page.message)))
            next(own, listed[0]).expressions.append(re.sub(r"\(\?P<\w+>", "(?:", expression))
        found += listed
    return sorted(found, key=lambda page: -page.weight)


@cache
def _diagnosis(message: str) -> Diagnosis:
    return diagnose(message)


def _readings(page: Page) -> list[Reading]:
    """Return what the message can mean: first what `diagnose` makes of it alone, then by weight."""
    found, readings = _diagnosis(page.message), dict[tuple[str, str], Reading]()
    alone = " ".join([*(each.explanation for each in found.causes[:1]), *(each.text for each in found.notes)])
    for each in sorted(page.pattern.means, key=lambda each: (each.says not in alone, -each.weight)):
        if cause := rules.load().causes.get(each.cause):
            systems = {"Windows": (each.windows, cause.windows), "macOS": (each.macos, cause.macos)}
            fixes = {
                name: own.get("fix") or (not each.fix and usual.get("fix"))
                for name, (own, usual) in systems.items()
            }
            fix, confirm = f"{each.fix or cause.fix} {cause.then}", each.confirm or cause.confirm
            reading = Reading(cause.meaning, each.says, fix, confirm, {n: f for n, f in fixes.items() if f})
        else:
            reading = Reading(
                f"{_NOTES.get(each.note or '', 'It is a remark')}.", each.says, each.fix, "", {}
            )
        known = readings.setdefault((reading.heading, reading.fix), reading)
        if each.says not in known.says:
            readings[reading.heading, reading.fix] = replace(known, says=f"{known.says} {each.says}")
    return list(readings.values())


def _stacks(page: Page, table: Table) -> list[tuple[Entry, str, list[str]]]:
    """Return each stack that would not fail in this way, with its standing and the GPUs that it is for."""
    groups: dict[tuple[str, str], tuple[Entry, str, list[str]]] = {}
    for name, card in table.cards.items():
        for entry in those_that_help(_diagnosis(page.message), card):
            how = "; ".join(filter(None, [standing(entry), str(entry.drivers)]))
            groups.setdefault((entry.result.cell, how), (entry, how, []))[2].append(name)
    return list(groups.values())


def _html(template: str, **values: object) -> bytes:
    return environment().get_template(template).render(**values).encode()


def render(table: Table) -> Iterator[tuple[str, bytes]]:
    """Yield each file by its path from the site's folder."""
    listed: Sequence[Page] = sorted(pages(), key=lambda page: page.message.lower())
    yield f"{ERRORS}/site.css", (TEMPLATES / "site.css").read_bytes()
    yield f"{ERRORS}/index.html", _html("errors.html.j2", pages=listed)
    for page in listed:
        yield (
            page.path,
            _html("error.html.j2", page=page, readings=_readings(page), stacks=_stacks(page, table)),
        )
