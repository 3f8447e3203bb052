"""What the site shows for a card: the ranking's entries, with what the table knows of their records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gpumatrix import catalog
from gpumatrix.advice.ranking import CardRanking, Entry
from gpumatrix.planning.cell_ids import theano_and_overrides
from gpumatrix.report.table import ANY_CARD, Table, TableEntry
from gpumatrix.results.identity import key_of, natural_key

MAX_COLUMNS = 4  # of Theano releases, besides the one for all the rest


@dataclass(eq=False)
class Tile:
    """One stack on one card."""

    shown: TableEntry
    ranked: Entry | None  # None for a record that the ranking leaves out
    stored: TableEntry | None  # the record whose log and history are this card's too

    @property
    def release(self) -> str:
        """Return the Theano of a tile in the grid, with whatever its cell's id overrides."""
        typed = theano_and_overrides(self.shown.cell)
        return f"{self.shown.result.stack.release.project} {typed or (self.shown.versions or ['?'])[-1]}"


def version_key(version: str) -> tuple[bool, tuple[str, str]]:
    return version != "none", natural_key(version)


class Grid:
    """Tiles by CUDA and cuDNN, and then by Theano. Of many releases, the rare ones share the column ""."""

    def __init__(self, tiles: Iterable[Tile]) -> None:
        placed = [(tile.shown.versions, tile) for tile in tiles if tile.shown.versions]
        placed.sort(key=lambda item: [*map(version_key, item[0])], reverse=True)
        self.rows: dict[tuple[str, str], dict[str, list[Tile]]] = {versions[:2]: {} for versions, _ in placed}
        filled = Counter(theano for _, _, theano in dict.fromkeys(versions for versions, _ in placed))
        least = len(self.rows) / 2 if len(filled) > MAX_COLUMNS else 0
        common = [theano for theano, count in filled.most_common(MAX_COLUMNS) if count >= least]
        self.columns = sorted(common, key=version_key, reverse=True) + [""] * (len(common) < len(filled))
        for versions, tile in placed:
            self.rows[versions[:2]].setdefault(versions[2] if versions[2] in common else "", []).append(tile)


class View:
    """The tiles of one card, or of every card of a capability that has no records of its own."""

    def __init__(self, table: Table, card: CardRanking, column: str | None) -> None:
        """`column` is the table's GPU that it stands for, if any."""
        self.card, self.column, self._table = card, column, table
        self.recorded = [self._tile(entry) for entry in card.recorded.values()]
        self.predicted = [self._tile(entry) for entry in card.shortlist if not entry.source]
        own = table.columns[column] if column else []
        apart = [Tile(entry, None, entry) for entry in own if entry.stands_apart]
        self.installations = [tile for tile in apart if not tile.shown.doubt]
        self.doubted = [tile for tile in apart if tile.shown.doubt]
        self.tiles = [*self.recorded, *self.predicted, *apart]
        by_entry = {id(tile.ranked): tile for tile in self.tiles}
        self.shortlist = [by_entry[id(entry)] for entry in card.shortlist]

    def _tile(self, entry: Entry) -> Tile:
        source, stored = entry.source, None
        if source:
            cell, card = key_of(source)
            stored = self._table.rows[cell][card]
            # Most results are a record's own but for the card's name, and need no second wording.
            if stored.result.checks is entry.result.checks and stored.result.stack is entry.result.stack:
                return Tile(stored, entry, stored)
        shown = TableEntry(entry.result, gpu=entry.gpu)
        if stored and stored.on_card and not shown.on_card:  # another model's run
            stored = None
        if stored:
            shown.log, shown.kept, shown.news = stored.log, stored.kept, stored.news
        return Tile(shown, entry, stored)

    @property
    def name(self) -> str:
        return self.column or f"sm_{self.card.gpu.arch}"

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.recorded)

    @property
    def outside(self) -> list[Tile]:
        """Return the records that have no place in the grid."""
        return [*(tile for tile in self.recorded if not tile.shown.versions), *self.installations]


def views_of(table: Table) -> Iterator[View]:
    """Yield a view for each GPU of the table, and then for each capability whose other cards have none."""
    yield from (View(table, card, name) for name, card in table.cards.items())
    shared = {card.gpu.capability for card in table.cards.values() if card.gpu.name == ANY_CARD}
    for capability in catalog.load().gpus.capabilities if table.entries else ():
        if capability not in shared:
            yield View(table, table.any_card[capability], None)
