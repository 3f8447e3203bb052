"""Arranges and words merged results once, so that every format says the same thing."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from functools import cached_property

from gpumatrix import catalog
from gpumatrix.advice import fit
from gpumatrix.advice.candidates import gpu_of, records_of
from gpumatrix.advice.ranking import CardRanking, Entry, Ranking
from gpumatrix.catalog import Gpu
from gpumatrix.planning.cell_ids import parse_id
from gpumatrix.report.news import SAME_RUN, News, failed_since, first_runs, news_of
from gpumatrix.results import witnesses
from gpumatrix.results.baseline import Comparison
from gpumatrix.results.doubts import DOUBTS, counted, doubt_of, notices
from gpumatrix.results.identity import ResultKey, gpu_sort_key, key_of, strength_of
from gpumatrix.results.records import (
    CHECKS,
    FAILED,
    PROJECT_CHECK,
    STRENGTH,
    Check,
    Result,
    Results,
    is_from_older_suite,
)
from gpumatrix.util.text import pluralize
from gpumatrix.util.versions import series

OLD_AFTER_DAYS = 180
NO_DRIVER = "no driver"
ANY_CARD = "{card}"  # stands for the name in sentences that the cards of a capability share

# The verdicts, best first, with `not-run` told apart from the other errors.
STATES = {
    "works": "Every check passed on the card.",
    "unverified": "No failure was found, but the card has not run it.",
    "partial": "Some of the checks fail.",
    "broken": "The backend cannot start, or its compiler refuses the card.",
    "error": "The host or a download failed. This says nothing about the stack.",
    "not-run": "It was planned, and no record arrived.",
}
SYMBOLS = {"works": "✓", "unverified": "○", "partial": "◐", "broken": "✕", "error": "!", "not-run": "–"}
EVIDENCE = {
    "gpu": ("on card", "It was tried on the NVIDIA card itself."),
    "compile": ("compile only", "The stack's own compilers were tried for the card; nothing ran on one."),
    "cpu": ("CPU only", "It ran on a CPU, which says nothing about a card."),
    "rule": ("predicted", "It follows from the catalog; nothing was tried."),
    # Every format shows a doubt in the place of the evidence, so none can take it for a card's.
    **{doubt: (doubt, f"{why} It does not count.") for doubt, why in DOUBTS.items()},
}

_BY_STRENGTH = {strength: evidence for evidence, strength in STRENGTH.items()}


def day(moment: datetime | None) -> str:
    return moment.astimezone(timezone.utc).date().isoformat() if moment else ""


def versions_in(cell: str) -> tuple[str, str, str] | None:
    """Return the CUDA, cuDNN and Theano of a cell id that has no overrides, as the grid shows them."""
    parsed = parse_id(cell)
    return (
        (series(parsed.cuda), series(parsed.cudnn), parsed.theano)
        if parsed and not parsed.overrides
        else None
    )


class TableEntry:
    """One result, as tables show it. `card` is the GPU's name in the catalog, as in a record."""

    kept = ""  # why it is an earlier result, if the latest run brought none
    news: tuple[News, ...] = ()

    def __init__(self, result: Result, log: str | None = None, gpu: Gpu | None = None) -> None:
        self.result, self._gpu = result, gpu
        self.log = log  # the full log's path relative to the output folder, if it exists
        self.cell, self.card = key_of(result)
        self.doubt, self.checks = doubt_of(result), result.checks
        if self.doubt:
            shown = {"evidence": self.doubt}
            self.checks = [c.model_copy(update=shown) if c.evidence == "gpu" else c for c in result.checks]
        is_error = result.verdict == "error"
        self.failed = [] if is_error else [check for check in self.checks if check.status in FAILED]
        self.state: str = result.verdict
        if is_error and result.failure and result.failure.phase == "not-run":
            self.state = "not-run"
        self.evidence = self.doubt or (None if is_error else self._evidence())

    def _evidence(self) -> str:
        """Return the evidence for the verdict. For a failure, that of the passes beside it does not count."""
        decisive = [check for check in self.failed if check.name == "device"] or self.failed
        strengths = [STRENGTH[check.evidence] for check in decisive]
        return _BY_STRENGTH[max(strengths) if strengths else strength_of(self.result)]

    @cached_property
    def on_card(self) -> bool:
        return not self.doubt and strength_of(self.result) == STRENGTH["gpu"]

    @property
    def where(self) -> str:
        """Return the card's name, with the doubt if there is one."""
        return f"{self.card} ({self.doubt})" if self.doubt else self.card

    @property
    def stands_apart(self) -> bool:
        """Whether the ranking leaves it out, so that only its own card shows it."""
        return bool(self.doubt) or self.result.engine == "host"

    @property
    def gpu(self) -> Gpu:
        return self._gpu or gpu_of(self.result)

    @cached_property
    def driver_conflict(self) -> str:
        """Return why no driver runs both the card and a stack that would otherwise start on it."""
        starts = self.state in ("unverified", "partial") and not self.doubt
        return fit.drivers(self.result, self.gpu).conflict if starts else ""

    @property
    def backend(self) -> str:
        """Return the record's backend or, where it names none, that of its Theano."""
        if self.result.stack.backend or not self.versions:
            return self.result.stack.backend
        parsed, release = parse_id(self.cell), catalog.load().theano_named(self.versions[2])
        return (parsed and parsed.overrides.get("backend")) or release.backend or ""

    @property
    def brief(self) -> str:
        """Return the verdict in a few words. For `partial` it names the failed checks."""
        if self.state == "partial" and self.failed:
            return f"fails: {', '.join(check.name for check in self.failed)}"
        return self.state.replace("-", " ")

    @property
    def wording(self) -> str:
        """Return `brief`, with a caveat for a partial result that no card ran."""
        if self.state == "partial" and strength_of(self.result) < STRENGTH["gpu"]:
            return f"{self.brief}; the rest not run on a card"
        return self.brief

    @property
    def basis(self) -> str:
        """Return the evidence in words, followed by the flags."""
        words = [EVIDENCE[self.evidence][0]] if self.evidence else []
        return ", ".join(words + self.flags)

    @cached_property
    def flags(self) -> list[str]:
        """Return the warnings that a reader needs before trusting the result."""
        flags = [NO_DRIVER] if self.driver_conflict else []
        if self.result.contributor and self.on_card:
            flags.append(witnesses.measured_by(self.result))
        if witnesses.disagreement(self.result):
            flags.append("disputed")
        if self.kept:
            flags.append("kept")
        if self.result.outdated:
            flags.append("outdated")
        if any(check.flaky for check in self.result.checks):
            flags.append("flaky")
        if self.state == "works" and is_from_older_suite(self.result):
            flags.append("older suite")
        return flags

    @cached_property
    def project(self) -> Check | None:
        return next((check for check in self.checks if check.name == PROJECT_CHECK), None)

    @cached_property
    def versions(self) -> tuple[str, str, str] | None:
        """Return the grid's CUDA, cuDNN and Theano, or None for an installation that is not a cell."""
        stack = self.result.stack
        if self.result.engine == "host":
            return None
        if stack.cuda and stack.theano:
            return series(stack.cuda), series(stack.cudnn or "none"), stack.theano
        return versions_in(self.cell)


