"""What someone who arrives with an error, or with no gpumatrix, can do on the site."""

import html
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gpumatrix import catalog
from gpumatrix.diagnosis import explain, patterns, rules
from gpumatrix.report import error_pages, kit
from gpumatrix.report.publishing import publish
from gpumatrix.util.output_folders import create_output_folder, is_output
from invented import CELL, file, plan, record, save
from support import ROOT, serving

PATCHED = f"{CELL}-patched"
LOGS = ROOT / "tests/diagnosis/logs"
# These say little without the rest of their logs.
WITHOUT_A_PAGE = """asks-for-cudnn compat-six-python-2 data-error gpu-error import-inside-theano
    module-missing numpy-alias-anywhere old-backend-stub package-syntax program-error pygpu-broken
    python-32-bit tensorflow theano-pymc"""


@pytest.fixture
def at(visit, real_site):
    return lambda view="", **options: visit(site=real_site, view=view, **options)


def test_each_known_message_has_a_page_with_its_title_and_its_fix(real_site):
    pages = error_pages.pages()
    explained = {name for name, pattern in rules.load().patterns.items() if pattern.means and pattern.match}
    assert explained - {page.pattern.id for page in pages} == set(WITHOUT_A_PAGE.split())
    for page in pages:
        text = patterns.normalize(page.message)
        assert list(rules.make_finder([page.pattern]).find(text, 0, len(text))), page.message
        shown = html.unescape((real_site / page.path).read_text())
        assert f"<title>{page.message}</title>" in shown
        shown = re.sub("</?code>", "`", shown)
        assert all(each.says in shown for each in page.pattern.means)


def test_a_pasted_error_leads_to_its_cause_its_fix_and_the_commands_for_a_stack(at):
    page = at()
    page.get_by_label("An error message").fill(
        "RuntimeError: Cuda error: k_copy_4d: invalid\ndevice function."
    )
    page.locator("#finder a").first.click()
    expect(page).to_have_title(re.compile("invalid device function"))
    expect(page.locator(".best")).to_contain_text(re.compile("does not support this card.*Fix:", re.DOTALL))
    page.get_by_role("link", name="K40").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("gpumatrix shell cuda11.2")
    page = at()
    page.get_by_label("An error message").fill("<b>nothing known")
    expect(page.locator("#finder")).to_contain_text("No known message")
    page.locator("#finder a").click()
    expect(page.locator(".way:visible")).to_contain_text("gpumatrix diagnose error.log")


def test_a_pages_own_title_finds_it_first(at):
    titles = [page.message for page in error_pages.pages()]
    assert at().evaluate("titles => titles.map(title => messagesIn(title)[0][0])", titles) == titles


def test_a_driver_that_is_too_old_gets_the_stacks_for_old_drivers(real_site):
    page = next(page for page in error_pages.pages() if page.pattern.id == "driver-insufficient")
    assert re.search(r"gpu=T4&amp;cell=cuda10\.2", (real_site / page.path).read_text())


def test_the_box_finds_what_diagnose_finds(at):
    by_path = {page.path: page.pattern.id for page in error_pages.pages()}
    logs = {text: explain(text) for text in (path.read_text() for path in sorted(LOGS.rglob("*.log")))}
    wanted = {text: best.rule for text, best in logs.items() if best and best.rule in by_path.values()}
    wanted |= {page.message: page.pattern.id for page in error_pages.pages()}
    found = at().evaluate(
        "texts => texts.map(text => messagesIn(text).map(([, path]) => path))", list(wanted)
    )
    assert len(wanted) > 220
    for (text, rule), paths in zip(wanted.items(), found, strict=True):
        assert rule in map(by_path.get, paths), text


@pytest.mark.parametrize(
    ("way", "words"),
    [
        ("I have an old repository", "gpumatrix revive"),
        ("I have no GPU", "not on Colab itself"),
        ("I use PyMC3", "theano1.1.2-patched --package pymc3=="),
        ("I have a card to measure with", "gpumatrix contribute out"),
    ],
)
def test_each_way_in_says_what_to_do_and_its_files_are_there(at, real_site, way, words):
    page = at("gpu=T4")
    page.get_by_role("link", name=way).click()
    expect(page.locator(".way:visible")).to_contain_text(words)
    for link in page.locator(".way:visible a[download]").all():
        assert (real_site / link.get_attribute("href")).is_file()


def test_the_page_follows_typing_and_the_first_click_counts(at):
    page = at("gpu=A100")
    page.get_by_label("Your driver").press_sequentially("470")
    expect(page.locator("#best .stack")).to_contain_text("CUDA 11.2")
    page.locator("#best").get_by_role("button", name="Copy the gpumatrix").click()
    expect(page.locator("#best").get_by_role("button", name="Copy the gpumatrix")).not_to_have_text("Copy")
    page.get_by_label("Your card").fill("")
    page.get_by_label("Your card").press_sequentially("rtx 3080 ti")
    with page.expect_download():
        page.locator("#best").get_by_role("link", name="Download its folder").click()
    expect(page.get_by_label("Your card")).to_have_value("RTX 3080 Ti")
    page.go_back()
    expect(page).to_have_url(re.compile("#gpu=A100&driver=470$"))


