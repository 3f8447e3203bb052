"""Renders the site: one HTML file that holds its own style, script and data.

The grids are plain HTML, so they can be read without JavaScript. The script adds the filters and the
details of a cell. It ranks nothing: the best stack is the first of a view's shortlist that the filters admit.
"""

import base64
import hashlib
from collections.abc import Sequence

from gpumatrix import catalog
from gpumatrix.report import kit, repository, site_data
from gpumatrix.report.pages import TEMPLATES, environment
from gpumatrix.report.table import Table, TableEntry, format_status, versions_in
from gpumatrix.report.views import View, version_key, views_of
from gpumatrix.results import history
from gpumatrix.results.history import Change
from gpumatrix.results.identity import key_of

MAX_CHANGES = 25  # per GPU; a cell's details list all of its own changes
MAX_NEWS = 200
SCRIPTS = ("common.js", "getting.js", "details.js", "ways.js", "site.js")


def _hash(source: str) -> str:
    """Return the Content-Security-Policy source that allows this inline style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _first_card(table: Table, views: Sequence[View]) -> str:
    """Return the GPU that the page opens on: of those with the most records, the one with most to show."""

    def interest(view: View) -> tuple[int, int, int]:
        own = table.columns[view.name]
        return len(own), sum(entry.on_card for entry in own), sum(bool(t.stored) for t in view.shortlist)

    return max((view for view in views if view.column), key=interest).name if views else ""


def render(table: Table) -> str:
    """Return the text of index.html."""
    views = list(views_of(table))
    changes: dict[str, list[Change]] = {}
    for change in history.changes(table.merged):
        changes.setdefault(key_of(change.after)[1], []).append(change)
    tiles = [tile for view in views for tile in view.tiles]
    placed = {tile.shown.versions for tile in tiles if tile.shown.versions}
    left_out: dict[str, list[str]] = {}
    for cell in table.merged.excluded:
        left_out.setdefault(cell.reason, []).append(cell.id)
    style = (TEMPLATES / "site.css").read_text(encoding="utf-8")
    script = "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in SCRIPTS)
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}"
    return (
        environment()
        .get_template("index.html.j2")
        .render(
            table=table,
            views=views,
            changes=changes,
            first=_first_card(table, views),
            axes=[sorted({versions[axis] for versions in placed}, key=version_key) for axis in range(3)],
            left_out=left_out,
            reasons={versions_in(cell.id): cell.reason for cell in table.merged.excluded},
            number={tile: index for index, tile in enumerate(tiles)},
            data=site_data.as_json(table, views),
            repository=repository.address(),
            wheel=kit.wheel_path(),
            style=style,
            script=script,
            policy=policy,
            project_of=lambda release: catalog.load().theano_named(release).project,
            TableEntry=TableEntry,
            format_status=format_status,
            max_changes=MAX_CHANGES,
            max_news=MAX_NEWS,
        )
    )