@dataclass
class Table:
    """The current results as a grid of cells and GPUs."""

    merged: Results
    entries: list[TableEntry]
    news: list[News]
    for_visitors: bool = True  # whether its site has what strangers need too: the wheel and the error pages

    @classmethod
    def of(
        cls,
        merged: Results,
        logs: Mapping[ResultKey, str] | None = None,
        baseline: Comparison | None = None,
        missed: Mapping[ResultKey, datetime] | None = None,
    ) -> "Table":
        """`missed` has the results that the latest run did not bring, as `news.missed` finds them."""
        entries = {key_of(r): TableEntry(r, (logs or {}).get(key_of(r))) for r in merged.results}
        endings = {key: (date, "brought no result") for key, date in (missed or {}).items()}
        for key, attempt in failed_since(merged).items():
            if attempt.date and (key not in endings or endings[key][0] - attempt.date <= SAME_RUN):
                endings[key] = attempt.date, f"failed. {attempt.failure.message if attempt.failure else ''}"
        for key, (date, ending) in endings.items():
            earlier = day(entries[key].result.date) or "an earlier run"
            entries[key].kept = f"Kept from {earlier}: the run of {day(date)} {ending}".rstrip(". ") + "."
        news = news_of(merged, baseline)
        for item in news:
            entries[item.key].news += (item,)
        return cls(merged, list(entries.values()), news)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(records_of(self.merged))

    @cached_property
    def gpus(self) -> dict[str, Gpu]:
        return {name: entries[0].gpu for name, entries in self.columns.items()}

    @cached_property
    def any_card(self) -> dict[str, CardRanking]:
        """Return, by the catalog's capabilities, the ranking for cards that have no records of their own."""
        capabilities = catalog.load().gpus.capabilities
        return {name: self.ranking.card(replace(gpu, name=ANY_CARD)) for name, gpu in capabilities.items()}

    @cached_property
    def offered(self) -> set[str]:
        """Return the cells whose folders go beside the site: those of the table, and the predicted ones."""
        cards = [*self.cards.values(), *self.any_card.values()] if self.entries and self.for_visitors else []
        return {*self.rows, *(entry.result.cell for card in cards for entry in card.shortlist)}

    @cached_property
    def cards(self) -> dict[str, CardRanking]:
        """Return the ranking of each GPU of `columns`.

        The only GPU of its capability, if it was only compiled for, has that of `any_card`.
        """
        counts, cards = Counter(gpu.capability for gpu in self.gpus.values()), {}
        for name, gpu in self.gpus.items():
            alone = counts[gpu.capability] == 1 and gpu.capability in catalog.load().gpus.capabilities
            own = any(entry.on_card or entry.stands_apart for entry in self.columns[name])
            cards[name] = self.any_card[gpu.capability] if alone and not own else self.ranking.card(gpu)
        return cards

    @cached_property
    def grouped_news(self) -> list[tuple[News, list[str]]]:
        """Return each piece of news once, with all the GPUs that it holds for."""
        groups: dict[object, tuple[News, list[str]]] = {}
        for item in self.news:
            groups.setdefault((item.kind, item.key[0], item.checks), (item, []))[1].append(item.key[1])
        return [(item, sorted(cards, key=gpu_sort_key)) for item, cards in groups.values()]

    def count_news(self, card: str | None = None) -> str:
        """Return the number of regressions and fixes in words, for one GPU or for all."""
        items = (i for e in self.columns[card] for i in e.news) if card else (i for i, _ in self.grouped_news)
        counts: Counter[str] = Counter(item.kind for item in items)
        plurals = {"regression": "regressions", "fix": "fixes"}
        return ", ".join(
            f"{counts[kind]:,} {kind if counts[kind] == 1 else plural}"
            for kind, plural in plurals.items()
            if counts[kind]
        )

    @cached_property
    def other_news(self) -> dict[tuple[str, str, str], list[str]]:
        """Return the GPUs of each first run on a card and each lost result, by kind, cell and sentence."""
        first, groups = first_runs(self.merged), dict[tuple[str, str, str], list[str]]()
        for entry in sorted(self.entries, key=lambda entry: not entry.on_card):
            if entry.on_card and (entry.cell, entry.card) in first:
                sentence = f"{entry.wording}, measured by {witnesses.measured_by(entry.result)}."
                groups.setdefault(("first run", entry.cell, sentence), []).append(entry.card)
            if entry.kept or entry.state == "not-run":
                groups.setdefault(("lost", entry.cell, entry.kept or STATES["not-run"]), []).append(
                    entry.card
                )
        return groups

    @property
    def headline(self) -> str:
        """Return the number of each kind of change in words."""
        counts = Counter(kind for (kind, *_), cards in self.other_news.items() for _ in cards)
        first = counts["first run"] and f"{pluralize(counts['first run'], 'first run')} on a card"
        lost = counts["lost"] and pluralize(counts["lost"], "lost result")
        return ", ".join(words for words in (self.count_news(), first, lost) if words)

    @property
    def kept(self) -> str:
        """Return a sentence on how many results the latest run did not bring, if any."""
        if not (count := sum(bool(entry.kept) for entry in self.entries)):
            return ""
        return (
            f"{pluralize(count, 'result')} {'is' if count == 1 else 'are'} kept from an earlier run, "
            "because a shard of the latest was lost or failed."
        )

    @cached_property
    def rows(self) -> dict[str, dict[str, TableEntry]]:
        """Return the entries by cell, and then by GPU."""
        rows: dict[str, dict[str, TableEntry]] = {}
        for entry in self.entries:
            rows.setdefault(entry.cell, {})[entry.card] = entry
        return rows

    @cached_property
    def columns(self) -> dict[str, list[TableEntry]]:
        """Return the entries by GPU, oldest architecture first."""
        columns: dict[str, list[TableEntry]] = {}
        for entry in self.entries:
            columns.setdefault(entry.card, []).append(entry)
        return {card: columns[card] for card in sorted(columns, key=gpu_sort_key)}

    @cached_property
    def checks(self) -> list[str]:
        names = {check.name for entry in self.entries for check in entry.result.checks}
        return [*CHECKS, *sorted(names.difference(CHECKS))]

    @cached_property
    def newest(self) -> datetime | None:
        return max((result.date for result in counted(self.merged.results) if result.date), default=None)

    def is_old(self, entry: TableEntry) -> bool:
        """Whether the entry is over OLD_AFTER_DAYS older than the newest result.

        It does not use the clock, so that the same records give the same files as they age.
        """
        date = entry.result.date
        return bool(date and self.newest and (self.newest - date).days > OLD_AFTER_DAYS)

    @property
    def scope(self) -> str:
        """Return the table's size and date in words."""
        size = f"{pluralize(len(self.rows), 'stack')} for {pluralize(len(self.columns), 'GPU')}"
        return f"{size}, last measured {day(self.newest)}" if self.newest else size

    @property
    def totals(self) -> str:
        counts = Counter((entry.state, entry.doubt) for entry in self.entries)
        return ", ".join(
            f"{counts[state, doubt]:,} {state.replace('-', ' ')}{f' ({doubt})' if doubt else ''}"
            for doubt in (None, *DOUBTS)
            for state in STATES
            if counts[state, doubt]
        )

    @cached_property
    def notices(self) -> list[str]:
        return notices(self.merged)

    @cached_property
    def legend(self) -> dict[str, tuple[str, str]]:
        """Return EVIDENCE, less the doubts that no entry has."""
        unused = DOUBTS.keys() - {entry.doubt for entry in self.entries}
        return {name: words for name, words in EVIDENCE.items() if name not in unused}

    @cached_property
    def ran_on_cards(self) -> int:
        return sum(entry.on_card for entry in self.entries)

    @property
    def caveat(self) -> str:
        """Return a sentence on how many results came from a real card."""
        if not self.ran_on_cards and not any(entry.doubt for entry in self.entries):
            return "No GPU has run any of these: they were only compiled, run on a CPU or predicted."
        real = f"{self.ran_on_cards:,} of {pluralize(len(self.entries), 'result')} came from a real card"
        contributed = sum(entry.on_card and bool(entry.result.contributor) for entry in self.entries)
        return f"{real}, {contributed:,} of them from contributors." if contributed else f"{real}."


def standing(entry: Entry) -> str:
    """Return a ranked stack's verdict and evidence in a few words."""
    shown = TableEntry(entry.result, gpu=entry.gpu)
    return f"{shown.wording} ({shown.basis})"


def project_status(entries: Iterable[TableEntry]) -> str:
    """Return the status of the user's command in one cell, per group of GPUs if they differ."""
    cards: dict[str, list[str]] = {}
    for entry in entries:
        if check := entry.project:
            cards.setdefault(format_status(check), []).append(entry.card)
    if len(cards) == 1:
        return next(iter(cards))
    return "; ".join(f"{', '.join(names)}: {status}" for status, names in cards.items())


def format_status(check: Check) -> str:
    if check.status in ("n/a", "not-run"):
        return check.status.replace("-", " ")
    return f"{check.status} ({check.evidence}{', flaky' if check.flaky else ''})"
