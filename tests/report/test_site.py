"""The site in a real browser."""

import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from gpumatrix.diagnosis import describe
from gpumatrix.results.merging import merge
from gpumatrix.results.records import CHECKS
from invented import CELL, HOSTILE, error, file, hostile, many, plan, record, save, varied
from tools.docs import find_browser

TILES = ".grid .tile:visible"


def choose(page, name, text):
    page.fill(f"[name={name}]", text)
    page.keyboard.press("Enter")


def test_picking_a_card_shows_its_grid_under_its_best_stack(visit):
    page = visit()
    expect(page.locator(".best:visible")).to_contain_text("Best stack for T4")
    expect(page.locator(TILES)).to_have_count(8)
    expect(page.locator(".outside:visible")).to_contain_text("host")
    page.get_by_role("link", name="A100").click()
    expect(page.locator(TILES)).to_have_count(4)
    expect(page.locator(".best:visible")).to_contain_text("Best candidate for A100")
    expect(page.locator(".stack:visible")).to_have_attribute("data-cell", f"{CELL}-patched")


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
    expect(other.locator("#shown")).to_have_text("No recorded stack matches.")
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
    text = dialog.inner_text()
    for fact in [
        "cuDNN 8.9 is too new for Theano 1.0.5",
        "what conv-cudnn said",
        "the end of the log",
        "0.7.6",
        "520.61",
    ]:
        assert fact in text
    for fact in ["2026-10-28", f"gpumatrix shell {CELL}", f"gpumatrix run --only {CELL}"]:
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
            expect(page.get_by_role("dialog")).to_contain_text("for RTX 3090")
            assert (
                page.request.get(page.locator("dialog details a").evaluate("a => a.href")).text()
                == "every line"
            )
        finally:
            server.shutdown()


def test_a_link_to_what_is_not_there_says_so(visit):
    page = visit(view="gpu=T4&cell=gone")
    expect(page.locator("#notice")).to_have_text("This table has no result for gone on T4.")
    choose(page, "gpu", "K80")
    expect(page.locator("#notice")).to_contain_text("Nothing was measured for capability 3.7")
    expect(page.locator(TILES)).to_have_count(0)
    expect(page.locator("#best .tile")).to_contain_text("predicted")
    choose(page, "gpu", "sm_99")
    expect(page.locator("#notice")).to_contain_text("gpumatrix recommend --gpu sm_99")
    choose(page, "gpu", "RTX 308")
    expect(page.locator("#best")).to_be_hidden()
    page.locator("#notice").get_by_role("link", name="RTX 3080", exact=True).click()
    expect(page.locator("#best")).to_contain_text("for RTX 3080")


def test_the_keyboard_alone_is_enough(visit):
    page = visit(view="gpu=A100")
    for _ in range(30):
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
    expect(page).to_have_url(re.compile("#gpu=A100$"))


@pytest.mark.parametrize("linked", [False, True])
def test_back_does_not_reopen_a_closed_panel_and_the_focus_returns_to_its_tile(visit, linked):
    page = visit(view="gpu=T4")
    if linked:
        page.goto(page.url.replace("T4", f"A100&cell={CELL}"))
    else:
        page.get_by_role("link", name="A100").click()
        page.locator(f"{TILES}.partial").click()
    page.locator(".nearest a[data-cell]").click()
    expect(page.locator("dialog h2")).to_contain_text("1.0.5-patched")
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(re.compile("#gpu=A100$"))
    expect(page.locator(".grid .tile:focus")).to_contain_text("fails: conv-cudnn")
    page.go_back()
    expect(page.locator("#best")).to_contain_text("for T4")
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_failure_that_no_other_stack_mends_keeps_the_causes_own_fix(visit):
    results = file(record(evidence="gpu", statuses={"mrg": "fail"}, cause="out-of-memory"))
    expect(visit(results, f"cell={CELL}").get_by_role("dialog")).to_contain_text(
        describe("out-of-memory").fix
    )


