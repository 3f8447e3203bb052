"""The README's table is an excerpt of the committed record."""

import re

from support import ROOT, results


def test_the_readmes_rows_are_the_records():
    found = results(ROOT / "docs")
    rows = re.findall(
        r"(?m)^\| ([\d.]+) \| (\S+) \| (\S+) \| (.+) \| (.+) \|$", (ROOT / "README.md").read_text()
    )
    assert len(rows) >= 5
    for cuda, cudnn, theano, *shown in rows:
        cell = f"cuda{cuda}-{'nocudnn' if cudnn == 'none' else 'cudnn' + cudnn}-theano{theano}"
        for gpu, text in zip(("T4", "A100"), shown, strict=True):
            result = found[cell, gpu]
            failed = [check for check in result["checks"] if check["status"] == "fail"]
            wording = {
                "broken": f"broken: `{failed and failed[0]['cause']}`",
                "partial": "fails: " + ", ".join(f"`{check['name']}`" for check in failed),
            }
            assert text == wording.get(result["verdict"], result["verdict"])


def test_every_link_between_the_docs_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#|logs/)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
