import pytest
from playwright.sync_api import expect, sync_playwright

from gpumatrix.judging.loading import load
from gpumatrix.report import repository
from gpumatrix.report.publishing import publish
from gpumatrix.util.paths import SHIPPED_RESULTS
from invented import on, varied
from tools.docs import BROWSER_FLAGS, find_browser

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not find_browser():
        yield None
        return
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS)


@pytest.fixture
def visit(browser, need, tmp_path, varied_site):
    """Publishes results, or takes a published site, and opens it. A script error fails the test."""
    need(browser, "chromium")
    pages, complaints, requests = [], [], set()

    def visit(results=None, view="", today=310, address=None, site=None, **options):
        if site is None and results:
            publish(results, site := tmp_path)
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: requests.add(request.url.split("#")[0]))
        if options.get("java_script_enabled", True):
            page.clock.set_fixed_time(on(today))
        page.goto(f"{address or ((site or varied_site) / 'index.html').as_uri()}#{view}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []
    assert all(
        url.startswith("data:") or url.endswith(("/", ".html", "/site.css", ".tar.gz")) for url in requests
    )


@pytest.fixture(scope="session")
def varied_site(tmp_path_factory):
    publish(varied(), out := tmp_path_factory.mktemp("varied"))
    return out


@pytest.fixture(scope="session")
def real_site(tmp_path_factory):
    """The site of the committed record."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repository, "address", lambda: None)  # wherever this checkout is from
        publish(load(SHIPPED_RESULTS), out := tmp_path_factory.mktemp("real"))
    return out