def test_the_commands_under_the_fix_get_the_fix_and_back_shows_the_failure_again(at):
    page = at(f"gpu=A100&cell={CELL}")
    commands = page.locator("dialog pre:visible", has_text="gpumatrix shell")
    expect(commands).to_contain_text([f"gpumatrix shell {PATCHED} "])
    expect(commands).to_have_count(1)
    page.locator(".nearest a[data-cell]").click()
    expect(page.locator("dialog h2")).to_contain_text("1.0.5-patched")
    page.go_back()
    expect(page.get_by_role("dialog")).to_contain_text("Why conv-cudnn fails")


@pytest.mark.parametrize(
    "view", ["cuda=11.8&cudnn=8.9&theano=1.0.5", "verdict=works", "feature=curand-pressure"]
)
def test_a_filter_leaves_the_answer_for_the_card(at, view):
    expect(at(f"gpu=A100&{view}").locator("#best .stack")).to_have_attribute("data-cell", PATCHED)


@pytest.mark.parametrize("cell", ["cuda10.2-cudnn7.6-theano1.0.5", PATCHED])
def test_the_fix_runs_on_the_visitors_driver(at, cell):
    fix = at(f"gpu=RTX+3090&driver=470&cell={cell}").locator(".nearest a[data-cell]")
    expect(fix).to_have_attribute("data-cell", re.compile(r"cuda11\.2-cudnn8\.\d-theano1\.0\.5-patched"))
    expect(at(f"gpu=RTX+3090&driver=390&cell={cell}").get_by_role("dialog")).to_contain_text("No stack with")


def test_what_changed_names_a_lost_shard_and_a_cards_first_run(visit, gpumatrix, tmp_path):
    cells = CELL, PATCHED
    last_week = file(*(record(cell, day=293) for cell in cells), planned=[plan(c, day=293) for c in cells])
    shard = file(record(PATCHED, evidence="gpu", day=300), planned=[plan(c, day=300) for c in cells])
    inputs = save(tmp_path / "old.json", last_week), save(tmp_path / "new.json", shard)
    gpumatrix("report", *inputs, "--baseline", inputs[0], "--out", tmp_path / "site")
    page = visit(site=tmp_path / "site")
    expect(page.locator("#news summary")).to_have_text("What changed: 1 first run on a card, 1 lost result")
    expect(page.locator("#news li")).to_contain_text([f"{PATCHED} on T4: works", f"{CELL} on T4: Kept from"])
    assert f"- Lost: {CELL} on T4" in (tmp_path / "site/compatibility.md").read_text()


def test_a_predicted_stack_whose_locks_are_shipped_has_a_folder(visit, tmp_path):
    best = visit(file(record()), "gpu=RTX+5090").locator("#best")
    expect(best.locator(".tile")).to_contain_text("predicted")
    assert (tmp_path / best.get_by_role("link", name="Download its folder").get_attribute("href")).is_file()


def test_no_card_is_taken_for_the_visitors(at):
    page = at()
    expect(page.locator("#best h2")).to_contain_text("an example")
    page.get_by_label("Your driver").fill("535")
    page.locator("#best .tile").click()
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile("#driver=535$"))
    expect(page.get_by_label("Your card")).to_have_value("")


@pytest.mark.parametrize("name", ["Radeon RX 580", "RX580", "Intel Arc A770", "Apple M1"])
def test_another_makers_card_is_not_taken_for_a_misspelling(at, name):
    expect(at(f"gpu={name}").locator("#notice")).to_contain_text("need an NVIDIA card")
    assert "need an NVIDIA card" in catalog.load().gpus.suggest(name)


def test_the_table_is_one_press_away_and_one_stop(at):
    page = at("gpu=A100")
    for key in ("Tab", "Enter", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".grid .tile:focus")).to_have_count(1)
    expect(page.get_by_text("the arrow keys move between tiles")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.locator(".grid .tile:focus")).to_have_count(0)


def test_a_page_that_the_user_added_or_changed_stays(tmp_path):
    create_output_folder(out := tmp_path / "out")
    publish(file(record()), out)
    assert is_output(out)
    for name in ("mine.html", "index.html"):
        (out / "errors" / name).write_text("mine")
    page = out / error_pages.pages()[0].path
    publish(file(record(gpu="A100")), out)
    assert [(out / "errors" / name).read_text() for name in ("mine.html", "index.html")] == ["mine"] * 2
    assert "T4" not in page.read_text()


@pytest.mark.stack
def test_the_install_command_works_in_an_empty_folder(visit, real_site, tmp_path):
    def respond(request):
        request.send((real_site / request.path.lstrip("/")).read_bytes())

    with serving(respond) as address:
        page = visit(site=real_site, address=f"{address}/index.html")
        install = page.locator("#best pre").first.text_content().split("\n")[0]
        again = f"gpumatrix report {real_site} --out again && gpumatrix recommend --gpu T4"
        env = os.environ | {"PATH": f"{Path(sys.base_prefix, 'bin')}:/usr/bin:/bin"}
        env["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', '')}"
        done = subprocess.run(
            ["bash", "-ec", f"{install} && {again}"], cwd=tmp_path, env=env, capture_output=True
        )
    assert done.returncode == 0 and PATCHED.encode() in done.stdout, done.stderr[-3000:]
    subprocess.run(
        [sys.executable, "-m", "build", "-w", "-o", tmp_path, ROOT], check=True, capture_output=True
    )
    wheels = [real_site / kit.wheel_path(), tmp_path / "again" / kit.wheel_path(), *tmp_path.glob("*.whl")]
    ours, repacked, built = (set(zipfile.ZipFile(wheel).namelist()) for wheel in wheels)
    assert ours == repacked == built
