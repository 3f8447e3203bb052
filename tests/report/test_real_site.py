"""The site of the committed record, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from gpumatrix import catalog
from gpumatrix.advice.candidates import load_results
from gpumatrix.advice.ranking import Ranking
from gpumatrix.advice.recommend_output import commands

GPUS = catalog.load().gpus
BEST = """views => views.map(view => {
  history.replaceState(null, "", `#${new URLSearchParams(view)}`);
  dispatchEvent(new Event("hashchange"));
  return document.querySelector("#best:not([hidden]) .stack")?.dataset.cell ?? null;
})"""
OVERFLOW = "element => element.scrollWidth - element.clientWidth"


@pytest.fixture
def page(visit, real_site):
    return visit(site=real_site)


def open_view(page, view):
    page.goto(f"{page.url.split('#')[0]}#{view}")
    return page.get_by_role("dialog")


def test_the_best_box_is_the_rankings_for_every_capability_backend_and_driver(page):
    ranking, views, wanted = Ranking(load_results()), [], []
    for gpu in GPUS.capabilities.values():
        card = ranking.card(gpu)
        for backend in ("", "gpuarray", "old"):
            for driver in ("", "390", "474.30", "520", "520.56", "590"):
                best = card.best(backend or None, driver or None)
                views.append({"gpu": gpu.name, "backend": backend, "driver": driver})
                wanted.append(best and best.result.cell)
    assert list(zip(views, page.evaluate(BEST, views), strict=True)) == list(zip(views, wanted, strict=True))


def test_names_are_read_as_the_command_line_reads_them(page):
    typed = ["NVIDIA GeForce GTX 1080 Ti", "tesla_v100-sxm2-16gb", "4090", "Tesla K10.G2.8GB", "GRID T4-8Q"]
    typed += [
        "8.6",
        "compute_120",
        " sm_35 ",
        "constructor",
        "Radeon",
        *(g.name.lower() for g in GPUS.models),
    ]
    found = page.evaluate("names => names.map(name => nameOfCard(name) ?? null)", typed)
    assert found == [gpu and gpu.name for gpu in map(GPUS.find, typed)]
    page.fill("[name=gpu]", "geforce rtx3060")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"#gpu=RTX\+3060$"))
    expect(page.locator("#best .tile")).to_contain_text("compile only")
    open_view(page, "gpu=gh200")
    expect(page.locator("#notice")).to_contain_text("host is Arm")


def test_the_best_box_obeys_the_questions(page):
    open_view(page, "gpu=A100")
    stack = page.locator("#best .stack")
    page.get_by_label("theano.sandbox.cuda").select_option("old")
    expect(stack).to_contain_text(re.compile(r"Theano 0\.\d\.\d-patched"))
    expect(page.locator("#best")).to_contain_text("own source with gpumatrix's patches")
    expect(stack).to_contain_text("Python 2.7")
    offered = commands(cell := stack.get_attribute("data-cell"), "A100")
    assert page.locator("#best pre").first.text_content().split("\n")[1:] == [
        f"{offered['command']} -- python your_script.py",
        offered["dockerfile"],
    ]
    page.get_by_label("Your driver").fill("410")
    page.keyboard.press("Enter")
    expect(page.locator("#best")).to_contain_text(re.compile("No stack for A100.*needs driver.*yours is 410"))
    page.get_by_label("Your driver").fill("12.4")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("12.4 is not a driver's version")
    expect(stack).to_have_attribute("data-cell", cell)


@pytest.mark.parametrize(
    ("gpu", "cell", "why", "nearest"),
    [
        ("RTX 5090", "12.8-cudnn9-theano1.0.5", "cuts compute_120", "12.8-cudnn9-theano1.0.5-patched"),
        ("A100", "11.8-cudnn8.9-theano1.0.5", "too new for Theano", "11.8-cudnn8.9-theano1.0.5-patched"),
        ("A100", "12.4-nocudnn-theano0.9.0", "nvcc-version", "12.4-nocudnn-theano0.9.0-patched"),
        (
            "K40",
            "11.2-cudnn8.9-theano1.0.5-patched",
            "too new for this card",
            "11.2-cudnn8.1-theano1.0.5-patched",
        ),
        (
            "K20",
            "11.8-nocudnn-theano1.0.5",
            "the K20's last branch is 470",
            "11.2-nocudnn-theano1.0.5-patched",
        ),
    ],
)
def test_a_failing_cell_says_why_and_links_the_nearest_that_passes(page, gpu, cell, why, nearest):
    dialog = open_view(page, f"gpu={gpu}&cell=cuda{cell}")
    expect(dialog).to_contain_text(why)
    expect(dialog).not_to_contain_text(re.compile("Use a toolkit that knows|No failure was found"))
    expect(dialog.locator(".nearest a[data-cell]")).to_have_attribute("data-cell", f"cuda{nearest}")


def test_a_cards_checks_are_its_own_and_the_shared_log_is_labelled(page):
    tiles = page.evaluate(
        """() => [...document.querySelectorAll("nav a")].flatMap(link => {
          const name = link.dataset.card, { view, capability } = data.cards.get(name);
          return [...panels[view].querySelectorAll(".grid .tile")].map(entryOf).map(entry => {
            return [entry.cell, capability.replace(".", ""), checksOf(entry).map(check => check.detail)];
          });
        })"""
    )
    assert len(tiles) > 400
    for cell, arch, details in tiles:
        for detail in details:
            named = re.findall(r"(?:sm|compute)_(\d+)", detail.split(", only")[0])
            assert not named or arch in named, (cell, arch, detail)
    dialog = open_view(page, "gpu=T4&cell=cuda11.8-cudnn8.9-theano1.0.5-patched")
    expect(dialog.locator(".checks")).to_contain_text("NVRTC compiles for compute_75")
    expect(dialog.locator("details")).to_contain_text("has lines for other cards too")


@pytest.mark.parametrize("width", [320, 700, 1280])
def test_nothing_scrolls_sideways(visit, real_site, width):
    page = visit(site=real_site, view="gpu=K40", viewport={"width": width, "height": 700})
    assert [page.locator(part).evaluate(OVERFLOW) for part in ("html", ".grid:visible")] == [0, 0]
    for state in ("unverified", "partial", "broken", "no-driver"):
        page.locator(f".grid .{state}:visible").last.click()
        page.get_by_text("Log", exact=True).click()
        assert page.get_by_role("dialog").evaluate(OVERFLOW) == 0
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("cell="))


def test_every_recorded_stack_has_a_folder(real_site):
    cells = {plan["id"] for plan in json.loads((real_site / "results.json").read_text())["planned"]}
    assert {path.name.removesuffix(".tar.gz") for path in (real_site / "stacks").iterdir()} >= cells