def test_regressions_and_fixes_of_every_card_lead_the_page_and_mark_cards_and_tiles(visit):
    mended, long_ago = f"{CELL}-patched", "cuda10.2-cudnn7.6-theano1.0.5"
    failing = {"statuses": {"mrg": "fail"}}
    page = visit(
        file(
            *(record(gpu=gpu, day=293) for gpu in ("T4", "A100", "H100")),
            *(record(gpu=gpu, day=300, **failing) for gpu in ("A100", "H100")),
            *(record(mended, day=293, **failing), record(mended, day=300)),
            *(record(long_ago, day=0), record(long_ago, day=7, **failing)),
        )
    )
    expect(page.locator("#news summary")).to_have_text("What changed: 1 regression, 1 fix")
    expect(page.locator("#news li")).to_contain_text(
        ["on A100, H100: mrg now fails.", "on T4: mrg now passes."]
    )
    expect(page.locator("nav em")).to_have_text(["1 fix", "1 regression", "1 regression"])
    expect(page.locator(f"{TILES} em.fix, {TILES} em.regression")).to_have_text(["fix"])
    page.locator("#news").get_by_role("link", name="H100").click()
    expect(page.get_by_role("dialog")).to_contain_text("Regression: mrg now fails.")
    page.keyboard.press("Escape")
    expect(page.locator("#best")).to_contain_text("for H100")
    expect(page.locator(f"{TILES} em")).to_have_text(["regression"])


def test_a_result_whose_shard_was_lost_or_failed_says_that_it_is_kept(visit, gpumatrix, tmp_path):
    lost, failed, reused = cells = [f"cuda{cuda}-nocudnn-theano1.0.5" for cuda in ("12.4", "11.8", "10.2")]
    last_week = file(*(record(cell, day=293) for cell in cells), planned=[plan(c, day=293) for c in cells])
    shard = file(
        error(cell=failed, day=300), record(reused, day=293), planned=[plan(c, day=300) for c in cells]
    )
    inputs = save(tmp_path / "old.json", last_week), save(tmp_path / "new.json", merge([shard]))
    done = gpumatrix("report", *inputs, "--out", tmp_path / "site")
    for text in (done.stdout, (tmp_path / "site/compatibility.md").read_text()):
        assert "2 results are kept from an earlier run" in text
    page = visit(site=tmp_path / "site")
    expect(page.locator(".kept")).to_contain_text("2 results are kept")
    assert [tile.get_attribute("data-cell") for tile in page.locator(f"{TILES}:has(em)").all()] == cells[:2]
    for cell, why in [(lost, "brought no result."), (failed, "failed. The download stalled.")]:
        page.locator(f".grid [data-cell='{cell}']").click()
        expect(page.get_by_role("dialog")).to_contain_text(
            f"Kept from 2026-10-21: the run of 2026-10-28 {why}"
        )
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("cell="))


def test_one_contributed_run_is_laid_over_its_card_alone(visit):
    cells = [CELL, f"{CELL}-patched", "cuda12.4-cudnn8.9-theano1.0.5-patched"]
    theirs = record(cells[1], "RTX 3080", "gpu", statuses={"gemm": "fail", "reduce": "fail"})
    page = visit(file(*(record(cell, "RTX 3090") for cell in cells), theirs), today=1)
    expect(page.locator("#best h2")).to_contain_text("for RTX 3090")
    for card, on_card in [("RTX 3080", 1), ("RTX 3060", 0), ("RTX 3090", 0)]:
        choose(page, "gpu", card)
        expect(page.locator("#best h2")).to_contain_text(f"for {card}")
        expect(page.locator(TILES)).to_have_count(3)
        expect(page.locator(f"{TILES}.by-gpu")).to_have_count(on_card)
        expect(page.locator(".stack")).not_to_have_attribute("data-cell", theirs.cell)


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
    const behind = part => light(paper, ...[tile, part].map(each => getComputedStyle(each).backgroundColor));
    const text = [...tile.children].map(part => ratio(behind(part), light(getComputedStyle(part).color)));
    return [tile.textContent.includes("on card"), ratio(fill, light(paper)), Math.min(...text)];
  });
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_card_stands_out_without_colour_and_all_text_is_legible(visit, scheme):
    results = merge([varied(), file(record(evidence="gpu", day=301, gpu="A100", statuses={"mrg": "fail"}))])
    tiles = visit(results, color_scheme=scheme).locator("[aria-label=T4], [aria-label=A100]")
    tiles = tiles.locator(".grid .tile").evaluate_all(CONTRASTS)
    assert len(tiles) == 12
    for on_card, fill, text in tiles:
        assert fill > 1.7 if on_card else fill < 1.4
        assert text >= 4.5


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
    for part in ["pre >> nth=-1", "pre >> nth=-2", ".said", "li"]:
        expect(page.locator("dialog").locator(part)).to_contain_text(HOSTILE[:150])
    page.keyboard.press("Escape")
    for card in page.locator("nav a").all():
        card.click()
        expect(card).to_have_attribute("aria-current", "true")
        page.locator(".tile:visible").last.click()
        page.get_by_role("button", name="Close").click()
        expect(page).not_to_have_url(re.compile("cell="))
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
