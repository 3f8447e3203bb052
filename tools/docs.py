"""Regenerates the pages under docs/ that show the committed results.

python -m tools.docs [--screenshot]
"""

import shutil
from pathlib import Path

import click

from gpumatrix.judging.loading import load
from gpumatrix.report import markdown, site, svg
from gpumatrix.report.table import Table
from gpumatrix.results.merging import merge
from gpumatrix.util.errors import GpumatrixError, HostError
from gpumatrix.util.files import write_atomic
from gpumatrix.util.paths import SHIPPED_RESULTS

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
BROWSER_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


def pages(table: Table) -> dict[str, str]:
    """Return the text of each generated page by its file name."""
    return {"compatibility.md": markdown.render(table), "summary.svg": svg.render(table)}


def find_browser() -> str | None:
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def screenshot(table: Table) -> bytes:
    """Return a PNG of the top of the site, as it looked on the day of its newest result."""
    from playwright.sync_api import sync_playwright

    if (browser := find_browser()) is None:
        raise HostError(f"A screenshot needs one of {', '.join(BROWSERS)} on the PATH.")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=BROWSER_FLAGS)
        page = chromium.new_page(viewport={"width": 1280, "height": 1340}, device_scale_factor=1.5)
        if table.newest:
            page.clock.set_fixed_time(table.newest)
        # The page's install command shows its own address, so the browser is given it under a neutral one.
        page.route("**/*", lambda route: route.fulfill(body=site.render(table), content_type="text/html"))
        page.goto("https://example.org/#gpu=A100")
        return page.screenshot()


@click.command()
@click.argument("results", type=click.Path(path_type=Path), default=SHIPPED_RESULTS)
@click.option("--screenshot", "with_picture", is_flag=True, help="Also write site.png; needs Playwright.")
def main(results: Path, with_picture: bool) -> None:
    """Write compatibility.md and summary.svg beside RESULTS, which is docs/results.json unless given."""
    try:
        table = Table.of(merge([load(results)]))
        files: dict[str, str | bytes] = {**pages(table)}
        if with_picture:
            files["site.png"] = screenshot(table)
    except GpumatrixError as error:
        raise click.ClickException(str(error)) from None
    for name, content in files.items():
        write_atomic(results.with_name(name), content)
        click.echo(f"Wrote {results.with_name(name)}")


if __name__ == "__main__":
    main()
