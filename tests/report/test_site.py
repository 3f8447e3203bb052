"""The site in a real browser."""

import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from gpumatrix.advice.ranking import rank_key
from gpumatrix.diagnosis import describe
from gpumatrix.report.publishing import publish
from gpumatrix.results.merging import merge
from gpumatrix.results.records import CHECKS
from invented import CELL, HOSTILE, file, hostile, many, on, record, save, varied
from tools.docs import BROWSER_FLAGS, find_browser

TILES = ".grid .tile:visible"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not find_browser():
        yield None
        return
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS)


@pytest.fixture
def visit(browser, need, tmp_path):
    """Publishes results and opens them. Any script error or second request fails the test."""
    need(browser, "chromium")
    pages, complaints, requests = [], [], set()

    def visit(results=None, view="", today=310, address=None, **options):
        publish(results or varied(), tmp_path)
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: requests.add(request.url.split("#")[0]))
        if options.get("java_script_enabled", True):
            page.clock.set_fixed_time(on(today))
        page.goto(f"{address or (tmp_path / 'index.html').as_uri()}#{view}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []
    assert len({url for url in requests if not url.startswith("data:")}) == 1


def test_picking_a_card_shows_its_grid_under_its_best_stack(visit):
    page = visit()
    expect(page.locator(".best:visible")).to_contain_text("Best stack for T4")
    expect(page.locator(TILES)).to_have_count(8)
    expect(page.locator(".others:visible")).to_contain_text("host")
    page.get_by_role("link", name="A100").click()
    expect(page.locator(TILES)).to_have_count(4)
    expect(page.locator(".best:visible")).to_contain_text("Best candidate for A100")
    best = min((r for r in merge([varied()]).results if r.gpu == "A100"), key=rank_key)
    expect(page.locator(".stack:visible")).to_have_attribute("data-cell", best.cell)


def test_filters_live_in_the_address(visit):
    page = visit()
    page.select_option("[name=cuda]", "11.8")
    expect(page.locator(TILES)).to_have_count(3)
    page.select_option("[name=feature]", "conv-cudnn")
    page.select_option("[name=cudnn]", "8.9")
    expect(page.locator(TILES)).to_have_count(1)
    expect(page.locator(".grid th:visible")).to_have_text(["Theano 1.0.5-patched", "CUDA 11.8 cuDNN 8.9"])

    other = visit(view=page.url.split("#")[1])
    expect(other.locator("#shown")).to_have_text("1 of 9 stacks")
    other.select_option("[name=verdict]", "broken")
    expect(other.locator("#shown")).to_have_text("No stack matches these filters.")
    other.go_back()
    expect(other.locator(TILES)).to_have_count(1)
    other.get_by_role("button", name="Clear filters").click()
    other.select_option("[name=theano]", "0.9.0")
    expect(other.locator(TILES)).to_contain_text(["broken"])
    other.select_option("[name=feature]", "gemm")
    expect(other.locator(TILES)).to_have_count(0)


def test_a_cell_opens_to_all_that_is_known_of_it(visit):
    page = visit()
    page.locator(f"{TILES}.partial").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Log", exact=True).click()
    dialog.get_by_text("Dockerfile", exact=True).click()
    cause = describe("cudnn-version")
    text = dialog.inner_text()
    for fact in [cause.meaning, cause.fix, "what conv-cudnn said", "the end of the log", "0.7.6", "520.61"]:
        assert fact in text
    for fact in ["2026-10-28", "FROM base\nRUN install", f"gpumatrix run --only {CELL}"]:
        assert fact in text
    expect(dialog.locator("tbody tr")).to_have_count(len(CHECKS))
    assert page.url.endswith(f"#gpu=T4&cell={CELL}")
    page.go_back()
    expect(dialog).to_be_hidden()


def test_a_link_opens_its_view_from_a_web_server_with_the_full_log(visit, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/full.log").write_text("every line")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            results = file(record(gpu="RTX 3090", log_file="logs/full.log"), record())
            page = visit(
                results, f"gpu=RTX+3090&cell={CELL}", address=f"http://127.0.0.1:{server.server_port}/"
            )
            expect(page.get_by_role("dialog")).to_contain_text("on RTX 3090")
            assert page.request.get(page.locator("dialog a").evaluate("a => a.href")).text() == "every line"
        finally:
            server.shutdown()


def test_a_link_to_what_is_not_there_says_so(visit):
    page = visit(view="gpu=T4&cell=gone")
    expect(page.locator("#notice")).to_have_text("This table has no result for gone on T4.")
    page.select_option("#other-card", "RTX 2080")
    expect(page.locator("#notice")).to_contain_text("RTX 2080 has no results of its own, so these are for T4")
    page.select_option("#other-card", "K80")
    expect(page.locator("#notice")).to_contain_text(
        "no results for K80 or any card of compute capability 3.7"
    )
    expect(page.locator(TILES)).to_have_count(0)


def test_the_keyboard_alone_is_enough(visit):
    page = visit(view="gpu=A100")
    for _ in range(12):
        page.keyboard.press("Tab")
        if page.locator(".grid .tile:focus").count():
            break
    expect(page.locator(":focus")).to_contain_text("unverified")
    for key in ["ArrowRight", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("CUDA 10.2 · cuDNN 7.6 · Theano 1.0.5")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(".tile:focus")).to_contain_text("broken")
    assert page.url.endswith("#gpu=A100")


def test_changes_link_to_the_history_of_their_cell(visit):
    page = visit()
    expect(page.locator(".changes li:visible")).to_contain_text(
        ["unverified (compile only) → works (on card)"]
    )
    page.locator(".changes a:visible").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        re.compile("History2026-10-28works.*2026-07-20unverified")
    )


def test_results_age_by_the_readers_clock(visit):
    expect(visit().locator(f"{TILES} em")).to_have_text(["outdated", "old: 2026-01-01"])
    expect(visit(today=600).locator(f"{TILES}.old .age")).to_have_count(7)


CONTRASTS = """tiles => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (...layers) => {
    for (const colour of layers) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const ratio = (a, b) => Math.max(a / b, b / a);
  const paper = getComputedStyle(document.querySelector("header")).backgroundColor;
  return tiles.map(tile => {
    const fill = light(paper, getComputedStyle(tile).backgroundColor);
    const text = [...tile.children].map(part => ratio(fill, light(getComputedStyle(part).color)));
    return [tile.textContent.includes("on card"), ratio(fill, light(paper)), Math.min(...text)];
  });
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_card_stands_out_without_colour_and_all_text_is_legible(visit, scheme):
    results = merge([varied(), file(record(evidence="gpu", day=300, gpu="A100", statuses={"mrg": "fail"}))])
    tiles = visit(results, color_scheme=scheme).locator(".grid .tile").evaluate_all(CONTRASTS)
    assert len(tiles) == 12
    for on_card, fill, text in tiles:
        assert fill > 1.7 if on_card else fill < 1.4
        assert text >= 4.5


def test_nothing_overflows_a_phone(visit):
    page = visit(viewport={"width": 340, "height": 700})
    overflow = "element => element.scrollWidth - element.clientWidth"
    assert [page.locator(part).evaluate(overflow) for part in ("html", ".grid:visible")] == [0, 0]
    page.locator(f"{TILES}.partial").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert page.get_by_role("dialog").evaluate(overflow) == 0


def test_every_table_is_readable_without_javascript(visit):
    page = visit(java_script_enabled=False)
    assert page.locator(TILES).count() == 12
    assert (
        "fails: conv-cudnn; the rest not run on a card" in page.locator(".grid .partial").first.text_content()
    )
    assert page.locator("select:visible").count() == 0
    page.get_by_role("link", name="A100").click()
    assert page.locator(":target").get_attribute("aria-label") == "A100"


def test_hostile_text_stays_text(visit):
    page = visit(hostile(), f"gpu=T4&cell={CELL}", bypass_csp=True)
    for part in ["pre >> nth=0", "pre >> nth=1", "pre >> nth=2", ".said", "li"]:
        expect(page.locator("dialog").locator(part)).to_contain_text(HOSTILE[:150])
    page.keyboard.press("Escape")
    for card in page.locator("nav a").all():
        card.click()
        expect(card).to_have_attribute("aria-current", "true")
        page.locator(".tile:visible").last.click()
        page.get_by_role("button", name="Close").click()
    page.evaluate("text => location.hash = new URLSearchParams({gpu: text, cuda: text, cell: text})", HOSTILE)
    expect(page.locator("#notice")).to_contain_text(HOSTILE[:150])
    assert page.evaluate("[window.pwned, document.scripts.length, document.images.length]") == [None, 2, 0]


def test_five_thousand_records_are_shown_one_card_at_a_time(visit):
    page = visit(many(1000))
    expect(page.locator(".panel:visible")).to_have_count(1)
    expect(page.locator("#shown")).to_have_text("1000 of 1000 stacks")
    page.select_option("[name=cuda]", "18.9")
    expect(page.locator("#shown")).to_have_text("10 of 1000 stacks")
    page.locator(TILES).last.click()
    expect(page.get_by_role("dialog")).to_contain_text("log of cuda18.9-cudnn7.6-theano1.0.0")


def test_the_docs_generator_writes_its_pages_and_a_picture(need, tmp_path):
    need(find_browser(), "chromium")
    results = save(tmp_path / "results.json", varied())
    subprocess.run([sys.executable, "-m", "tools.docs", results, "--screenshot"], check=True)
    assert (tmp_path / "site.png").read_bytes().startswith(b"\x89PNG")
    assert CELL in (tmp_path / "compatibility.md").read_text()
    assert "9 stacks for 2 GPUs" in (tmp_path / "summary.svg").read_text()
